# Makes a failure anywhere in a pipe end the script, unless SIGPIPE (status 141) caused it.
#
# `pipefail` cannot make that exception, and would send `if seq 1000000 | grep -q 5` down the
# wrong branch. So before each command, a trap looks at the statuses of the one before.
respline_level=0

# Takes those statuses, and then `$_`, which this leaves as it was.
respline_check() {
  local status
  if [[ $# -gt 2 && ${@: -2:1} = 0 && -o errexit && ! -o pipefail ]]; then
    for status in "${@:1:$#-1}"; do
      if [[ $status != 0 && $status != 141 ]]; then
        trap - DEBUG RETURN
        echo "a command in a pipe ended with status $status; to allow that, write { a || true; } | b" >&3
        # Nothing looks at how a subshell such as that of `echo "$(a | b)"` ends.
        [[ $BASH_SUBSHELL = 0 ]] || kill -USR1 $$
        exit "$status"
      fi
    done
  fi
  # A subshell may end with a pipe, so it gets one more command.
  if [[ $BASH_SUBSHELL != "$respline_level" ]]; then
    respline_level=$BASH_SUBSHELL
    trap : EXIT
  fi
  # `eval` hides its last pipe's statuses from the trap.
  if [[ $BASH_COMMAND = "eval "* ]]; then
    set -o pipefail
  fi
}

set -o functrace
# So does a pipe in the background, and `pipefail` must be on before that starts. Under `-c`, bash
# forgets all but the last status of a job that ends before its `wait`. So it starts again, with
# the script as a file.
respline_wait=$'[;&|({\n] *wait +["$%-]'
if [[ -z ${BASH_EXECUTION_STRING-} ]]; then
  exec 9<&-
elif [[ $BASH_EXECUTION_STRING = *wait* && $BASH_EXECUTION_STRING =~ $respline_wait ]]; then
  exec "$BASH" -o pipefail /dev/fd/9 "$1" 9<<<"$BASH_EXECUTION_STRING"
fi

# A program that is asked to stop may print before it saves its work, and would die if `tee` had.
tee() (
  trap '' TERM
  exec tee "$@"
)

trap 'exit 1' USR1
# The script may end with a pipe too.
trap : EXIT
# The redirections keep the check out of what `set -x` prints.
trap '{ respline_check "${PIPESTATUS[@]}" "$_"; } 3>&2 2>/dev/null' DEBUG RETURN
