# A subscriber that runs: waiting until it has caught up, its sequences, and ending the subscription.

# A subscriber has caught up once it gets the primary's newest change within this many seconds.
readonly CAUGHT_UP_SECONDS=5

mark='' # the place in the primary's WAL that the subscriber was last asked to reach

# The message gives the senders something to pass even on an idle primary, and flushes the commits
# that were made without waiting for the disk.
set_mark() {
  mark=$(sql "$primary" "$primary_database" <<<"select pg_logical_emit_message(false, 'pgpvac', '', flush => true)")
}

# Prints how many slots are usable and how many are in use, and how far the slowest is from the mark.
progress_of_slots() {
  sql "$primary" "$primary_database" --field-separator ' ' --set "prefix=$prefix" --set "mark=$mark" <<SQL
select count(*), count(*) filter (where active), greatest(max(:'mark'::pg_lsn - confirmed_flush_lsn), 0),
       pg_size_pretty(greatest(max(pg_current_wal_lsn() - confirmed_flush_lsn), 0))
from pg_replication_slots where starts_with(slot_name, :'prefix' || '_') and slot_type = 'logical' and wal_status <> 'lost'
SQL
}

count_apply_errors() {
  sql "$(local_server)" "${databases[0]}" --set "prefix=$prefix" <<SQL
select coalesce(sum(apply_error_count), 0) from pg_stat_subscription_stats where starts_with(subname, :'prefix' || '_')
SQL
}

