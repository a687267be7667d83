# The functions that `script/` puts into a command, wherever `set -e` would overlook a failure.
# Subshells cannot tell the main shell anything, so they write to a file, which `ledger.rs` reads.
# Local names start with `_`, as the script's own may be read-only.
respline_ledger=$2

respline_note() { builtin echo "$*" >>"$respline_ledger"; }

trap '{ [[ ! -o errexit ]] || respline_note ended "$?" "$LINENO"; } 2>/dev/null' ERR

### Before `&&`. An argument of these only becomes `$_` again.

# Gives `&&` the status of the command before, which now stands alone.
respline_repeat() { return $?; }

# After a question, status 1 means "no", and only a higher one is a failure.
respline_keep_answer() {
  respline_answer=$?
  return $((respline_answer == 1 ? 0 : respline_answer))
}
respline_give_answer() { return "$respline_answer"; }

# After `question && command` at the end of a block. Where `set -e` is at work, a failure would have
# ended the shell, so the status is a "no". Elsewhere, as under `if`, somebody is asking for it.
respline_forgive() {
  local _status=$?
  ((_status)) || return 0
  (
    trap - ERR
    trap 'exit 0' EXIT
    false # It ends this subshell only where `set -e` is at work.
    trap - EXIT
    exit "$_status"
  )
}

### Subshells whose status bash drops. Each of these takes the line, and leaves `$?` as it was.

# In `$(…)` and `<(…)`.
respline_substitution() {
  local _status=$?
  trap "{ respline_check \$? $1 substitution; } 2>/dev/null" ERR
  return "$_status"
}

# In `>(…)`, which may outlast the script.
respline_sink() {
  local _status=$?
  respline_note sink "$BASHPID"
  respline_substitution "$1" || :
  return "$_status"
}

# Before `|`. A status above `$2` counts under `if` and before `||` too. There no trap
# fires, so the script then calls `respline_wrote` itself.
respline_writer() {
  local _status=$?
  respline_place=("$@")
  trap '{ respline_wrote; } 2>/dev/null' ERR
  return "$_status"
}

respline_wrote() {
  local _status=$?
  [[ $_status != 141 ]] || exit 0
  ((_status <= respline_place[1])) || respline_check "$_status" "${respline_place[0]}" pipe
  exit "$_status"
}

# Takes a status, a line and a place, and ends the script if that is a failure. SIGPIPE, status 141,
# only means that a reader had enough.
respline_check() {
  if [[ $1 != 0 && $1 != 141 && -o errexit ]] && ! respline_was_sent "$1"; then
    respline_note failed "$@"
    builtin kill -USR1 $$ || :
  fi
}

# Its files stay whole if its reader has had enough, or else it fails. And it outlasts SIGTERM, as a
# program that is asked to stop may print before it saves its work.
tee() (
  trap '' TERM PIPE
  [[ $OSTYPE != linux-gnu ]] || set -- -p "$@"
  exec tee "$@"
)

### Background jobs

# A job goes by `$!`, the id of its last process. These give its line and its first process, the
# shell that has yet to wait for it, and whether the script has killed it.
declare -A respline_line=() respline_first=() respline_shell=() respline_killed=()
# By the id of a job's first process, which is what `jobs -p` prints.
declare -A respline_last=()

# After `&`. Takes the line.
respline_job() {
  local _first
  _first=$(jobs -p %%) || :
  respline_line[$!]=$1
  respline_first[$!]=${_first:=$!}
  respline_shell[$!]=$BASHPID
  respline_last[$_first]=$!
  respline_note started "$!" "$1"
}

# Takes a process id, or a job's name such as `%1`, and sets the caller's `_id`.
respline_find() {
  _id=$1
  [[ $_id != %* ]] || _id=$(jobs -p "$_id") || _id=$1
  _id=${respline_last[$_id]-$_id}
}

respline_is_running() {
  builtin kill -0 "$1" || builtin kill -0 "${respline_first[$1]-$1}"
} 2>/dev/null

respline_close() {
  respline_shell[$1]=none
  respline_note closed "$1"
}

# Waits for one job. With `$2`, it is no failure for that to die of SIGPIPE or the script's own signal.
respline_await() {
  local _id _status=0
  respline_find "$1"
  builtin wait "$1" || _status=$?
  respline_close "$_id"
  if [[ -n ${2-} ]] && { [[ -n ${respline_killed[$_id]-} || $_status = 141 ]] || respline_was_sent "$_status"; }; then
    return 0
  fi
  return "$_status"
}

