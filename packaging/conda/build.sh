#!/usr/bin/env bash
set -euo pipefail

# The project's own flags are the tested ones. Fortified headers would also clash with the
# functions of libc that the shims define.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS

scripts/fetch_duckdb_header.sh "$PWD/.deps/include"
cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF -DWARPGLASS_BUNDLE=OFF \
  "-DCMAKE_PREFIX_PATH=$PREFIX;$PWD/.deps" "-DCMAKE_BUILD_RPATH=$PREFIX/lib"
cmake --build build --parallel "$CPU_COUNT"
cmake --install build --prefix "$PREFIX"
