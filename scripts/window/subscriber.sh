# --subscribe: converting a standby with pg_createsubscriber, and taking that back after a failure.
#
# All that a run makes on the primary has a name that starts with one random prefix, so it can be
# found again whatever became of the program that made it:
#
#   PREFIX_0     a physical slot, which keeps the WAL that the standby needs until it is converted
#   PREFIX_OID   for each database a publication and a logical slot; the subscription has this name too
#   PREFIX       the application_name of all the subscriber's connections
#
# pg_createsubscriber drops the slot in primary_slot_name. With a slot and a name of its own, a copy
# can neither disturb the standby's slot nor be taken for that standby.

# In the subscriber's data directory. Its lines: the prefix, the primary's system identifier, the
# folder of the programs, the connection string, the databases' OIDs, and a database that lets us in.
readonly STATE_FILE=pgpvac-subscriber.state
# Two files as they were before pg_createsubscriber, which leaves its recovery target in the one,
# and its private port and socket in the other. They exist only until the conversion has ended.
readonly SAVED_SETTINGS=postgresql.auto.conf.pgpvac SAVED_START=postmaster.opts.pgpvac

prefix='' subscription_is_pending=false

begin_subscription() {
  prefix=pgpvac_$(od -An -N6 -tx1 /dev/urandom | tr -d ' \n')
  subscription_is_pending=true
  printf '%s\n' "$prefix" "$system_identifier" "$bindir" "$primary" "${database_oids[*]}" "$primary_database" |
    replace_file "${copy:-$data}/$STATE_FILE" || quit $FAILED "cannot write to ${copy:-$data}."
  say "making slots and publications on the primary, with names that start with $prefix"
  # A copy of the standby's slot reaches as far back as the standby needs.
  sql "$primary" "$primary_database" --set "own=${prefix}_0" --set "standbys=$standby_slot" >/dev/null <<SQL ||
select case when exists (select from pg_replication_slots
                         where slot_name = :'standbys' and restart_lsn is not null and wal_status <> 'lost')
            then pg_copy_physical_replication_slot(:'standbys', :'own')
            else pg_create_physical_replication_slot(:'own', immediately_reserve => true) end
SQL
    quit "$(failed_or_interrupted)" "could not make a replication slot on the primary."
}

# From here on, the data directory and its server are the copy's.
move_to_copy() {
  configure_copy
  data=$copy cluster='' stop_command='' start_command='' verify_command='' server_options=''
  config_file=$data/postgresql.conf log=$data/server.log
  examine_cluster
  lock_data_directory
  as_owner find "$data/pg_replslot" -mindepth 1 -delete
  # The copy replays the WAL since the standby's last restartpoint once more.
  if [[ $(as_owner "$bindir/pg_waldump" --rmgr=Tablespace --path="$data/pg_wal" \
    --timeline="$(control_value "Latest checkpoint's TimeLineID")" \
    --start="$(control_value "Latest checkpoint's REDO location")" 2>/dev/null) == *CREATE* ]]; then
    copy_is_partial=true # nobody may start it
    quit $FAILED "the copy would replay a CREATE TABLESPACE, and then share that folder with the standby, so it is removed. Run CHECKPOINT on the primary, let the standby replay it, and run this again."
  fi
}

# The subscriber gets a new system identifier, so the primary's archive is no longer its own, and a
# promotion's history file in there would mislead the primary's other standbys.
subscribers_settings() {
  local name
  assignment archive_mode off
  for name in archive_cleanup_command recovery_end_command synchronous_standby_names; do assignment "$name" ''; done
  assignment recovery_min_apply_delay 0
}

# pg_createsubscriber starts the server without the options of its last command line. Its CREATE
# SUBSCRIPTION may hold a password, so no statement is logged.
conversion_settings() {
  local name
  for name in "${!last_settings[@]}"; do
    [[ $name =~ ^(config_file|data_directory)$ ]] || assignment "$name" "${last_settings[$name]}"
  done
  subscribers_settings
  assignment primary_conninfo "$(with_parameter "$primary" application_name "$prefix")"
  assignment primary_slot_name "${prefix}_0"
  assignment hot_standby on
  assignment logging_collector off
  assignment log_destination stderr
  assignment log_statement none
  assignment log_min_error_statement panic
  assignment log_min_duration_statement -1
  assignment lc_messages C
}

final_settings() {
  local name
  subscribers_settings
  for name in primary_conninfo primary_slot_name restore_command; do assignment "$name" ''; done
  assignment sync_replication_slots off
}

# Makes postgresql.auto.conf what it was, followed by what the named function prints.
add_settings() {
  local text
  text=$(as_owner cat -- "$data/$SAVED_SETTINGS" && echo && "$1") &&
    replace_file "$data/postgresql.auto.conf" <<<"$text"
}

