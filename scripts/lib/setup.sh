# shellcheck shell=bash
# Set-up that the scripts share: Debian's packages, PostgreSQL installations and the build.
# Source it from the top of the checkout.
# shellcheck disable=SC2120  # the functions' arguments are optional

build=${PGPVAC_BUILD:-build}
jobs=${PGPVAC_JOBS:-$(nproc)}

supported_majors=(9.6 {10..18})

is_supported_major() { [[ " ${supported_majors[*]} " == *" $1 "* ]]; }

step() { printf '\n== %s\n' "$*"; }

fail() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so the equivalents of these must be installed already: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  step "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "sudo is missing. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  # One unreachable source fails the update, but need not keep these packages from installing.
  "${as_root[@]}" apt-get -q update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -q -y --no-install-recommends install "${missing[@]}"
}

# The supported majors that Debian's packages have installed, oldest first.
installed_majors() {
  local major
  for major in "${supported_majors[@]}"; do
    if [[ -x /usr/lib/postgresql/$major/bin/initdb ]]; then echo "$major"; fi
  done
}

# Installs what the build needs, a PostgreSQL server if there is none, and the named packages.
install_dependencies() {
  local server=()
  [[ -n $(installed_majors) ]] || server=(postgresql)
  install_packages g++ cmake ninja-build pkg-config libboost-dev libcli11-dev libfmt-dev \
    libisal-dev liblz4-dev libspdlog-dev libzstd-dev nlohmann-json3-dev "${server[@]}" "$@"
}

install_test_dependencies() {
  install_dependencies catch2 ccache e2fsprogs libpq-dev mount procps python3-jsonschema systemd xfsprogs \
    yq "$@"
}

# Prints the bin folder of a major: Debian's if installed, else conda-forge's, fetched on first use.
postgres_bindir() {
  local major=$1 cache=${PGPVAC_POSTGRES_CACHE:-${TMPDIR:-/tmp}/pgpvac-postgres}
  if [[ -x /usr/lib/postgresql/$major/bin/initdb ]]; then
    echo "/usr/lib/postgresql/$major/bin"
    return
  fi
  umask 022 # under root, the postgres account runs these programs
  mkdir -p "$cache"
  [[ -O $cache ]] || fail "$cache belongs to another user. Set PGPVAC_POSTGRES_CACHE to a folder of yours."
  if [[ ! -x $cache/$major/bin/initdb ]]; then
    command -v micromamba >/dev/null ||
      fail "PostgreSQL $major is missing. Install postgresql-$major, or micromamba to have it fetched."
    micromamba create -q -y -p "$cache/$major" -c conda-forge "postgresql=$major" >&2 ||
      fail "conda-forge did not deliver PostgreSQL $major. Choose other majors with PGPVAC_MAJORS."
  fi
  echo "$cache/$major/bin"
}

# Adds the extensions that are tested to the PostgreSQL of a major and a bin folder: PostGIS and RUM
# to Debian's, and pgvector to conda-forge's, which has all its types from 16 on. Without one, its
# test is skipped.
install_test_extensions() {
  local major=$1 prefix=${2%/bin} postgis=postgresql-$1-postgis-3
  if [[ -d $prefix/conda-meta ]]; then
    if ((${major%.*} >= 16)) && [[ ! -f $prefix/share/extension/vector.control ]]; then
      micromamba install -q -y -p "$prefix" -c conda-forge --freeze-installed 'pgvector>=0.7' ||
        echo "pgvector is not installed for PostgreSQL $major."
    fi
  else
    (install_packages "$postgis" "$postgis-scripts") || echo "PostGIS is not installed for PostgreSQL $major."
    (install_packages "postgresql-$major-rum") || echo "RUM is not installed for PostgreSQL $major."
  fi
}

# Takes options for CMake. A build folder that exists keeps its generator.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B "$build" --log-level=WARNING "$@"
}

# Takes options for `cmake --build`.
compile() {
  cmake --build "$build" --parallel "$jobs" "$@"
}

# Prints compiler flags, one to a line, with which every source of the project can be parsed.
flags_for_any_source() {
  printf '%s\n' -std=c++20 "-I$PWD/"{src,include,tests,tools} '-DPGPVAC_'{TESTDATA,VERSION}'=""'
  pkg-config --cflags libpq spdlog | xargs -n 1
}
