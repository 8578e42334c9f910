# Exit codes, and what the script says on standard error and in its log file.

readonly FAILED=1 WRONG_USAGE=2 INCOMPLETE=3 STOPPED_EARLY=4 SERVER_DOWN=5

logging=false # whether descriptor 7 is the log file

# A filter for the passwords of connection strings, in keyword form, quoted for SQL, or in a URI.
hide_passwords() {
  LC_ALL=C sed -E -e "s/(password *= *)'.*'/\1********/I" \
    -e 's/(password *= *)([^ \\]|\\.)+/\1********/Ig' -e 's|(://[^:/@ ]*:)[^ ]*@|\1********@|g'
}

say() {
  local line
  printf -v line '%(%F %T)T %s: %s' -1 "${0##*/}" "$*"
  [[ ${line,,} != *@(password|://)* ]] || line=$(hide_passwords <<<"$line")
  ! $logging || printf '%s\n' "$line" >&7
  printf '%s\n' "$line" >&2
}

warn() { say "warning: $*"; }

# Says each line of standard input, indented.
relay() {
  local line
  while IFS= read -r line || [[ -n $line ]]; do say "  $line"; done
}

# quit CODE MESSAGE
quit() {
  say "$2"
  exit "$1"
}

# Prints its arguments as a command that can be pasted into a shell.
as_command() {
  local text
  printf -v text '%q ' "$@"
  printf '%s' "${text% }"
}

# The server's account may write to folders such as /var/log/postgresql, so a link there must not
# decide which file root appends to.
open_log_file() {
  [[ -n $log_file ]] || return 0
  [[ ! -L $log_file ]] || quit $FAILED "--log-file $log_file is a link. Name the file itself."
  local path is_new=true
  path=$(realpath -m -- "$log_file")
  if [[ $path == "$data"/* || $path == *.conf ]]; then
    quit $FAILED "--log-file $log_file would be one of the cluster's files. Choose one outside it."
  fi
  [[ ! -e $path ]] || is_new=false
  if ! (umask 027 && : >>"$path") || ! exec 7>>"$path"; then
    quit $FAILED "cannot write to $log_file. Give --log-file a file in a folder that exists."
  fi
  if $is_new && ((EUID == 0)); then chown --no-dereference --reference="$data" -- "$path"; fi
  logging=true
}