save_settings() {
  if [[ -e $data/postmaster.opts ]]; then
    as_owner cp -p -- "$data/postmaster.opts" "$data/$SAVED_START"
  else
    replace_file "$data/$SAVED_START" <<<"$bindir/postgres \"-D\" \"$data\""
  fi && as_owner touch -- "$data/postgresql.auto.conf" &&
    as_owner cp -p -- "$data/postgresql.auto.conf" "$data/$SAVED_SETTINGS" && sync -- "$data/$SAVED_SETTINGS"
}

# Ends a conversion, however far it got. A standby gets its old settings back. A server that is past
# its promotion gets a subscriber's, which keep it away from the primary's archive.
end_conversion() {
  [[ ! -e $data/$SAVED_START ]] || as_owner mv -T -- "$data/$SAVED_START" "$data/postmaster.opts" || return
  [[ -e $data/$SAVED_SETTINGS ]] || return 0
  if [[ -e $data/standby.signal ]]; then
    as_owner mv -T -- "$data/$SAVED_SETTINGS" "$data/postgresql.auto.conf"
  else
    add_settings final_settings && as_owner rm -- "$data/$SAVED_SETTINGS"
  fi
}

# pg_createsubscriber handles no signal. When it is ended, its pg_ctl may still be starting the
# server, so this goes on until no process works in its folder any more.
stop_conversions_server() {
  local helpers deadline=$((SECONDS + patience))
  while ((SECONDS <= deadline)); do
    helpers=$(as_owner find /proc -mindepth 2 -maxdepth 2 -name cwd -lname "$owners_scratch" 2>/dev/null)
    [[ -n $helpers || $(server_state) != down ]] || return 0
    [[ $(server_state) == down ]] || pg_ctl_does stop >/dev/null 2>&1
    sleep 0.2
  done
}

run_pg_createsubscriber() {
  local i name code arguments=(--pgdata "$data" --socketdir "$owners_scratch"
    --publisher-server "$(with_parameter "$primary" application_name "$prefix")")
  [[ -z $username ]] || arguments+=(--subscriber-username "$username")
  [[ $config_file -ef $data/postgresql.conf ]] || arguments+=(--config-file "$config_file")
  for i in "${!databases[@]}"; do
    name=${prefix}_${database_oids[i]}
    arguments+=(--database "${databases[i]}" --publication "$name" --subscription "$name" --replication-slot "$name")
  done
  interruptibly setsid timeout --foreground "$catch_up_limit" env -C "$owners_scratch" "PGCTLTIMEOUT=$catch_up_limit" \
    "PGOPTIONS=$SESSION_OPTIONS" "${owner[@]}" "$bindir/pg_createsubscriber" "${arguments[@]}" >"$scratch/conversion" 2>&1
  code=$?
  ((code == 0)) || stop_conversions_server
  return $code
}

explain_failed_conversion() {
  ! $interrupted || exit $STOPPED_EARLY
  grep -aE '^pg_c[a-z]*: |(FATAL|PANIC|ERROR|DETAIL):  ' "$scratch/conversion" | tail -n 20 | relay
  (($1 != 124)) || # the exit code of `timeout`
    quit $FAILED "the standby was not converted within $catch_up_limit s. A long transaction on the primary delays the slots, and a standby that is far behind needs a longer --catch-up-limit."
  quit $FAILED "pg_createsubscriber has failed."
}

convert_standby() {
  require_no_server
  as_owner rm -f -- "$data/postmaster.pid" # pg_createsubscriber takes even a stale one for a server
  { save_settings && add_settings conversion_settings; } || quit $FAILED "cannot change $data/postgresql.auto.conf."
  say "converting $data. This waits for the transactions that are open on the primary."
  run_pg_createsubscriber || explain_failed_conversion $?

  owes_start=false
  # The WAL that the standby's own slots point to is gone, and they would hold the vacuum back.
  { end_conversion && as_owner find "$data/pg_replslot" -mindepth 1 -delete; } ||
    quit $FAILED "cannot change the files of $data."
  drop_physical_slot "${prefix}_0" # pg_createsubscriber goes on if it could not drop that
  if [[ -z $copy && -n $standby_slot ]]; then
    drop_physical_slot "$standby_slot" && standby_slot=''
  fi
}

# A slot that is in use is another standby's after all, and stays.
drop_physical_slot() {
  local dropped
  dropped=$(sql "$primary" "$primary_database" --set "slot=$1" <<SQL
select slot_name, pg_drop_replication_slot(slot_name) from pg_replication_slots
where slot_name = :'slot' and slot_type = 'physical' and not active
SQL
  ) || { warn "could not drop the slot $1, which keeps WAL on the primary. Drop it there." && return 1; }
  [[ -z $dropped ]] || say "dropped the slot $1 on the primary, which nothing follows any more"
}

