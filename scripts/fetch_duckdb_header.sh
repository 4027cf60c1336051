#!/usr/bin/env bash
# usage: fetch_duckdb_header.sh FOLDER
# conda-forge's libduckdb has no header, and DuckDB's own npm package of that version has it.
set -euo pipefail
version=$(sed -n 's/.*libduckdb=//p' "$(dirname "$0")/../environment.yml")
mkdir -p "$1"
cd "$1"
archive=$(npm pack --loglevel=error "duckdb@$version")
tar -xzf "$archive" --strip-components=5 package/src/duckdb/src/include/duckdb.h
rm "$archive"
