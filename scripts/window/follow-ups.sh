# After the start: the statements that the tool's report has left to the server, as "follow_ups".

# A server that would not let us in afterwards is not stopped in the first place.
check_follow_ups() {
  ((${#follow_ups[@]} > 0)) || return 0
  [[ $(server_state) != down ]] ||
    quit $FAILED "the server is not running and would stay stopped, so --analyze and --follow-up could not run."
  require_programs psql
  first_open_database "$(local_server)" >/dev/null ||
    quit $FAILED "cannot connect to the server, which --analyze and --follow-up need. Use --username, or the owner's password file."
}

# Prints a query for each database's name, its number of wanted statements, and those as a literal.
# Each list of the report starts a line, and only this one is sent, since the others can be huge.
follow_ups_query() {
  printf %s "select item->>'database', count(*), quote_literal(array_agg(item->>'sql' order by place))
             from json_array_elements('{"
  awk '/^"/ { wanted = /^"follow_ups":/ } wanted' "$report_file" | sed "s/'/''/g"
  printf '%s\n' "\"\":0}'::json->'follow_ups') with ordinality as list(item, place)
                 where array['all', item->>'kind'] && string_to_array(:'kinds', ' ') group by 1 order by min(place)"
}

# run_statements DATABASE LITERAL: goes on after an error, and fails if there was one.
run_statements() {
  local input=$scratch/statements stop_signal=INT code # on SIGINT, psql cancels its statement
  printf '%s\n' "select unnest($2::text[]) \\gexec" '\echo :LAST_ERROR_SQLSTATE' >"$input"
  set_psql_command "$(with_parameter "$(local_server)" client_encoding UTF8)" "$1"
  interruptibly "${psql_command[@]}" --echo-errors >"$scratch/results" 2>"$scratch/psql"
  code=$?
  relay <"$scratch/psql"
  ((code == 0)) && [[ $(tail -n 1 "$scratch/results") == 00000 ]]
}

# Returns an exit code for the script.
run_follow_ups() {
  local server database work=() i code=0
  ((${#follow_ups[@]} > 0)) && [[ -s $report_file ]] || return 0
  if $interrupted; then
    say "the follow-ups are left out, on request"
    return $STOPPED_EARLY
  fi
  server=$(with_parameter "$(local_server)" client_encoding UTF8)
  # Only a database in UTF-8 can read every name in the report.
  if ! database=$(first_open_database "$server") || ! database=$(sql "$server" "$database" <<SQL
select datname from pg_database where datallowconn and datconnlimit <> -2
order by encoding <> pg_char_to_encoding('UTF8'), datname <> current_database() limit 1
SQL
  ) || ! fields_into work "$server" "$database" --set "kinds=${follow_ups[*]}" < <(follow_ups_query); then
    say "the server is up, but could not be given the report's follow-ups."
    return $INCOMPLETE
  fi
  ((${#work[@]} > 0)) || say "the report has no follow-ups of these kinds: ${follow_ups[*]}"
  for ((i = 0; i < ${#work[@]}; i += 3)); do
    say "running the follow-ups of database ${work[i]}: ${work[i + 1]}"
    run_statements "${work[i]}" "${work[i + 2]}" || code=$INCOMPLETE
    if $interrupted; then
      say "the other follow-ups are left out, on request"
      return $STOPPED_EARLY
    fi
  done
  ((code == 0)) || say "the server is up, but some follow-ups have failed. Their errors are above."
  return "$code"
}
