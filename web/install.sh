#!/usr/bin/env bash
# Links web/node_modules to the packages of package-lock.json, installed once under .deps/.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p ../.deps/npm
store=$(cd ../.deps/npm && pwd -P)
packages=$store/$(sha256sum package-lock.json | cut -c 1-16)

exec 9>"$store/lock"
flock 9
if [[ ! -f $packages/installed ]]; then
  mkdir -p "$packages"
  cp package.json package-lock.json .npmrc "$packages"
  (cd "$packages" && npm ci --ignore-scripts --loglevel=error >&2 && touch installed)
fi
if [[ $(readlink node_modules) != "$packages/node_modules" ]]; then
  rm -rf node_modules
  ln -s "$packages/node_modules" node_modules
fi
