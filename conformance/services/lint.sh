#!/bin/sh
# Lints and type-checks the services that are not in Go. Run install.sh first.
set -eu
cd "$(dirname "$0")"
PATH="$PWD/../clients/python/.venv/bin:$PWD/../clients/node/node_modules/.bin:$PATH"

javac -proc:none -Xlint:all -Werror -cp '../clients/java/target/lib/*' -d bin/lint java/*.java
oxlint --deny-warnings -W suspicious node/*.mjs
tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --module nodenext --typeRoots node/node_modules/@types --types node node/*.mjs
ruff check --quiet --config ../clients/python/pyproject.toml python
ruff format --quiet --diff --config ../clients/python/pyproject.toml python
mypy --strict python
