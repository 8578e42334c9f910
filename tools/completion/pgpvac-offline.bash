# shellcheck shell=bash
# Completion of pgpvac-offline for bash.

_pgpvac_offline_clusters() {
  local root=${PG_CLUSTER_CONF_ROOT:-/etc/postgresql} file
  for file in "$root"/*/*/postgresql.conf; do
    [[ -e $file ]] && file=${file#"$root"/} && echo "${file%/*}"
  done
}

_pgpvac_offline() {
  local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} source=(-d)
  # Bash splits --flag=value into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $flag == = ]]; then
    flag=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  COMPREPLY=()
  case $flag in
    -D | --pgdata | --pg-bindir | --salvage | --export) ;;
    --config-file | --undo-file | --undo | --file | --toast-file | --log-file | --report-file)
      source=(-f)
      ;;
    --cluster) source=(-W "$(_pgpvac_offline_clusters)") ;;
    --order) source=(-W 'age benefit') ;;
    --index-cleanup) source=(-W 'auto on off') ;;
    --wal-compression) source=(-W 'auto off pglz lz4 zstd') ;;
    --rel | -t | --table | -d | --dbname | -n | --schema | -N | --exclude-schema | \
      --min-xid-age | --min-mxid-age | -j | --jobs | --parallel | --memory | --chunk-blocks | \
      -T | --exclude-table | --exclude-database | --eager-freeze-failure-rate | \
      --cost-delay | --cost-limit | --time-limit | --min-bloat | --columns) return ;;
    *)
      [[ $word != -* ]] || source=(-W '
        --pgdata --rel --table --dbname --schema --exclude-schema --min-xid-age --min-mxid-age
        --jobs --freeze --disable-page-skipping --index-cleanup --no-truncate --no-process-toast
        --no-process-main --memory --chunk-blocks --eager-freeze-failure-rate --cost-delay
        --cost-limit --time-limit --dry-run --full --min-bloat --only-indexes --low-space
        --no-wal --wal-compression --force --no-sync --recover --promote --pg-bindir --config-file
        --follow-links --check --repair --discard-damaged --undo-file --undo --salvage
        --recover-only --remove-orphans --export --deep --columns --file --toast-file
        --exclude-table --exclude-database --cluster --order --estimate --heapallindexed
        --all --no-index-cleanup --force-index-cleanup --parallel --skip-locked
        --log-file --report-file --json --progress --verbose --quiet --version --help')
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen "${source[@]}" -- "$word")
}

complete -o filenames -F _pgpvac_offline pgpvac-offline
