# The command line.

usage() {
  cat <<USAGE
Usage: ${0##*/} (-D DATADIR | --cluster VERSION/NAME) [options] [-- flags for pgpvac-offline]

Checks its arguments and shows the plan. Then it stops the server, vacuums, starts it and verifies
it. A server that was not running stays stopped, and its files are verified with --check instead.

  -D, --pgdata DATADIR    Stop and start with pg_ctl, with the options of the last start
  --cluster VERSION/NAME  A Debian cluster: stop and start with pg_ctlcluster
  --stop-command CMD      Stop with this shell command instead
  --start-command CMD     Start with this one
  --verify-command CMD    Run this once the server is ready again
  --time-limit TIME       From the stop to the end of the vacuum. Default: 30min; none on a standby
  --patience TIME         For a stop, a start, or a vacuum past its limit. Default: 10min
  --plan                  Only check the arguments and show the plan
  --no-estimate           Go without the plan, and without its check of the tables
  --analyze               After the start, run ANALYZE where the report asks for it
  --follow-up KINDS       Also run the report's other statements: all, or a list from
                          ${follow_up_kinds[*]}
  -U, --username NAME     The superuser to connect as. Default: the data directory's owner
  --pg-bindir DIR         Where pg_ctl and postgres are. Default: where the server last ran from
  --log FILE              The server's log, for pg_ctl. Default: the file that it writes to now
  --log-file FILE         Append the messages of this script and of pgpvac-offline to this file
  --tool FILE             pgpvac-offline. Default: the one beside this script, or in PATH

On a standby. Neither can be undone, so consider --copy-to:
  --promote               Turn it into a vacuumed primary
  --subscribe             Turn it into a vacuumed logical subscriber. PostgreSQL 17 and later
  --copy-to DIR           Do that to a new copy, and leave the standby as it is
  --port N                The copy's port. Needed with --subscribe; else the standby's by default
  --primary CONNINFO      How the subscriber reaches the primary, as a superuser
  --database NAME         Replicate only this database; repeatable. Default: all but templates
  --sequences             Once it has caught up, copy the values of the sequences
  --catch-up-limit TIME   For each wait until it has the primary's changes. Default: 1h

On such a subscriber, for the switch-over:
  --catch-up              Wait for the primary's last changes. Takes --sequences
  --unsubscribe           The same, and then drop the subscriptions, slots and publications

TIME is a whole number of s, min or h. Exit codes: 0 done, 1 failed, 2 wrong usage,
3 something was skipped or is damaged, 4 out of time or interrupted, 5 THE SERVER IS DOWN.
USAGE
}

readonly follow_up_kinds=(analyze summarize_brin clean_gin_pending_list vacuum reindex)

mode=vacuum # or subscribe, catch-up, unsubscribe
data='' cluster='' stop_command='' start_command='' verify_command='' limit='' patience=600
promote=false copy='' port='' bindir='' log='' log_file='' tool='' username='' flags=()
plan_only=false estimates=true follow_ups=()
primary='' databases=() sequences=false catch_up_limit=3600

# seconds_in VARIABLE OPTION TIME
seconds_in() {
  local -A unit=([s]=1 [min]=60 [h]=3600)
  [[ $3 =~ ^([1-9][0-9]{0,3})(s|min|h)?$ ]] ||
    quit $WRONG_USAGE "$2 is '$3', but must be a time such as 90s, 30min or 2h."
  printf -v "$1" %d $((BASH_REMATCH[1] * ${unit[${BASH_REMATCH[2]:-s}]}))
}

add_follow_ups() {
  local kinds kind
  IFS=, read -r -a kinds <<<"$1"
  for kind in "${kinds[@]}"; do
    [[ $kind =~ ^[a-z_]+$ && " all ${follow_up_kinds[*]} " == *" $kind "* ]] ||
      quit $WRONG_USAGE "--follow-up has '$kind', but takes all, or a list from: ${follow_up_kinds[*]}."
    follow_ups+=("$kind")
  done
}

# Fails if the option is none of those without a value.
take_switch() {
  case $1 in
    --promote) promote=true ;;
    --subscribe | --catch-up | --unsubscribe) mode=${1#--} ;;
    --plan) plan_only=true ;;
    --no-estimate) estimates=false ;;
    --analyze) add_follow_ups analyze ;;
    --sequences) sequences=true ;;
    *) return 1 ;;
  esac
}

