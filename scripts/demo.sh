#!/usr/bin/env bash
# What `./dev demo` runs once everything is built.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
warpglass=$root/build/bin/warpglass
report=$root/build/demo.warpglass

if (($# > 0)); then
  exec "$warpglass" diagnose "$@"
elif [[ -e /dev/nvidiactl ]]; then
  exec "$warpglass" diagnose -o "$report" -f true "$root/build/examples/pipelines" pageable
fi
echo "There is no NVIDIA GPU here, so this is a recording of examples/pipelines.cu made on an H100." >&2
xz --decompress --stdout "$root/examples/recordings/demo.warpglass.xz" >"$report"
exec "$warpglass" analyze "$report"
