# Installs the toolchain of environment.yml into .deps/ and puts it on PATH. Sourced by ./dev.

MICROMAMBA_URL=https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64

create_environment() {
  local installer
  installer=$(command -v micromamba || command -v mamba || command -v conda || true)
  if [[ -z $installer ]]; then
    installer=$deps/micromamba
    curl --fail --location --silent --show-error --output "$installer" "$MICROMAMBA_URL"
    chmod +x "$installer"
  fi
  rm -rf "$deps/env"
  "$installer" env create --yes --quiet --prefix "$deps/env" --file "$root/environment.yml"
}

# conda-forge's libduckdb has no header, and DuckDB's own npm package of that version has it.
fetch_duckdb_header() {
  local version archive
  version=$(sed -n 's/.*libduckdb=//p' "$root/environment.yml")
  archive=$(cd "$deps" && npm pack --silent "duckdb@$version")
  mkdir -p "$deps/include"
  tar -xzf "$deps/$archive" -C "$deps/include" --strip-components=5 \
    package/src/duckdb/src/include/duckdb.h
  rm "$deps/$archive"
}

set_up() {
  # .deps may be a link, so that several work trees share one toolchain.
  mkdir -p "$root/.deps"
  deps=$(cd "$root/.deps" && pwd -P)
  export PATH=$deps/env/bin:$PATH
  export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  if [[ ! -L $root/.deps ]] && ! cmp --silent "$root/environment.yml" "$deps/environment.yml"; then
    echo "Installing the toolchain into .deps/ ..." >&2
    create_environment >&2
    fetch_duckdb_header
    cp "$root/environment.yml" "$deps/environment.yml"
  fi
}
