#!/bin/sh
# Builds the services into bin. Those that are not in Go use the libraries that ../clients/install.sh installs.
set -eu
cd "$(dirname "$0")"

go build -tags clients -o bin/ ./go/...
[ -d ../clients/python/.venv ] || ../clients/install.sh
javac -proc:none -cp '../clients/java/target/lib/*' -d bin/classes java/*.java
ln -sfn ../../clients/node/node_modules node/node_modules
