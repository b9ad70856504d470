#!/bin/sh
# Builds the services into bin. Those that are not in Go need the libraries of ../clients/install.sh: run that first.
set -eu
cd "$(dirname "$0")"

go build -tags clients -o bin/ ./go/...
javac -proc:none -cp '../clients/java/target/lib/*' -d bin/classes java/*.java
ln -sfn ../../clients/node/node_modules node/node_modules
