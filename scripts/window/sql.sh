# Talking to servers with psql. Names and values reach it only as variables, as parameters of a
# connection string, or quoted by a server, and so are never taken for SQL or for psql's commands.

# with_parameter CONNINFO KEY VALUE: prints the string with one more parameter, which overrides.
with_parameter() {
  local value separator='?'
  if [[ $1 =~ ^postgres(ql)?:// ]]; then
    [[ $1 != *\?* ]] || separator='&'
    value=$(printf %s "$3" | od -An -v -tx1 | tr -d '\n' | tr ' ' %)
    printf '%s%s%s=%s' "$1" "$separator" "$2" "$value"
  else
    value=${3//\\/\\\\}
    printf "%s %s='%s'" "$1" "$2" "${value//\'/\\\'}"
  fi
}

# Prints the connection string of the data directory's running server. Its lock file has the port,
# the first socket folder and the first address.
local_server() {
  local lines host conninfo
  mapfile -t lines <"$data/postmaster.pid" || return
  host=${lines[4]:-${lines[5]:-}}
  [[ -z ${lines[4]:-} || $host == [/@]* ]] || host=$data/$host
  [[ $host != '*' ]] || host=localhost
  conninfo=$(with_parameter "port=${lines[3]:-}" host "$host")
  [[ -z $username ]] || conninfo=$(with_parameter "$conninfo" user "$username")
  printf %s "$conninfo"
}

# These keep a server's own settings from getting in the way: a standby may be read-only by its
# configuration too, and a primary for the switch-over.
readonly SESSION_OPTIONS='-c statement_timeout=0 -c default_transaction_read_only=off'

psql_command=()

# set_psql_command CONNINFO DATABASE
# With this search_path, other users' functions do not run as the superuser.
set_psql_command() {
  local options='-c search_path=pg_catalog,pg_temp -c standard_conforming_strings=on'
  options+=" -c client_min_messages=warning $SESSION_OPTIONS"
  # The two variables could lead to another server than the one that the string names.
  psql_command=(env -C / -u PGHOSTADDR -u PGSERVICE "PGOPTIONS=$options" PGCONNECT_TIMEOUT=30
    PGAPPNAME=pgpvac-maintenance-window "${owner[@]}" "$bindir/psql" --no-psqlrc --no-password
    --quiet --no-align --tuples-only --dbname "$(with_parameter "$1" dbname "$2")")
}

# sql CONNINFO DATABASE [ARGUMENT...]
# Runs standard input up to its first error, which it shows, and prints the rows.
sql() {
  local code
  set_psql_command "$1" "$2"
  timeout --foreground "$patience" "${psql_command[@]}" --set ON_ERROR_STOP=1 "${@:3}" 2>"$scratch/psql" 7>&- 9>&-
  code=$?
  relay <"$scratch/psql"
  return $code
}

# fields_into ARRAY CONNINFO DATABASE [ARGUMENT...]: as sql, with every field of every row.
fields_into() {
  sql "${@:2}" --field-separator-zero --record-separator-zero >"$scratch/fields" &&
    mapfile -d '' "$1" <"$scratch/fields"
}

# can_connect CONNINFO DATABASE
can_connect() {
  set_psql_command "$1" "$2"
  "${psql_command[@]}" </dev/null >/dev/null 2>"$scratch/psql" 7>&- 9>&-
}

# Prints a database that the server of a connection string lets us into, or shows why there is none.
# Any further argument is tried first.
first_open_database() {
  local database
  rm -f "$scratch/refusal"
  for database in "${@:2}" postgres template1; do
    if can_connect "$1" "$database"; then
      printf %s "$database"
      return 0
    fi
    [[ -e $scratch/refusal ]] || cp "$scratch/psql" "$scratch/refusal"
  done
  relay <"$scratch/refusal"
  return 1
}
