#!/usr/bin/env bash
# Builds in build-SANITIZER and runs the tests there. Run by ./dev sanitize.
set -euo pipefail
cd "$(dirname "$0")/.."

sanitizer=${1:-}
if [[ $sanitizer != address && $sanitizer != thread ]]; then
  echo "usage: ./dev sanitize address|thread [ARG...]    ARGs go to pytest" >&2
  exit 2
fi
shift
export WARPGLASS_BUILD=$PWD/build-$sanitizer
if [[ ! -f $WARPGLASS_BUILD/build.ninja ]]; then
  cmake -S . -B "$WARPGLASS_BUILD" -G Ninja --toolchain cmake/toolchain.cmake \
    -DCMAKE_PROJECT_INCLUDE="$PWD/cmake/sanitizers.cmake" -DWARPGLASS_SANITIZER="$sanitizer" >&2
fi
cmake --build "$WARPGLASS_BUILD" --parallel "${WARPGLASS_JOBS:-$(nproc)}" >&2

# Many tests expect a process to fail, so findings go to files, and any file fails the run.
findings=$WARPGLASS_BUILD/findings
rm -rf "$findings"
mkdir -m 777 "$findings"
# Tests send these signals, and compare a program's handlers with those that it has alone.
options=("log_path=$findings/log" handle_segv=0 handle_sigbus=0 handle_sigfpe=0)
if [[ $sanitizer == address ]]; then
  options+=(detect_leaks=0 verify_asan_link_order=0 print_stacktrace=1)
  # Tests start many short processes. To see where memory was freed, rerun one without these.
  options+=(quarantine_size_mb=16 malloc_context_size=0)
else
  options+=("suppressions=$PWD/tests/faults/sanitizers/thread_suppressions.txt" die_after_fork=0)
  # DuckDB's threads reach memcpy through the C++ library, where no suppression can tell them from ours.
  options+=(ignore_interceptors_accesses=1)
  # At a fork, DuckDB's allocator holds more locks than that detector has room for.
  options+=(detect_deadlocks=0)
fi
printf '%s\n' "${options[@]}" >"$WARPGLASS_BUILD/options"
export {A,UB,T}SAN_OPTIONS=include=$WARPGLASS_BUILD/options
status=0
pytest "$@" || status=$?
if compgen -G "$findings/*" >/dev/null; then
  grep -h -E '^SUMMARY|runtime error' "$findings"/* | sort | uniq -c >&2
  echo "The sanitizer's reports are in $findings." >&2
  status=1
fi
exit $status