# await_mark DEADLINE: returns 0 once the subscriber has all up to the mark, INCOMPLETE if it is
# still at work at the deadline, and FAILED if it will not get there.
await_mark() {
  local line usable active behind lag errors last_behind='' errors_at_progress=0 pause=0.1
  local started=$SECONDS next_report=$((SECONDS + 2))
  while ! $interrupted; do
    line=$(progress_of_slots) && errors=$(count_apply_errors) || return $FAILED
    read -r usable active behind lag <<<"$line"
    if ((usable < ${#databases[@]})); then
      say "a slot of the subscriber is gone from the primary, or has lost its WAL. The subscriber cannot catch up."
      return $FAILED
    fi
    ((behind > 0)) || return 0
    [[ $behind == "$last_behind" ]] || last_behind=$behind errors_at_progress=$errors
    # A worker is started again after an error, and one error may be a lost connection.
    if ((errors - errors_at_progress >= 2 || (SECONDS >= $1 && active < usable))); then
      say "the subscriber does not apply the primary's changes. Its log says why${log:+: $log}"
      [[ -z $log ]] || as_owner tail -n 200 -- "$log" | grep -aE 'ERROR:  ' | tail -n 1 | relay
      return $FAILED
    fi
    if ((SECONDS >= $1)); then
      say "the subscriber has not caught up within $catch_up_limit s. It is $lag behind, and goes on. --catch-up waits again."
      return $INCOMPLETE
    fi
    if ((SECONDS >= next_report)); then
      say "the subscriber is $lag behind"
      next_report=$((SECONDS + (SECONDS - started < 60 ? SECONDS - started : 60))) pause=1
    fi
    sleep $pause
  done
  return $FAILED
}

# The primary goes on writing while the subscriber works off a backlog, so a long wait is followed
# by another. Returns as await_mark does.
await_subscriber() {
  local deadline=$((SECONDS + catch_up_limit)) started
  say "waiting until the subscriber has caught up"
  while true; do
    started=$SECONDS
    set_mark || return $FAILED
    await_mark $deadline || return
    ((SECONDS - started > CAUGHT_UP_SECONDS)) || break
  done
  say "the subscriber has caught up"
}

# Reading a sequence itself is the only way to learn its value when nextval() has not been called.
copy_sequences() {
  local database code=0
  for database in "${databases[@]}"; do
    if sql "$primary" "$database" >"$scratch/sequences" <<'SQL' &&
select format('select format(%L, %L, last_value, is_called) from %s',
              'select setval(%L, %L, %L);', oid::regclass, oid::regclass)
from pg_class where relkind = 'S' and relpersistence <> 't' order by oid \gexec
SQL
      sql "$(local_server)" "$database" <"$scratch/sequences" >"$scratch/results"; then
      say "sequences copied in database $database: $(wc -l <"$scratch/results")"
    else
      say "could not copy the sequences of database $database. Make those that the subscriber lacks, and use --catch-up --sequences."
      code=$FAILED
    fi
  done
  return $code
}

only_on_primary() {
  LC_ALL=C comm -23 <(LC_ALL=C sort "$scratch/published") <(LC_ALL=C sort "$scratch/subscribed")
}

# The subscriber silently ignores the changes of a table that its subscription does not list.
check_tables_are_subscribed() {
  local database missing code=0
  for database in "${databases[@]}"; do
    sql "$primary" "$database" --set "prefix=$prefix" >"$scratch/published" <<SQL || return $FAILED
select format('%I.%I', schemaname, tablename) from pg_publication_tables where starts_with(pubname, :'prefix' || '_')
SQL
    sql "$(local_server)" "$database" >"$scratch/subscribed" <<SQL || return $FAILED
select srrelid::regclass from pg_subscription_rel where srsubstate in ('s', 'r')
SQL
    missing=$(only_on_primary)
    [[ -n $missing ]] || continue
    say "these tables of database $database are not replicated. Make them on the subscriber, and run ALTER SUBSCRIPTION ... REFRESH PUBLICATION there:"
    relay <<<"$missing"
    code=$INCOMPLETE
  done
  return $code
}

# Succeeds if the subscriber has applied no transaction that the primary committed after this LSN.
applied_nothing_after() {
  [[ $(sql "$(local_server)" "${databases[0]}" --set "mark=$1" <<<"
    select count(*) from pg_replication_origin_status join pg_subscription on external_id = 'pg_' || oid
    where starts_with(subname, '${prefix}_') and remote_lsn > :'mark'") == 0 ]]
}

# A database that was left out is on both sides, so this finds those that were made since.
check_no_database_is_new() {
  local missing query='select quote_ident(datname) from pg_database where datconnlimit <> -2'
  sql "$primary" "$primary_database" <<<"$query" >"$scratch/published" &&
    sql "$(local_server)" "${databases[0]}" <<<"$query" >"$scratch/subscribed" || return $FAILED
  missing=$(only_on_primary)
  [[ -n $missing ]] || return 0
  say "the subscriber lacks these databases. Restore a dump of each there, or drop it on the primary:"
  relay <<<"$missing"
  return $INCOMPLETE
}

# Prints the transactions that may yet commit changes. One that is being prepared moves from the
# first list to the second, so they are read in this order.
unfinished_writes() {
  local replicated="select database from pg_replication_slots where starts_with(slot_name, :'prefix' || '_')"
  sql "$primary" "$primary_database" --set "prefix=$prefix" <<SQL
select format('process %s has uncommitted changes in database %I', pid, datname) from pg_stat_activity
where backend_xid is not null and backend_type <> 'autovacuum worker' and datname in ($replicated);
select format('the transaction %L is prepared in database %I', gid, database) from pg_prepared_xacts
where database in ($replicated);
SQL
}

# A write since the last mark is either still unfinished, or was committed before the next mark.
check_writes_have_stopped() {
  local last_mark=$mark unfinished
  unfinished=$(unfinished_writes) && set_mark && await_mark $((SECONDS + catch_up_limit)) ||
    return "$(failed_or_interrupted)"
  [[ -z $unfinished ]] && applied_nothing_after "$last_mark" && return 0
  say "the primary is still being written to, so a switch-over would lose rows. Stop the writes, and run this again."
  [[ -z $unfinished ]] || relay <<<"$unfinished"
  return $INCOMPLETE
}

# Waits for the primary's last changes. Returns an exit code for the script.
take_last_changes() {
  local code=0
  await_subscriber
  case $? in
    0) ;;
    "$INCOMPLETE") return $STOPPED_EARLY ;;
    *) return "$(failed_or_interrupted)" ;;
  esac
  check_tables_are_subscribed || code=$?
  check_no_database_is_new || code=$?
  ! $sequences || copy_sequences || return "$(failed_or_interrupted)"
  check_writes_have_stopped || return
  return "$code"
}

# Takes up what --subscribe has recorded, and makes sure that it leads to the same primary.
resume_subscription() {
  local state=()
  [[ ! -e $data/$STATE_FILE ]] || mapfile -t state < <(as_owner cat -- "$data/$STATE_FILE")
  [[ ${#state[@]} -ge 6 && ${state[0]} =~ ^pgpvac_[0-9a-f]{12}$ ]] ||
    quit $FAILED "$data has no subscription that --subscribe has made: $STATE_FILE is missing or damaged."
  prefix=${state[0]} bindir=${bindir:-${state[2]}} primary=${primary:-${state[3]}}
  read -r -a database_oids <<<"${state[4]}"
  forget_connection_environment
  require_programs psql
  primary_database=$(first_open_database "$primary" "${state[5]}") ||
    quit $FAILED "cannot connect to the primary. If it has moved, name it with --primary."
  [[ $(sql "$primary" "$primary_database" <<<'select system_identifier from pg_control_system() where not pg_is_in_recovery()') == "${state[1]}" ]] ||
    quit $FAILED "that server is not this subscriber's primary. Name the primary with --primary."
}

# Sets `databases` to those in which the running subscriber has one of our subscriptions.
find_subscriptions() {
  local database
  log=$(running_servers_log)
  database=$(first_open_database "$(local_server)" "$primary_database") ||
    quit $FAILED "cannot connect to the subscriber. Try --username."
  fields_into databases "$(local_server)" "$database" --set "prefix=$prefix" <<SQL || exit $FAILED
select datname from pg_subscription join pg_database d on d.oid = subdbid
where starts_with(subname, :'prefix' || '_') order by d.oid
SQL
}

catch_up_step() {
  resume_subscription
  [[ $(server_state) == ready ]] || quit $FAILED "the subscriber is not running. Start it first."
  find_subscriptions
  ((${#databases[@]} > 0)) || quit $FAILED "the subscriber has no subscription of $prefix any more. --unsubscribe cleans the primary."
  catch_signals
  take_last_changes
  exit
}

# The slots are dropped by clean_primary, so that a subscription goes even if its slot is lost.
drop_subscriptions() {
  local database
  for database in "${databases[@]}"; do
    sql "$(local_server)" "$database" --set "prefix=$prefix" <<'SQL' || return
select format('alter subscription %I disable', subname), format('alter subscription %I set (slot_name = none)', subname),
       format('drop subscription %I', subname)
from pg_subscription join pg_database d on d.oid = subdbid
where datname = current_database() and starts_with(subname, :'prefix' || '_') \gexec
SQL
  done
  say "the subscriber has dropped its subscriptions, and is a cluster of its own"
}

unsubscribe_step() {
  resume_subscription
  if [[ -e $data/$SAVED_SETTINGS && $(server_state) != down ]]; then
    say "stopping the server that an interrupted conversion has left running"
    pg_ctl_does stop || quit $FAILED "the server did not stop."
  fi
  catch_signals
  end_conversion || quit $FAILED "cannot change the files of $data."
  if [[ -e $data/standby.signal ]]; then
    say "$data was never converted."
  elif [[ $(server_state) == down ]]; then
    ! $sequences || quit $FAILED "the subscriber is not running, so it cannot take sequences. Start it first."
    say "the subscriber is not running, so it is given up: it will get no more changes."
  else
    find_subscriptions
    if ((${#databases[@]} > 0)); then
      take_last_changes ||
        quit $? "nothing was dropped. To give the subscriber up as it is, stop it, and run this again."
      drop_subscriptions || quit $FAILED "could not drop the subscriptions. Run this again."
    fi
  fi
  clean_primary || exit
  as_owner rm -f -- "$data/$STATE_FILE"
}
