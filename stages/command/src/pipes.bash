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
        echo "a command in a pipe ended with status $status; to allow that, write (a | b) || true" >&3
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
# So does a pipe in the background, and `pipefail` must be on before that starts.
if [[ $BASH_EXECUTION_STRING =~ (^|[^[:alnum:]_-])wait\ +[\"\$%-] ]]; then
  set -o pipefail
fi
# The redirections keep the check out of what `set -x` prints.
trap '{ respline_check "${PIPESTATUS[@]}" "$_"; } 3>&2 2>/dev/null' DEBUG RETURN
