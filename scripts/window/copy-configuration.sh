# Gives a copy a configuration of its own, so that `pg_ctl start -D COPY` runs it with the standby's
# settings, and without touching any of the standby's files.
#
# The configuration may lie anywhere, as in /etc on Debian, and so may the files that it includes.
# Its text is kept. What the standby includes from outside its data directory is put in at that
# place, and each setting that ties it to the standby becomes a comment. A last section has the
# values that replace these, and the settings of the standby's command line.

# Files that the server only reads. Those in the machine's own places, such as /etc/ssl, stay there.
readonly key_settings=(ssl_cert_file ssl_key_file ssl_ca_file ssl_crl_file ssl_crl_dir
  ssl_dh_params_file krb_server_keyfile)
readonly standbys_own_settings=(data_directory config_file hba_file ident_file external_pid_file
  stats_temp_directory log_directory unix_socket_directories port promote_trigger_file
  primary_conninfo primary_slot_name archive_command archive_library archive_cleanup_command
  recovery_end_command "${key_settings[@]}")
readonly MAX_INCLUDE_DEPTH=10 # CONF_FILE_MAX_DEPTH, conffiles.h

is_standbys_own() { [[ " ${standbys_own_settings[*]} " == *" $1 "* ]]; }

# Prints a path relative to the data directory, or fails if it lies outside.
within_data() {
  local path
  path=$(realpath -ms -- "$1")
  [[ $path/ == "$data"/* ]] || path=$(realpath -m -- "$1")
  [[ $path/ == "$data"/* ]] && realpath -ms --relative-to="$data" -- "$path"
}

# included_files DIRECTIVE PATH: prints the files that the server would read, each ending in a NUL.
included_files() {
  if [[ $1 == include_dir ]]; then
    as_owner find -L "$2" -mindepth 1 -maxdepth 1 -name '[!.]*.conf' ! -type d -print0 | LC_ALL=C sort -z
  elif [[ $1 == include ]] || as_owner test -r "$2"; then
    printf '%s\0' "$2"
  fi
}

# adopt_included DIRECTIVE PATH FOLDER_IN_COPY DEPTH: prints what replaces such a line.
adopt_included() {
  local files file inside quote=\'
  (($4 < MAX_INCLUDE_DEPTH)) && included_files "$1" "$2" >"$scratch/included" || return
  mapfile -d '' files <"$scratch/included"
  if inside=$(within_data "$2"); then
    $is_settings_file || quote=\"
    echo "$1 $quote$(realpath -ms --relative-to="$3" -- "$copy/$inside")$quote"
    for file in "${files[@]}"; do
      inside=$(within_data "$file") && adopt_file "$file" "$copy/$inside" $(($4 + 1)) || return
    done
  else
    for file in "${files[@]}"; do
      echo "# From $file:"
      adopted_text "$file" "$3" $(($4 + 1)) || return
    done
  fi
}

# adopt_name_lists LINE FOLDER: prints a rule of pg_hba.conf or pg_ident.conf, with each @FILE in it
# replaced by a file in the copy. The path is a full one, because pg_createcluster moves the rules.
adopt_name_lists() {
  local rest=$1 done='' path name pattern='^(([^#"@]|"[^"]*"|[^[:space:],#"@]@)*)@("[^"]+"|[^[:space:],#"]+)(.*)$'
  while [[ $rest =~ $pattern && ${BASH_REMATCH[1]} == *[[:space:],] ]]; do
    done+=${BASH_REMATCH[1]} path=${BASH_REMATCH[3]//\"/} rest=${BASH_REMATCH[4]}
    [[ $path == /* ]] || path=$2/$path
    if ! name=$(within_data "$path"); then
      name=names${path//\//_}
      as_owner cp -- "$path" "$copy/$name" || return
    fi
    done+="@\"$copy/$name\""
  done
  printf '%s\n' "$done$rest"
}

# adopted_text FILE FOLDER_IN_COPY DEPTH: prints the text for a file in that folder of the copy.
adopted_text() {
  local text line name path
  local syntax="^[[:space:]]*([A-Za-z_0-9]+)([[:space:]]*=[[:space:]]*|[[:space:]]+|)('(([^']|'')*)'|\"([^\"]*)\"|([^[:space:]#]*))"
  text=$(as_owner cat -- "$1") || return
  while IFS= read -r line; do
    name=''
    [[ ! $line =~ $syntax ]] || name=${BASH_REMATCH[1],,}
    if [[ $name == include?(_if_exists|_dir) ]]; then
      path=${BASH_REMATCH[4]//\'\'/\'}${BASH_REMATCH[6]}${BASH_REMATCH[7]}
      [[ $path == /* ]] || path=${1%/*}/$path
      echo "# The standby's: $line"
      adopt_included "$name" "$(realpath -ms -- "$path")" "$2" "$3" || return
    elif ! $is_settings_file; then
      if [[ $line == *@* ]]; then adopt_name_lists "$line" "${1%/*}" || return; else printf '%s\n' "$line"; fi
    elif [[ -n $name ]] && { is_standbys_own "$name" || [[ -v last_settings[$name] ]]; }; then
      echo "# The standby's: $line"
    else
      printf '%s\n' "$line"
    fi
  done <<<"$text"
}

# adopt_file FILE FILE_IN_COPY [DEPTH]
adopt_file() {
  local text
  text=$(adopted_text "$1" "${2%/*}" "${3:-0}") && replace_file "$2" <<<"$text"
}

# Prints the copy's own line for a setting in key_settings, after bringing the file along if it lies
# beside the standby's configuration.
adopt_key() {
  local path inside
  path=$(setting "$1" 2>/dev/null) && [[ -n $path ]] || return 0 # not every build has each
  [[ $path == /* || $path == FILE:* ]] || path=$data/$path
  if [[ $path != /* ]]; then
    assignment "$1" "${path/#FILE:"$data"\//FILE:"$copy"/}"
  elif inside=$(within_data "$path"); then
    assignment "$1" "$inside"
  elif [[ $path == "${config_file%/*}"/* && -e $path ]]; then
    as_owner sh -c 'umask 077 && cp -RLT -- "$@"' sh "$path" "$copy/$1" && assignment "$1" "$1"
  else
    assignment "$1" "$path"
  fi
}

# Prints the section that ends the copy's postgresql.conf.
copys_own_settings() {
  local name value
  printf '\n# Added by %s for this copy of %s.\n' "${0##*/}" "$data"
  for name in "${!last_settings[@]}"; do
    is_standbys_own "$name" || assignment "$name" "${last_settings[$name]}"
  done
  for name in "${key_settings[@]}"; do adopt_key "$name" || return; done
  assignment port "${port:-$(setting port)}"
  value=$(setting unix_socket_directories) || return
  assignment unix_socket_directories "${value//"$data"/"$copy"}"
  value=$(setting log_directory) || return
  [[ $value == /* ]] || value=$data/$value
  assignment log_directory "$(within_data "$value" || echo log)"
}

write_copys_configuration() {
  local is_settings_file=false text
  adopt_file "$(setting hba_file)" "$copy/pg_hba.conf" || return
  text=$(setting ident_file)
  [[ ! -e $text ]] || adopt_file "$text" "$copy/pg_ident.conf" || return
  is_settings_file=true
  [[ ! -e $data/postgresql.auto.conf ]] ||
    adopt_file "$data/postgresql.auto.conf" "$copy/postgresql.auto.conf" || return
  text=$(adopted_text "$config_file" "$copy" 0 && copys_own_settings) &&
    replace_file "$copy/postgresql.conf" <<<"$text" || return
  # `pg_ctl restart` takes the data directory from this file.
  [[ ! -e $copy/postmaster.opts ]] ||
    replace_file "$copy/postmaster.opts" <<<"$bindir/postgres \"-D\" \"$copy\"" || return
  [[ $(as_owner "$bindir/postgres" -C data_directory -D "$copy") -ef $copy ]]
}

# The copy must not write into the standby's archive unasked. With archive_mode on and no command,
# the server keeps its WAL, so the archive gets no hole if a command is set later.
withhold_archive_command() {
  local command
  [[ $(setting archive_mode) != off ]] || return 0
  command=$(setting archive_command)
  warn "the copy does not archive, and keeps all its WAL until you set archive_command or archive_library. The standby's are in its configuration, as comments."
  # The tool still needs the command, to see which timelines the archive has.
  { assignment include "$copy/postgresql.conf" && assignment archive_command "$command"; } |
    replace_file "$owners_scratch/postgresql.conf"
  flags+=(--config-file "$owners_scratch/postgresql.conf")
}

configure_copy() {
  as_owner rm -f -- "$copy/postmaster.pid" "$copy/current_logfiles"
  if [[ -z $config_file ]]; then
    warn "found no postgresql.conf for $data, so the copy has none. Give it one before you start it."
  else
    write_copys_configuration ||
      quit "$(failed_or_interrupted)" "could not give the copy a configuration of its own, so it was removed."
    location_flags=(--config-file "$copy/postgresql.conf")
    flags+=("${location_flags[@]}")
    [[ $mode == subscribe ]] || withhold_archive_command
  fi
  copy_is_partial=false
}
