# All that --subscribe checks before it changes anything. Those checks that can are all made, so
# that one run lists everything there is to mend.

refusals=0

refuse() {
  say "$1"
  ((++refusals))
}

# The subscriber connects without this shell's environment, so the checks must do without it too.
forget_connection_environment() {
  local name
  for name in "${!PG@}"; do [[ $name == PG_* ]] || unset "$name"; done
}

check_standby_files() {
  ((${major%.*} >= 17)) ||
    quit $FAILED "--subscribe needs pg_createsubscriber, which came with PostgreSQL 17, and this cluster is of $major. Use a maintenance window on the primary, or --promote."
  [[ ! -e $data/$STATE_FILE ]] ||
    quit $FAILED "--subscribe has run on $data before. To remove what it has made, use --unsubscribe."
  [[ -e $data/standby.signal ]] || quit $FAILED "$data is no standby. Make one with pg_basebackup -R."
  require_programs pg_createsubscriber pg_controldata pg_ctl pg_waldump postgres psql
  [[ -n $config_file ]] || quit $FAILED "found no postgresql.conf for $data. Name it after the --, with --config-file."
  setting port >/dev/null || quit $FAILED "the server rejects its configuration, $config_file. Correct it first."
  [[ ${copy:-$data}$scratch != *[\"\'\$\`\\]* && $scratch != *[\ ,]* ]] ||
    quit $FAILED "pg_createsubscriber cannot work with quotes, \$ or \\ in a path. Choose another folder than ${copy:-$data}, or another TMPDIR."
  if [[ -z $copy ]]; then
    check_conversion_in_place
  elif [[ -e $data/tablespace_map ]]; then
    quit $FAILED "$data is a base backup whose tablespace_map would lead a copy to its folders. Start it once."
  fi
}

check_conversion_in_place() {
  local name
  if ! last_started_here || [[ ! $(setting data_directory) -ef $data ]]; then
    quit $FAILED "$data is a copy that still has its original's configuration. Run this on the original, with --copy-to."
  fi
  # The server would replay into the original's files long before the vacuum could refuse them.
  if ! $estimates && [[ -n $(find "$data/pg_wal" "$data/pg_tblspc" -maxdepth 1 -type l) &&
    $("$tool" "$data" --estimate "${location_flags[@]}" 2>&1 9>&-) == *"was copied or moved"* ]]; then
    quit $FAILED "$data is a copy whose links to tablespaces or WAL may lead to its original's. Run this on the original, with --copy-to; or, if they are its own, give --follow-links after the --."
  fi
  [[ $config_file -ef $data/postgresql.conf || $config_file =~ ^[[:alnum:]/._+-]+$ ]] ||
    quit $FAILED "pg_createsubscriber cannot work with the path $config_file. Use --copy-to."
  for name in archive_mode synchronous_standby_names; do
    [[ ${last_settings[$name]:-off} == off ]] ||
      refuse "the standby's command line sets $name, which the subscriber must not inherit. Move it to postgresql.conf, or use --copy-to."
  done
}

# Nothing else may have the port on which the subscriber will start.
check_port() {
  local wanted=${port:-$(setting port)} folders folder holder=''
  [[ -n $copy || $(server_state) == down ]] || return 0
  if [[ -n $copy && $wanted == "$(setting port)" ]]; then holder='the standby'; fi
  IFS=, read -r -a folders <<<"$(setting unix_socket_directories)"
  for folder in "${folders[@]}"; do
    folder=${folder# } folder=${folder//\"/}
    [[ ! -e /proc/$(head -n 1 "$folder/.s.PGSQL.$wanted.lock" 2>/dev/null || echo none) ]] || holder=${holder:-another server}
  done
  # In these tables, 0A is the state of a socket that listens.
  if [[ -n $(setting listen_addresses) ]] && grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$wanted") [0:]+ 0A " /proc/net/tcp{,6}; then
    holder=${holder:-another program}
  fi
  [[ -z $holder ]] || refuse "$holder has the port $wanted. Give the subscriber another${copy:+, with --port}."
}

primary_database='' system_identifier=''

# Quits unless --primary leads to the standby's primary, with all the rights that are needed.
check_connection_to_primary() {
  local facts
  primary_database=$(first_open_database "$primary" "${databases[@]:0:1}") ||
    quit $FAILED "cannot connect to the primary as the data directory's owner. PG* variables are not used, since the subscriber will not have them; put a password into the owner's .pgpass."
  fields_into facts "$primary" "$primary_database" <<SQL || exit $FAILED
select current_setting('is_superuser'), pg_is_in_recovery(), system_identifier from pg_control_system()
SQL
  system_identifier=${facts[2]}
  [[ $system_identifier == "$(control_value 'Database system identifier')" ]] ||
    quit $FAILED "--primary leads to another cluster than the one that $data is a standby of."
  [[ ${facts[1]} == f ]] || quit $FAILED "--primary leads to a standby. Name the primary itself."
  [[ ${facts[0]} == on ]] || quit $FAILED "only a superuser can publish all tables. Name one in --primary."
  sql "$(with_parameter "$primary" replication true)" "$primary_database" --command IDENTIFY_SYSTEM >/dev/null ||
    refuse "the user in --primary cannot stream WAL. It needs a line for 'replication' in the primary's pg_hba.conf, and a free WAL sender."
}

database_oids=()

# Sets `databases` and `database_oids` to the databases that will be replicated. The oldest comes
# first, because pg_createsubscriber connects to it while the standby may still be behind.
choose_databases() {
  local rows i name chosen=() left_out=()
  local -A named=()
  for name in "${databases[@]}"; do named[$name]=missing; done
  fields_into rows "$primary" "$primary_database" <<SQL || exit $FAILED
select oid, datname, datallowconn and not datistemplate from pg_database
where datconnlimit <> -2 and datname not in ('template0', 'template1') order by oid
SQL
  for ((i = 0; i < ${#rows[@]}; i += 3)); do
    name=${rows[i + 1]}
    if [[ ${rows[i + 2]} == t && (${#databases[@]} == 0 || -n ${named[$name]:-}) ]]; then
      chosen+=("$name") database_oids+=("${rows[i]}") named[$name]=found
    else
      left_out+=("$name")
    fi
  done
  for name in "${databases[@]}"; do
    [[ ${named[$name]} == found ]] ||
      quit $FAILED "the primary has no database '$name', or it is a template or closed to connections. Correct --database."
  done
  ((${#chosen[@]} > 0)) || quit $FAILED "the primary has no database to replicate."
  databases=("${chosen[@]}")
  ((${#left_out[@]} == 0)) || warn "these databases are left out, and will stay as they are now: $(as_command "${left_out[@]}")"
}

# Prints the name under which the primary knows the standby.
standby_name() {
  local pattern="application_name *= *('([^']*)'|([^ &]+))" name
  if [[ $(setting primary_conninfo) =~ $pattern ]]; then name=${BASH_REMATCH[2]}${BASH_REMATCH[3]}; fi
  name=${name:-$(setting cluster_name)}
  printf %s "${name:-walreceiver}"
}

standby_slot=''

check_primary() {
  local reasons reason in_place=true spaces
  [[ -z $copy ]] || in_place=false
  standby_slot=$(setting primary_slot_name)
  spaces=$(find "$data/pg_tblspc" -mindepth 1 -maxdepth 1 -regex '.*/[0-9]+' -printf '%f,')
  fields_into reasons "$primary" "$primary_database" --set "databases=$(IFS=, && echo "${database_oids[*]}")" \
    --set "standby_name=$(standby_name)" --set "standby_slot=$standby_slot" \
    --set "standby_spaces=${spaces%,}" --set "in_place=$in_place" <"$library/primary-needs.sql" || exit $FAILED
  for reason in "${reasons[@]}"; do refuse "$reason"; done
}

# require_at_least SETTING NUMBER
require_at_least() {
  (($(setting "$1") >= $2)) || refuse "$1 is too low on the standby for ${#databases[@]} databases. Raise it to $2."
}

check_workers() {
  local origins=max_active_replication_origins
  ((major >= 18)) || origins=max_replication_slots
  require_at_least "$origins" ${#databases[@]}
  require_at_least max_logical_replication_workers ${#databases[@]}
  require_at_least max_worker_processes $((${#databases[@]} + 1)) # one is the launcher
}

# pg_createsubscriber would find this out only after the promotion, which cannot be undone.
check_access_to_standby() {
  local database
  [[ $(server_state) == ready ]] || return 0
  for database in "${databases[@]}"; do
    [[ $(sql "$(local_server)" "$database" <<<'show is_superuser') == on ]] ||
      refuse "cannot connect to database $database on the standby as a superuser. Use --username, change its pg_hba.conf, or let it catch up."
  done
}

check_tables() {
  local database lines line
  for database in "${databases[@]}"; do
    lines=$(sql "$primary" "$database" <"$library/replica-identity.sql") || exit $FAILED
    if [[ -n $lines ]]; then
      refuse "database $database has tables without a usable replica identity. Publishing them would make UPDATE and DELETE fail. On the primary, run:"
      relay <<<"$lines"
    fi
    lines=$(sql "$primary" "$database" <"$library/apply-hazards.sql") || exit $FAILED
    if [[ -n $lines ]]; then
      refuse "database $database has tables whose changes the subscriber could not apply as they are. On the primary, run this, and undo it on the subscriber after the switch-over:"
      relay <<<"$lines"
    fi
    fields_into lines "$primary" "$database" <"$library/not-replicated.sql" || exit $FAILED
    for line in "${lines[@]}"; do warn "in database $database, $line"; done
  done
}

warn_of_consequences() {
  local kept
  warn "changes of the schema, of roles and of databases are not replicated. Make none until the switch-over."
  $sequences || warn "sequences are not replicated. At the switch-over, copy them with --catch-up --sequences."
  [[ $(setting archive_mode) == off ]] ||
    warn "the subscriber is a new cluster, whose WAL must not go to the primary's archive. It gets archive_mode = off."
  [[ -z $(setting synchronous_standby_names) ]] ||
    warn "the subscriber has no standbys yet, so it gets an empty synchronous_standby_names."
  [[ -n $copy || -z $(ls -A "$data/pg_replslot") ]] ||
    warn "nothing can go on following this standby, so its own replication slots will be removed."
  [[ -n $copy || -z $standby_slot ]] ||
    warn "the standby's slot $standby_slot will be dropped on the primary. If another standby uses it too, take primary_slot_name out of this one first."
  kept=$(sql "$primary" "$primary_database" <<<'show max_slot_wal_keep_size')
  [[ $kept == -1 ]] || warn "the primary keeps only $kept of WAL for a slot. If it writes more during the vacuum, the subscriber is lost."
  # Early releases of 17 replay the record at the slot's start, and then receive its transaction too.
  ! grep -qF 'recovery_target_inclusive = true' "$bindir/pg_createsubscriber" ||
    warn "this release of pg_createsubscriber can apply one transaction twice. Better install the latest minor release."
}

check_subscriber_mode() {
  forget_connection_environment
  check_standby_files
  check_port
  [[ -n $copy && $(server_state) == down ]] || prepare_start
  check_connection_to_primary
  choose_databases
  check_primary
  check_workers
  check_access_to_standby
  check_tables
  ((refusals == 0)) || quit $FAILED "nothing was stopped or changed. Mend the above, and run this again."
  warn_of_consequences
}