# take_value OPTION VALUE
take_value() {
  case $1 in
    -D | --pgdata) data=$2 ;;
    --cluster) [[ $2 == */* ]] && cluster=$2 || cluster=${2/-//} ;;
    --stop-command) stop_command=$2 ;;
    --start-command) start_command=$2 ;;
    --verify-command) verify_command=$2 ;;
    --time-limit) seconds_in limit "$@" ;;
    --patience) seconds_in patience "$@" ;;
    --catch-up-limit) seconds_in catch_up_limit "$@" ;;
    --follow-up) add_follow_ups "$2" ;;
    --copy-to) copy=$2 ;;
    --port) port=$2 ;;
    --primary) primary=${2//$'\n'/ } ;;
    --database) databases+=("$2") ;;
    -U | --username) username=$2 ;;
    --pg-bindir) bindir=$2 ;;
    --log) log=$2 ;;
    --log-file) log_file=$2 ;;
    --tool) tool=$2 ;;
    *) quit $WRONG_USAGE "'$1' is not an option here. Flags for pgpvac-offline go after --. See --help." ;;
  esac
  [[ -n $2 ]] || quit $WRONG_USAGE "$1 needs a value."
}

# Takes the options that were given, and refuses one that the mode would ignore.
check_options_fit_mode() {
  local option
  local -A modes_of=(
    [--subscribe]=subscribe [--catch-up]=catch-up [--unsubscribe]=unsubscribe [--promote]=vacuum
    [--primary]='subscribe catch-up unsubscribe' [--catch-up-limit]='subscribe catch-up unsubscribe'
    [--sequences]='subscribe catch-up unsubscribe' [--database]=subscribe)
  for option in --stop-command --start-command --verify-command --time-limit --plan --no-estimate \
    --analyze --follow-up --copy-to --port --log --; do
    modes_of[$option]='vacuum subscribe'
  done
  for option in "$@"; do
    [[ " ${modes_of[$option]:-$mode} " != *" $mode "* ]] || continue
    [[ $mode != vacuum ]] || quit $WRONG_USAGE "$option needs --subscribe."
    quit $WRONG_USAGE "$option cannot be used with --$mode."
  done
}

check_options_fit_together() {
  [[ ${data:+x}${cluster:+x} == x ]] || quit $WRONG_USAGE "give either -D or --cluster. See --help."
  [[ ${stop_command:+x} == "${start_command:+x}" ]] ||
    quit $WRONG_USAGE "--stop-command and --start-command go together."
  [[ -z $copy || $mode == subscribe ]] || $promote ||
    quit $WRONG_USAGE "--copy-to needs --promote or --subscribe."
  if [[ -n $port ]]; then
    [[ -n $copy ]] || quit $WRONG_USAGE "--port needs --copy-to."
    [[ $port =~ ^[1-9][0-9]{0,4}$ && $port -le 65535 ]] ||
      quit $WRONG_USAGE "--port is '$port', but must be a number from 1 to 65535."
  fi
  if [[ $mode == subscribe ]]; then
    [[ -n $primary ]] || quit $WRONG_USAGE "--subscribe needs --primary, as in --primary 'host=db1 user=postgres'."
    [[ -z $copy || -n $port ]] || quit $WRONG_USAGE "the copy runs beside the standby, so it needs a --port of its own."
  elif [[ -n $copy ]] && ((${#follow_ups[@]} > 0)); then
    quit $WRONG_USAGE "a promoted copy is not started, so --analyze and --follow-up cannot run on it."
  fi
  [[ -z $primary || $primary =~ =|^postgres(ql)?:// ]] ||
    quit $WRONG_USAGE "--primary must be a connection string, such as 'host=db1 user=postgres'."
}

read_arguments() {
  local given=()
  while (($# > 0)); do
    given+=("${1%%=*}")
    case $1 in
      -h | --help) usage && exit ;;
      --) flags=("${@:2}") && break ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
      *) take_switch "$1" && shift && continue ;;
    esac
    take_value "$1" "${2:-}"
    shift 2
  done
  check_options_fit_mode "${given[@]}"
  check_options_fit_together
  [[ $mode != vacuum ]] || $promote || limit=${limit:-1800}
}
