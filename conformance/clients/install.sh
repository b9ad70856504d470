#!/bin/sh
# Installs and builds the clients that `go test -tags clients` runs, each inside its own folder.
set -eu
cd "$(dirname "$0")"

(
	cd java
	rm -rf target
	mvn --batch-mode --quiet dependency:copy-dependencies -DoutputDirectory=target/lib
	javac -proc:none -cp 'target/lib/*' -d target/classes ./*.java ../../examples/streams/*.java
)
(cd node && npm ci --no-audit --no-fund --ignore-scripts)
(cd python && python3 -m venv .venv && .venv/bin/pip install --quiet --no-compile --disable-pip-version-check -r requirements.txt)
(cd librdkafka && CGO_ENABLED=1 go build .)