start_subscriber() {
  local database names inherited
  inherited=$(as_owner ls -- "$data/pg_twophase") # each name ends in the XID, in hexadecimal
  bring_up || quit $FAILED "the subscriber does not start. See its log${log:+, $log}."
  verify || exit
  # A transaction that was prepared at the conversion arrives as a whole once the primary commits
  # it. Its inherited twin would hold its locks and its XID for ever, in a left-out database too.
  fields_into names "$(local_server)" "${databases[0]}" <<<'select distinct database from pg_prepared_xacts' ||
    quit "$(failed_or_interrupted)" "cannot work on the subscriber."
  for database in "${names[@]}"; do
    if ! can_connect "$(local_server)" "$database"; then
      warn "cannot connect to database $database on the subscriber. Roll back its prepared transactions there."
      continue
    fi
    sql "$(local_server)" "$database" --set "inherited=$inherited" <<'SQL' || quit "$(failed_or_interrupted)" "cannot work on the subscriber."
select format('rollback prepared %L', gid) from pg_prepared_xacts
where database = current_database() and :'inherited' ~* (lpad(to_hex(transaction::text::bigint), 8, '0') || '\M') \gexec
SQL
  done
}

keep_subscription() {
  local again=("$0" -D "$data" ${username:+-U "$username"})
  subscription_is_pending=false
  say "the subscriber runs in $data, on port $(sed -n 4p "$data/postmaster.pid"). The primary keeps its WAL whenever it is stopped."
  [[ -z $copy ]] || say "after a reboot, start it with: $(copy_start_command)"
  say "to switch over, stop the writes on the primary, and run: $(as_command "${again[@]}" --catch-up --sequences)"
  say "afterwards, run: $(as_command "${again[@]}" --unsubscribe)"
  say "to give it up instead, stop it, and run the same."
}

# Ends the subscriber's connections, one of which may be making a slot, and drops its slots.
drop_slots() {
  sql "$primary" "$primary_database" --set "prefix=$prefix" >/dev/null <<SQL
select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = :'prefix';
select pg_drop_replication_slot(slot_name) from pg_replication_slots where starts_with(slot_name, :'prefix' || '_');
SQL
}

# A database that was made from a replicated one has its publication too. But pg_hba.conf need not
# let us into any other than the replicated ones.
drop_publications() {
  local rows i code=0
  fields_into rows "$primary" "$primary_database" <<SQL || return
select oid, datname from pg_database where datallowconn and datconnlimit <> -2
SQL
  for ((i = 0; i < ${#rows[@]}; i += 2)); do
    [[ " ${database_oids[*]} " == *" ${rows[i]} "* ]] || can_connect "$primary" "${rows[i + 1]}" || continue
    sql "$primary" "${rows[i + 1]}" --set "prefix=$prefix" <<'SQL' || code=$?
set synchronous_commit = local;
select format('drop publication %I', pubname) from pg_publication where starts_with(pubname, :'prefix' || '_') \gexec
SQL
  done
  return "$code"
}

# Removes all that has the prefix from the primary, or says how to do that later.
clean_primary() {
  local attempt
  for attempt in 1 2 3; do
    sleep $((attempt - 1))
    if drop_slots && drop_publications; then
      say "the primary has none of the slots and publications of $prefix any more"
      return 0
    fi
  done
  say "THE PRIMARY MAY STILL HAVE SLOTS AND PUBLICATIONS whose names start with $prefix, and keeps its WAL until they are dropped. Once it can be reached, run: $(as_command "$0" -D "${copy:-$data}" --unsubscribe)"
  return $FAILED
}

# After a failure or a signal: removes the subscription from the primary, and says what is left.
take_back_subscription() {
  local code=0 target=${copy:-$data}
  $subscription_is_pending || return 0
  say "taking the subscription back"
  if [[ $data == "$target" && ! -e $data/standby.signal ]]; then
    owes_start=false
    [[ $(server_state) == down ]] || { control_server stop "$stop_command" && await "$patience" '^down$'; }
  fi
  [[ $data != "$target" ]] || end_conversion || warn "could not put back $data/$SAVED_SETTINGS. Do that before you start the server."
  if clean_primary; then
    as_owner rm -f -- "$target/$STATE_FILE"
  else
    code=$FAILED copy_is_partial=false # --unsubscribe needs its state file
  fi
  subscription_is_pending=false
  if [[ -n $copy ]]; then
    say "the standby itself is unchanged."
    $copy_is_partial || say "the copy is stopped and follows nothing. Remove $copy."
  elif [[ -e $data/standby.signal ]]; then
    say "$data is still a standby, with the configuration that it had."
  else
    say "$data IS NO LONGER A STANDBY. It is stopped, and follows nothing. Make it anew with pg_basebackup."
    [[ -z $standby_slot ]] || say "its slot $standby_slot is still on the primary, and keeps WAL. Use it for the new standby, or drop it."
  fi
  return $code
}
