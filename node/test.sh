#!/usr/bin/env bash
# Lints and type-checks the package, and tests a tarball of it and the recipe, outside the checkout.
# Usage: node/test.sh TARBALL
set -euo pipefail
tarball=$(realpath "${1:?name the tarball that npm pack made}")
cd "$(dirname "$0")"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R package.json package-lock.json tsconfig.json pack.js src test "$scratch"
cp -R ../recipes/node "$scratch/test/recipe"
cd "$scratch"
export npm_config_audit=false npm_config_fund=false npm_config_ignore_scripts=true NO_COLOR=1
PATH="$scratch/node_modules/.bin:$PATH"

npm ci
oxlint --deny-warnings -W suspicious --ignore-pattern node_modules pack.js src test
npm --prefix test install --no-save "$tarball"
npm --prefix test/recipe install
tsc

cd test
node --test --test-timeout=600000 ./*.node.?js recipe/*.test.js
NODE_OPTIONS=--experimental-vm-modules jest --runInBand --no-cache --cacheDirectory "$scratch/cache" --transform '{}'
# A worker thread is the harder place to start a process from.
vitest run --pool=threads --test-timeout=120000 vitest.test.mjs
