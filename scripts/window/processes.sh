# Running other programs: as which user, and what a signal does to them.
#
# Descriptor 9 is the lock on the data directory, and 7 the log file. A program that may leave a
# server behind is given neither.

owner=() # words for `env` that turn root into the data directory's owner
as_owner() { env -C / "${owner[@]}" "$@"; }

# The owner's home has the password file that the server's own connections use.
act_as_owner_of() {
  ((EUID == 0)) || return 0
  local user home
  user=$(stat -c %u "$1")
  home=$(getent passwd "$user" | cut -d: -f6)
  owner=("HOME=${home:-/}" setpriv "--reuid=$user" "--regid=$(stat -c %g "$1")" --init-groups)
}

# Root writes only to the first of these, and the owner only to the second.
scratch='' owners_scratch=''

make_scratch_folder() {
  scratch=$(mktemp -d --tmpdir pgpvac-window.XXXXXX) ||
    quit $FAILED "cannot make a temporary folder. Set TMPDIR to a folder that can be written to."
  scratch=$(realpath -- "$scratch") owners_scratch=$scratch/owner
  chmod 711 "$scratch"
  mkdir -m 700 "$owners_scratch"
  ((EUID != 0)) || chown --reference="$data" "$owners_scratch"
}

interrupted=false worker='' stop_signal=TERM

on_signal() {
  interrupted=true
  [[ -z $worker ]] || kill "-$stop_signal" "$worker" 2>/dev/null
}

catch_signals() {
  trap on_signal HUP INT QUIT TERM
  trap : PIPE
}

# Prints the exit code for a step that did not succeed.
failed_or_interrupted() { if $interrupted; then echo $STOPPED_EARLY; else echo $FAILED; fi; }

# Runs a command that our signals should stop, and waits for its end.
interruptibly() {
  local code
  ! $interrupted || return $STOPPED_EARLY
  "$@" <"${input:-/dev/null}" 7>&- 9>&- &
  worker=$!
  ! $interrupted || on_signal
  # A signal ends `wait` early, but the shell remembers the exit code.
  while kill -0 "$worker" 2>/dev/null; do wait "$worker"; done
  wait "$worker"
  code=$? worker=''
  if ((code > 128)) && $interrupted; then return $STOPPED_EARLY; fi
  return "$code"
}
