#!/bin/sh
# Builds the services into bin.
set -eu
cd "$(dirname "$0")"

go build -tags clients -o bin/ ./go/...
