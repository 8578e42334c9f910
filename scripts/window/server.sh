# Finding, stopping and starting the server of the data directory.

find_data_directory() {
  if [[ -n $cluster ]]; then
    data=$(pg_conftool --short "${cluster%%/*}" "${cluster#*/}" show data_directory) ||
      quit $FAILED "there is no cluster $cluster. pg_lsclusters lists them."
  fi
  [[ -r $data/PG_VERSION ]] || quit $FAILED "$data is no data directory that this user can read."
  data=$(realpath -- "$data")
  act_as_owner_of "$data"
  examine_cluster
}

lock_data_directory() {
  exec 9<"$data/PG_VERSION"
  flock --nonblock 9 || quit $FAILED "another maintenance window is open on $data."
}

# The lock file of 9.6 does not say how far its server is. A standby may never take connections.
state_by_knocking() {
  if as_owner "$bindir/pg_isready" --quiet --dbname "$(local_server)"; then
    echo ready
  elif [[ $(control_value 'Database cluster state') == 'in archive recovery' && $(setting hot_standby) == off ]]; then
    echo standby
  fi
}

# Prints "down", or the server's own word: starting, ready, standby or stopping.
server_state() {
  local lines
  # A copy's lock file names the original's server, which works in another directory.
  if mapfile -t lines 2>/dev/null <"$data/postmaster.pid" && [[ ${lines[0]:-} =~ ^[1-9][0-9]*$ ]] &&
    as_owner test "/proc/${lines[0]}/cwd" -ef "$data"; then
    [[ $major != 9.6 ]] || lines[7]=$(state_by_knocking)
    lines[7]=${lines[7]:-starting}
    echo "${lines[7]// /}"
  else
    echo down
  fi
}

# The server of another container looks down from here. The tool can judge its lock file, and a
# copy of its changing files would be worthless.
require_no_server() {
  [[ -e $data/postmaster.pid ]] || return 0
  [[ $("$tool" "$data" --check --json --time-limit 1ms 2>&1 9>&-) == *"a server is running"* ]] || return 0
  quit $FAILED "a server may be running on $data, in another container. Run this there; or, if none is, remove postmaster.pid."
}

awaited_state=''

# await SECONDS PATTERN: until the server's state matches. A Ctrl-C also ends the subshell that asks,
# whose empty answer must not be taken for a server that is up.
await() {
  local deadline=$((SECONDS + $1))
  until awaited_state=$(server_state) && [[ $awaited_state =~ $2 ]]; do
    ((SECONDS <= deadline)) || return 1
    sleep 0.1
  done
}

# Prints the file that the running server writes its messages to, if it is one.
running_servers_log() {
  local output
  output=$(as_owner readlink "/proc/$(head -n 1 "$data/postmaster.pid")/fd/2")
  [[ ! -f $output ]] || printf %s "$output"
}

server_options='' # for pg_ctl, which hands them to a shell

# What pg_ctl needs to start the server as it runs now, or as it last ran.
prepare_start() {
  local last_start argument
  [[ -z $start_command$cluster ]] || return 0
  require_programs pg_ctl
  if [[ $(server_state) == down ]]; then
    for argument in "${server_arguments[@]}"; do server_options+=" '${argument//\'/\'\\\'\'}'"; done
  else
    last_start=$(<"$data/postmaster.opts") || quit $FAILED "cannot tell how the server was started."
    [[ $last_start != *' "'* ]] || server_options=\"${last_start#* \"}
    server_options=${server_options#"\"-D\" \"$data\""} # pg_ctl adds this one itself
    # The base of a relative path is not on record. What the server escapes is not enough for a shell.
    server_options=$(sed -E 's/"-D" "[^/"][^"]*"//; s/[$`\\]/\\&/g' <<<"$server_options")
    log=${log:-$(running_servers_log)}
  fi
  log=$(realpath -m -- "${log:-$data/server.log}")
  { as_owner test -w "$log" || { [[ ! -e $log ]] && as_owner test -w "${log%/*}/"; }; } ||
    quit $FAILED "the server could not write to $log. Use --log."
}

# Runs a command in a session of its own, so that no Ctrl-C cuts it short, and without our lock.
undisturbed() {
  setsid --wait timeout --foreground --kill-after=5 $((patience + 5)) "$@" </dev/null 7>&- 9>&-
}

# pg_ctl_does (stop | start)
pg_ctl_does() {
  undisturbed env -C / "${owner[@]}" "$bindir/pg_ctl" "$1" --silent --pgdata "$data" --mode fast \
    --timeout "$patience" ${log:+--log "$log"} --options "$server_options"
}

# control_server (stop | start) CUSTOM_COMMAND
control_server() {
  local code
  # A server that a custom command starts may keep that command's output as its log.
  if [[ -n $2 ]]; then
    undisturbed bash -c "$2" >&2
    return
  fi
  if [[ -n $cluster ]]; then undisturbed pg_ctlcluster "$cluster" "$1"; else pg_ctl_does "$1"; fi \
    >"$scratch/control" 2>&1
  code=$?
  relay <"$scratch/control"
  return $code
}

# A server that is on its way down or up is waited for, however long that takes.
settle() {
  until await "$patience" '^(down|ready|standby)$'; do say "the server is still $(server_state)"; done
}

bring_up() {
  local attempt
  settle
  [[ $awaited_state != @(ready|standby) ]] || return 0
  finish_interrupted_run
  for attempt in 1 2 3; do
    sleep $((attempt - 1))
    say "starting the server"
    if control_server start "$start_command"; then
      await "$patience" '^(starting|ready|standby)$' # the command need not have waited
    fi
    settle
    [[ $awaited_state != @(ready|standby) ]] || return 0
  done
  return 1
}

verify() {
  [[ -n $verify_command ]] || return 0
  bash -c "$verify_command" </dev/null >&2 7>&- 9>&- && return 0
  say "the server is up, but --verify-command failed."
  return $FAILED
}

owes_start=false

# Starts the server that `stop` has stopped, if any. Returns an exit code for the script.
restart() {
  $owes_start || return 0
  owes_start=false
  if ! bring_up; then
    say "THE SERVER IS DOWN, and three starts have failed. See its log${log:+, $log}."
    return $SERVER_DOWN
  fi
  say "the server is up, $SECONDS s after the stop began"
  verify
}

stop() {
  ! $interrupted || exit $STOPPED_EARLY
  say "stopping the server"
  owes_start=true
  if ! control_server stop "$stop_command" || ! await "$patience" '^down$'; then
    quit $FAILED "the server did not stop in good order, so nothing is vacuumed."
  fi
}
