#!/bin/sh
# Lints and type-checks the client programs. Run install.sh first.
set -eu
cd "$(dirname "$0")"

(cd java && javac -proc:none -Xlint:all -Werror -cp 'target/lib/*' -d target/lint ./*.java ../../examples/streams/*.java)
(cd node && npm run --silent lint)
(cd python && .venv/bin/ruff check --quiet && .venv/bin/ruff format --quiet --diff && .venv/bin/mypy --strict client.py serializers.py)
(cd librdkafka && CGO_ENABLED=1 go vet .)
