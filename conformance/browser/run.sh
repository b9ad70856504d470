#!/usr/bin/env bash
# Lints and type-checks the timeline page, and tests it in Debian's Chromium and Firefox. It needs Go and Node,
# and installs the rest. With the argument "screenshot", it makes docs/timeline.png instead.
set -euo pipefail
cd "$(dirname "$0")"

packages=(chromium firefox-esr fonts-dejavu-core python3-prometheus-client)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
fi
npm ci --no-audit --no-fund --silent

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export KSIM="$work/ksim" BILLING="$work/billing"
go build -C ../.. -o "$KSIM" ./cmd/ksim
go build -C ../.. -o "$BILLING" ./internal/service/testdata/billing/serve

if [ "${1:-}" = screenshot ]; then
  node screenshot.js ../../docs/timeline.png
else
  npm run --silent lint
  node --test --test-reporter=spec ./*.test.js
fi
