# --copy-to: a copy of a stopped standby that shares no file with it.

check_place_for_copy() {
  local needed free path
  copy=$(realpath -m -- "$copy")
  [[ $copy/ != "$data"/* ]] || quit $WRONG_USAGE "--copy-to lies inside the data directory."
  [[ ! -e $copy ]] || quit $FAILED "$copy exists. Name a new folder."
  as_owner test -w "${copy%/*}/" || quit $FAILED "the server's account cannot write to ${copy%/*}/."
  if [[ -n $config_file ]]; then
    require_programs postgres
    setting port >/dev/null || quit $FAILED "the server rejects its configuration, $config_file. Correct it first."
  fi
  # As with the lost+found of a tablespace, cp would fail while the standby is stopped.
  while IFS= read -r -d '' path; do
    [[ ! -e $path && ! -L $path ]] ||
      quit $FAILED "the server's account cannot read $path, so it could not be copied. Give it to that account, or remove it."
  done < <(as_owner find -L "$data" -maxdepth 3 ! -readable -print0 -prune 2>/dev/null)
  # Files may vanish under du while the server runs, and it then fails, but still gives a sum.
  needed=$(as_owner du --summarize --dereference --block-size=1M -- "$data" 2>/dev/null | cut -f 1)
  free=$(df --output=avail --block-size=1M -- "${copy%/*}/" | tail -n 1)
  ((${needed:-0} <= ${free:-0})) ||
    warn "the standby has $needed MB, but only ${free// /} MB are free for the copy. That suffices only if the two can share blocks."
}

copy_is_partial=false

begin_copy() {
  as_owner mkdir -m 700 -- "$copy" || quit $FAILED "cannot make $copy."
  copy_is_partial=true
  # With this file, --unsubscribe accepts even a copy that was cut off.
  as_owner cp -p -- "$data/PG_VERSION" "$copy/" || quit $FAILED "cannot write to $copy."
}

remove_partial_copy() {
  ! $copy_is_partial || as_owner rm -rf -- "${copy:?}"
  copy_is_partial=false
}

# Every link is followed, so that the copy shares no file with the standby.
copy_standby() {
  local link folder
  say "copying to $copy"
  interruptibly env -C / "${owner[@]}" cp -a --dereference --reflink=auto -- "$data/." "$copy" || return
  for link in "$data"/pg_tblspc/*; do
    [[ -L $link ]] || continue
    folder=tablespace_${link##*/} link=pg_tblspc/${link##*/}
    # The standby of an earlier copy has its tablespace there already, so that was copied twice.
    [[ ! $data/$folder -ef $data/$link ]] || as_owner rm -rf -- "${copy:?}/$folder" || return
    as_owner mv -T -- "$copy/$link" "$copy/$folder" && as_owner ln -s -- "$copy/$folder" "$copy/$link" || return
  done
}

# Prints the command that starts the server of the copy.
copy_start_command() {
  local as_user=()
  ((EUID != 0)) || as_user=(runuser -u "$(stat -c %U "$copy")" --)
  as_command "${as_user[@]}" "$bindir/pg_ctl" start -D "$copy" -l "$copy/server.log"
}

tell_how_to_start_copy() {
  if [[ -z $config_file ]] || is_standby "$copy"; then return 0; fi
  [[ -n $port ]] || say "the copy has the standby's port, $(setting port), so stop the standby before you start it."
  [[ -z $(setting synchronous_standby_names) ]] ||
    warn "the copy has the standby's synchronous_standby_names, so its commits wait until such standbys follow it, or you empty that setting."
  say "start the copy with: $(copy_start_command)"
}
