# The runs of pgpvac-offline: trying its flags, the plan, and the vacuum itself.

# Those of the user's flags that every run on this directory needs.
location_flags=()
report_file='' is_quiet=false

# A mistake in the flags must not cost a restart.
vet_flags() {
  local i complaint
  for i in "${!flags[@]}"; do
    case ${flags[i]} in
      --no-wal)
        [[ -n $copy || $mode == subscribe ]] ||
          quit $WRONG_USAGE "--no-wal needs --copy-to: if it is cut off, the server cannot start."
        ;;
      --promote* | --time-limit* | --pg-bindir* | --cluster*) quit $WRONG_USAGE "${flags[i]} goes before the --." ;;
      --estimate) quit $WRONG_USAGE "for only the estimate, give --plan before the --." ;;
      --config-file) location_flags+=("${flags[@]:i:2}") config_file=${flags[i + 1]:-} ;;
      --config-file=*) location_flags+=("${flags[i]}") config_file=${flags[i]#*=} ;;
      --follow-links) location_flags+=("${flags[i]}") ;;
      --report-file) report_file=${flags[i + 1]:-} ;;
      --report-file=*) report_file=${flags[i]#*=} ;;
      -q | --quiet) is_quiet=true ;;
    esac
  done
  ! $promote || flags+=(--promote)
  [[ -z $bindir ]] || flags+=(--pg-bindir "$bindir")
  [[ -n $tool ]] || tool=$(PATH=$(dirname -- "$0"):$here:$PATH command -v pgpvac-offline) ||
    quit $FAILED "found no pgpvac-offline. Name it with --tool."
  complaint=$(try_flags) || quit $WRONG_USAGE "$tool would not run: $complaint"
}

# Tries the user's flags with these. With sound flags, the tool gets as far as refusing /dev/null.
try_flags() {
  "$tool" /dev/null "${flags[@]}" "$@" --log-file /dev/null --report-file /dev/null 2>&1
  (($? == FAILED))
}

tool_command=()

# Takes the directory and the flags. Of two flags the later counts, so a --log-file among them does.
set_tool_command() {
  tool_command=("$tool" "$1" ${log_file:+--log-file "$log_file"} "${@:2}")
  [[ -z $cluster || $1 != "$data" ]] || tool_command+=(--config-file "$config_file")
}

run_tool() {
  set_tool_command "$@"
  interruptibly "${tool_command[@]}"
}

# seconds_in_report FILE KEY: prints a top-level number of seconds, rounded up, or 0.
seconds_in_report() {
  local head
  if head=$(head -n 1 -- "$1" 2>/dev/null) && [[ $head =~ \"$2\":([0-9]+)(\.0*[1-9])? ]]; then
    echo $((BASH_REMATCH[1] + (${#BASH_REMATCH[2]} > 0)))
  else
    echo 0
  fi
}

# The estimate reads the files, which lack what is only in the server's buffers. A checkpoint also
# leaves less for the stop to write.
ask_for_checkpoint() {
  local database
  [[ $(server_state) =~ ^(ready|standby)$ ]] || return 0
  if database=$(first_open_database "$(local_server)" 2>/dev/null) &&
    sql "$(local_server)" "$database" <<<checkpoint; then
    return 0
  fi
  say "could not ask the server for a checkpoint, so the plan may lack the newest tables. Try --username."
}

# Shows what the run would do, and quits if the tool would refuse it.
show_plan() {
  local flag code estimate=() needed
  $estimates || return 0
  if ! try_flags --estimate >/dev/null; then
    say "there is no plan, because the flags ask for something other than a vacuum."
    return 0
  fi
  for flag in "${flags[@]}"; do
    # The plan is for people. The subscriber will have neither the standby's slots nor its archive.
    [[ $flag == --json || $mode$flag == subscribe--no-wal ]] || estimate+=("$flag")
  done
  [[ -z $copy ]] || estimate+=(--follow-links)
  ask_for_checkpoint
  $is_quiet || say "the plan for $data:"
  run_tool "$data" "${estimate[@]}" --estimate --report-file "$scratch/estimate" >&2
  code=$?
  if ((code == FAILED)) && [[ -n $copy ]] && grep -q '"cause":"too little disk space' "$scratch/estimate"; then
    warn "that is the space on the standby's disk. Make sure that the copy's disk has enough."
  elif ((code == INCOMPLETE)); then
    warn "the estimate has met trouble, which the vacuum will probably meet too."
  elif ((code != 0)); then
    ((code == STOPPED_EARLY || code == WRONG_USAGE)) || code=$FAILED
    quit $code "the vacuum would not run, so nothing was stopped or changed. If the estimate is mistaken, use --no-estimate."
  fi
  needed=$(seconds_in_report "$scratch/estimate" estimated_seconds)
  if [[ -n $limit ]] && ((needed > limit)); then
    warn "the vacuum may take $needed s, but the time limit is $limit s. It will stop there; '-- --order benefit' takes the worst tables first."
  fi
}

# Vacuums a directory within what is left of the time limit. Returns one of the tool's exit codes.
vacuum() {
  local left code
  report_file=${report_file:-$scratch/report}
  set_tool_command "$1" "${flags[@]}" --report-file "$report_file"
  if [[ -n $limit ]]; then
    left=$((limit - SECONDS))
    if ((left <= 0)); then
      report_file='' # one that the user has named may hold an earlier run's report
      return $STOPPED_EARLY
    fi
    tool_command+=(--time-limit "${left}s")
    # A run that hangs is killed, which is safe. A promotion takes as long as its recovery does.
    $promote || tool_command=(timeout --foreground --preserve-status "--kill-after=$patience" $((left + 1)) "${tool_command[@]}")
  fi
  say "vacuuming $1"
  seconds_before_vacuum=$SECONDS
  interruptibly "${tool_command[@]}"
  code=$?
  ((code != WRONG_USAGE && code <= STOPPED_EARLY)) || code=$FAILED
  return $code
}

seconds_before_vacuum=''

explain_early_stop() {
  local needed
  needed=$(seconds_in_report "$report_file" time_limit_needed_seconds)
  if $interrupted; then
    say "stopped early, on request"
  elif [[ -z $seconds_before_vacuum ]]; then
    say "the time was up before the vacuum could begin, after $SECONDS s. Give a longer --time-limit."
  elif ((needed > 0)); then
    say "the time was too short for the runs to finish. Give a --time-limit of at least $((seconds_before_vacuum + needed + 1)) s."
  else
    say "stopped early; the next window goes on from here"
  fi
}

# The server's own recovery would do, but it empties unlogged tables.
finish_interrupted_run() {
  [[ -e $data/pgpvac-offline.unfinished ]] || return 0
  say "finishing the interrupted run"
  set_tool_command "$data" --quiet --time-limit 1ms "${location_flags[@]}"
  setsid --wait timeout --signal=KILL "$patience" "${tool_command[@]}" </dev/null >&2 7>&- 9>&-
}
