# The functions that `script/` puts into a command, wherever `set -e` would overlook a failure.
# Subshells cannot tell the main shell anything, so they write to a file, which `ledger.rs` reads.
respline_ledger=$2

respline_note() { builtin echo "$*" >>"$respline_ledger"; }

# Takes a status, a line and a place. It fails the task, from whichever subshell.
respline_fail() {
  respline_note failed "$@"
  builtin kill -USR1 $$ || :
}
trap 'exit 1' USR1
trap '{ [[ ! -o errexit ]] || respline_note ended "$?" "$LINENO"; } 2>/dev/null' ERR

### Before `&&`

# Gives `&&` the status of the command before, which now stands alone. `$1` becomes `$_` again.
respline_repeat() { return $?; }

# After a test, status 1 means "no", and only a higher one is a failure.
respline_keep_answer() {
  respline_answer=$?
  return $((respline_answer == 1 ? 0 : respline_answer))
}
respline_give_answer() { return "$respline_answer"; }

# After `test && command` at the end of a block. Where `set -e` is at work, a failure would have
# ended the shell, so the status is a "no". Elsewhere, as under `if`, somebody is asking for it.
respline_forgive() {
  local status=$?
  ((status)) || return 0
  (
    trap - ERR
    trap 'exit 0' EXIT
    false # It ends this subshell only where `set -e` is at work.
    trap - EXIT
    exit "$status"
  )
}

### Subshells whose status bash drops. SIGPIPE, status 141, only means that the reader had enough.

# In `$(…)` and `<(…)`. Takes the line.
respline_substitution() {
  trap "{ respline_check \$? $1 substitution; } 2>/dev/null" ERR
}

# In `>(…)`, which may outlast the script.
respline_sink() {
  respline_note sink "$BASHPID"
  respline_substitution "$1"
}

# Before `|`. Takes the line, and `strict` if a failure counts under `if` and before `||` too. There
# no trap fires, so the script then calls `respline_wrote` itself.
respline_writer() {
  respline_place=("$@")
  trap '{ respline_wrote; } 2>/dev/null' ERR
}

respline_wrote() {
  local status=$?
  [[ $status != 141 ]] || exit 0
  [[ ${respline_place[1]-} != strict ]] || respline_check "$status" "${respline_place[0]}" pipe
  exit "$status"
}

respline_check() {
  [[ $1 = 0 || $1 = 141 || ! -o errexit ]] || respline_fail "$@"
}

# A program that is asked to stop may print before it saves its work, and would die if `tee` had.
tee() (
  trap '' TERM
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
  local first
  first=$(jobs -p %%) || :
  respline_line[$!]=$1
  respline_first[$!]=${first:=$!}
  respline_shell[$!]=$BASHPID
  respline_last[$first]=$!
  respline_note started "$!" "$1"
}

# Takes a process id, or a job's name such as `%1`, and sets the caller's `id`.
respline_find() {
  id=$1
  [[ $id != %* ]] || id=$(jobs -p "$id") || id=$1
  id=${respline_last[$id]-$id}
}

# Waits for one job. It is no failure for a job to die of the script's own signal.
respline_await() {
  local id status=0
  respline_find "$1"
  builtin wait "$1" || status=$?
  respline_shell[$id]=none
  respline_note closed "$id"
  [[ -z ${respline_killed[$id]-} ]] || return 0
  [[ -z ${respline_killed[by_name]-} ]] || case $status in 130 | 137 | 143) return 0 ;; esac
  return "$status"
}

# Takes `ended` to leave out the jobs that are still running.
respline_await_all() {
  local id status=0
  for id in "${!respline_shell[@]}"; do
    [[ ${respline_shell[$id]} = "$BASHPID" ]] || continue
    if [[ ${1-} = ended ]] && { builtin kill -0 "$id" || builtin kill -0 "${respline_first[$id]}"; }; then
      continue
    fi
    respline_await "$id" && continue
    status=$?
    respline_note job "$status" "${respline_line[$id]}"
  done
  return "$status"
}

# Unlike bash's, it fails if any of the jobs does.
wait() {
  local - target status=0
  set +x
  if [[ ${1-} = -* ]]; then
    builtin wait "$@" || status=$?
  elif (($#)); then
    for target; do respline_await "$target" || status=$?; done
  else
    respline_await_all || status=$?
    builtin wait
  fi
  return "$status"
}

# Prints a process's id, and if it is a shell those of the programs under it.
respline_with_programs() {
  local child
  builtin echo "$1"
  [[ /proc/$1/exe -ef $BASH && -r /proc/$1/task/$1/children ]] || return 0
  for child in $(<"/proc/$1/task/$1/children"); do respline_with_programs "$child"; done
}

# Unlike bash's, it ends all of a job, and not only a subshell or the end of a pipe.
kill() {
  local - IFS=$' \t\n' target id signal=() named=' ' others=()
  set +x
  case ${1-} in
    -s | -n) signal=("$1" "$2") && shift 2 ;;
    -*) signal=("$1") && shift ;;
  esac
  # Other signals, such as 0 and USR1, are not meant to end a job.
  local ending=' TERM 15 KILL 9 INT 2 HUP 1 QUIT 3 ' name=${signal[*]: -1}
  name=${name#-} name=${name^^} name=${name#SIG}
  for target; do
    [[ $ending = *" ${name:-TERM} "* ]] || break
    respline_find "$target"
    respline_killed[$id]=yes
    respline_note closed "$id"
    [[ -n ${respline_first[$id]-} ]] || continue
    others+=($(respline_with_programs "$id"))
    [[ ${respline_first[$id]} = "$id" ]] || others+=($(respline_with_programs "${respline_first[$id]}"))
    [[ $target != %* ]] || target="$id ${respline_first[$id]}"
    named+="$target "
  done
  builtin kill "${signal[@]}" "$@" || return
  # A second signal could cut short a program that is saving its work.
  for id in "${others[@]}"; do
    [[ $named = *" $id "* ]] || builtin kill "${signal[@]}" "$id" 2>/dev/null || :
  done
}

respline_kill_by_name() {
  respline_killed[by_name]=yes
  respline_note killed-by-name
  command "$@"
}
pkill() { respline_kill_by_name pkill "$@"; }
killall() { respline_kill_by_name killall "$@"; }

# At the script's end. Quick jobs get a second to end, unless an EXIT trap may be about to kill them.
# respline sees how the others end.
respline_finish() {
  local status=$? tenths=10
  [[ -z $(trap -p EXIT) ]] || tenths=0
  while ((tenths--)) && [[ -n $(jobs -rp) ]]; do command -p sleep 0.1; done
  respline_await_all ended || status=$?
  return "$status"
}
