# Where a cluster's programs and configuration are, and what its settings are, also while it is
# stopped.

last_program='' last_directory=''
declare -A last_settings=() # those of the last start's command line

# postmaster.opts holds `program "one" "two"`. The server escapes nothing, so only that separator
# ends an argument.
read_last_start() {
  local text arguments letter name OPTIND=1 OPTARG
  local -A name_of=([B]=shared_buffers [h]=listen_addresses [k]=unix_socket_directories
    [N]=max_connections [p]=port [S]=work_mem)
  last_program='' last_directory='' last_settings=()
  [[ -f $data/postmaster.opts ]] && text=$(as_owner cat -- "$data/postmaster.opts") || return 0
  last_program=${text%% \"*}
  [[ $text == *' "'* ]] || return 0
  text=${text#* \"} text=${text%\"}
  mapfile -t arguments <<<"${text//\" \"/$'\n'}"
  # These are the letters of PostmasterMain(). The dash stands for --name=value.
  while getopts ':B:bC:c:D:d:EeFf:h:ijk:lN:nOo:Pp:r:S:sTt:W:-:' letter "${arguments[@]}"; do
    case $letter in
      D) last_directory=$OPTARG ;;
      c | -) name=${OPTARG%%=*} name=${name//-/_} last_settings[${name,,}]=${OPTARG#*=} ;;
      [BhkNpS]) last_settings[${name_of[$letter]}]=$OPTARG ;;
      F) last_settings[fsync]=off ;;
      i) last_settings[listen_addresses]='*' ;;
      l) last_settings[ssl]=on ;;
      *) ;;
    esac
  done
}

major=''

# Sets bindir, if --pg-bindir has not, to a folder with the programs of the cluster's major.
find_programs() {
  local program
  major=$(<"$data/PG_VERSION")
  if [[ -n $bindir ]]; then
    bindir=$(realpath -m -- "$bindir")
    return 0
  fi
  for program in "$last_program" "/usr/lib/postgresql/$major/bin/postgres" \
    "/usr/pgsql-$major/bin/postgres" "$(command -v postgres)" /usr/local/pgsql/bin/postgres; do
    [[ $program == /* && $(as_owner "$program" -V 2>/dev/null) == *") $major"[!0-9]* ]] || continue
    bindir=$(realpath -- "${program%/*}")
    return 0
  done
}

# Quits unless each of the named programs is in bindir.
require_programs() {
  local program
  for program in "$@"; do
    as_owner test -x "$bindir/$program" ||
      quit $FAILED "found no $program of PostgreSQL $major${bindir:+ in $bindir}. Use --pg-bindir."
  done
}

config_file='' # the cluster's postgresql.conf; empty if it has none, like a Debian base backup

# A copy inherits postmaster.opts, so the file of the last start counts only if it leads here.
find_config_file() {
  local last=${last_settings[config_file]:-$last_directory/postgresql.conf}
  if [[ -n $config_file ]]; then
    config_file=$(realpath -ms -- "$config_file")
  elif [[ -n $cluster ]]; then
    config_file=${PG_CLUSTER_CONF_ROOT:-/etc/postgresql}/$cluster/postgresql.conf
  elif [[ $last == /* && -f $last ]] && { [[ ! -f $data/postgresql.conf ]] || last_started_here; }; then
    config_file=$last
  elif [[ -f $data/postgresql.conf ]]; then
    config_file=$data/postgresql.conf
  fi
}

# Succeeds also where no full path is on record.
last_started_here() {
  local named=${last_settings[data_directory]:-$last_directory} file=${last_settings[config_file]:-}
  [[ $named == /* ]] || return 0
  [[ $named -ef $data ]] && return 0
  [[ -z ${last_settings[data_directory]:-} ]] &&
    [[ $(as_owner "$bindir/postgres" -C data_directory -D "$named" ${file:+-c "config_file=$file"} 2>/dev/null) -ef $data ]]
}

# Where -D named the folder of the configuration, these two files are there by default too.
find_client_rules() {
  local name path
  [[ $last_directory == /* && ! $last_directory -ef $data && $config_file -ef $last_directory/postgresql.conf ]] || return 0
  for name in hba_file ident_file; do
    if [[ ! -v last_settings[$name] ]] && path=$(as_owner "$bindir/postgres" -C $name -D "$last_directory" 2>/dev/null); then
      last_settings[$name]=$path
    fi
  done
}

server_arguments=()

# The arguments with which postgres would run this cluster as it last ran.
set_server_arguments() {
  local name
  server_arguments=()
  for name in "${!last_settings[@]}"; do
    [[ $name =~ ^(config_file|data_directory)$ ]] || server_arguments+=(-c "$name=${last_settings[$name]}")
  done
  [[ $config_file -ef $data/postgresql.conf ]] ||
    server_arguments+=(-c "config_file=$config_file" -c "data_directory=$data")
}

examine_cluster() {
  read_last_start
  find_programs
  [[ $major != 9.6 ]] || require_programs pg_controldata pg_isready
  find_config_file
  find_client_rules
  set_server_arguments
}

# Prints a setting's value. The server reads its own configuration, and says what is wrong with it.
setting() { as_owner "$bindir/postgres" -C "$1" -D "$data" "${server_arguments[@]}"; }

# Prints a value of pg_controldata, by the words before its colon.
control_value() {
  as_owner env LC_ALL=C "$bindir/pg_controldata" "$data" | sed -n "s/^$1: *//p"
}

# Whether the server of this data directory would start as a standby. Before 12, recovery.conf says so.
is_standby() { [[ -e $1/standby.signal ]] || { ((${major%.*} < 12)) && [[ -e $1/recovery.conf ]]; }; }

# assignment NAME VALUE: prints a line for a configuration file.
assignment() {
  local value=${2//\\/\\\\}
  value=${value//\'/\'\'}
  printf "%s = '%s'\n" "$1" "${value//$'\n'/\\n}"
}

# Replaces a file of the owner's with standard input, all at once and durably.
replace_file() {
  # shellcheck disable=SC2016  # the inner shell expands it
  as_owner sh -c 'umask 077 && cat >"$1.new" && { [ ! -e "$1" ] || chmod --reference="$1" "$1.new"; } &&
    sync -- "$1.new" && mv -T -- "$1.new" "$1" && sync -- "${1%/*}"' sh "$1"
}