# Takes `ended` to leave out the jobs that are still running.
respline_await_all() {
  local _id _status=0
  for _id in "${!respline_shell[@]}"; do
    [[ ${respline_shell[$_id]} = "$BASHPID" ]] || continue
    [[ ${1-} = ended ]] && respline_is_running "$_id" && continue
    respline_await "$_id" lenient && continue
    _status=$?
    respline_note job "$_status" "${respline_line[$_id]}"
  done
  return "$_status"
}

# Unlike bash's, it fails if any of the jobs does.
wait() {
  local - _id= _status=0 _lenient=
  set +x
  [[ ! -o errexit ]] || _lenient=${respline_stands_alone-}
  if [[ $* = -n ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    builtin wait -n -p _id || _status=$?
    [[ -z ${_id-} ]] || respline_close "${respline_last[$_id]-$_id}"
  elif [[ ${1-} = -* ]]; then
    builtin wait "$@" || _status=$?
  elif (($#)); then
    for _id; do respline_await "$_id" "$_lenient" || _status=$?; done
  else
    respline_await_all || _status=$?
    builtin wait
  fi
  return "$_status"
}

# At the script's end. Quick jobs get a second to end, unless an EXIT trap may be about to kill them.
# respline sees how the others end.
respline_finish() {
  local _status=$? _tenths=10
  [[ -z $(trap -p EXIT) ]] || _tenths=0
  while ((_tenths--)) && [[ -n $(jobs -rp) ]]; do command -p sleep 0.1; done
  respline_await_all ended || _status=$?
  return "$_status"
}

### Killing

# Prints a process's id, and if it is a shell those of the programs under it.
respline_with_programs() {
  local _child
  builtin echo "$1"
  [[ /proc/$1/exe -ef $BASH && -r /proc/$1/task/$1/children ]] || return 0
  for _child in $(<"/proc/$1/task/$1/children"); do respline_with_programs "$_child"; done
}

# Unlike bash's, it ends all of a job, and not only a subshell or the end of a pipe.
kill() {
  local - IFS=$' \t\n' _target _id _signal=() _named=' ' _others=()
  set +x
  case ${1-} in
    -s | -n) _signal=("$1" "$2") && shift 2 ;;
    -*) _signal=("$1") && shift ;;
  esac
  # Other signals, such as 0 and USR1, are not meant to end a job.
  local _ending=' TERM 15 KILL 9 INT 2 HUP 1 QUIT 3 ' _name=${_signal[*]: -1}
  _name=${_name#-} _name=${_name^^} _name=${_name#SIG}
  for _target; do
    [[ $_ending = *" ${_name:-TERM} "* ]] || break
    respline_find "$_target"
    respline_is_running "$_id" || continue
    respline_killed[$_id]=yes
    respline_note killed "$_id"
    local _first=${respline_first[$_id]-}
    [[ -n $_first ]] || continue
    _others+=($(respline_with_programs "$_id"))
    [[ $_first = "$_id" ]] || _others+=($(respline_with_programs "$_first"))
    [[ $_target != %* ]] || _target="$_id $_first"
    _named+="$_target "
  done
  builtin kill "${_signal[@]}" "$@" || return
  # A second signal could cut short a program that is saving its work.
  for _id in "${_others[@]}"; do
    [[ $_named = *" $_id "* ]] || builtin kill "${_signal[@]}" "$_id" 2>/dev/null || :
  done
}

# Nothing says whom these programs kill, so this notes the status that their signal gives.
respline_send() {
  case " ${*^^} " in
    *" -9 "* | *[-G]"KILL "*) respline_note sent 137 ;;
    *" -2 "* | *[-G]"INT "*) respline_note sent 130 ;;
    *) respline_note sent 143 ;;
  esac
}
pkill() { respline_send "$@" && command pkill "$@"; }
killall() { respline_send "$@" && command killall "$@"; }
xargs() {
  [[ " $* " != *" kill "* ]] || respline_send "$@"
  command xargs "$@"
}

respline_was_sent() {
  (($1 > 128)) && [[ -e $respline_ledger && $(<"$respline_ledger") = *"sent $1"* ]]
}
