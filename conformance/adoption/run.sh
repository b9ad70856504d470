#!/usr/bin/env bash
# Checks what a new user meets: the manual, the recipes, and the packages of a release for this machine.
# It needs Go, git, curl, Python, Java with Maven, Node and micromamba. Arguments name some of its parts.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools="${XDG_CACHE_HOME:-$HOME/.cache}/ksim-ci/adoption"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
release=$scratch/release
export PATH="$scratch/bin:$PATH:$tools/bin"

# Builds the release, unless another part has.
await_release() (
  flock 9
  [ -e "$release/checksums.txt" ] || MAVEN_OPTS=-XX:TieredStopAtLevel=1 release/build.sh --here 1.2.3 "$release"
) 9>"$scratch/release.lock"

manual() {
  go -C conformance test -vet=off -count=1 -tags adoption -parallel 8 ./manual ./adoption
  actionlint recipes/github-actions/kafka-tests.yml
}

wheel() {
  python3 -m venv "$scratch/venv"
  PATH="$scratch/venv/bin:$PATH"
  export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
  pip install --no-compile -r python/requirements-dev.txt
  ruff check --no-cache --config python/pyproject.toml python recipes/python
  ruff format --no-cache --config python/pyproject.toml --diff python recipes/python
  (cd python && mypy --cache-dir "$scratch/mypy")
  await_release
  # From here on there is no Go.
  PATH="$scratch/venv/bin"
  pip install "$release"/*.whl
  pytest -q -p no:cacheprovider -n 2 -c python/pyproject.toml python/tests recipes/python
}

go_recipe() {
  go test -vet=off -count=1 -tags adoption ./recipes/go
}

jar() {
  await_release # two Mavens must not download into one repository at once
  export JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  mvn --batch-mode --quiet --file conformance/adoption --activate-profiles lint package
}

tarball() {
  await_release
  node/test.sh "$release"/ksim-*.tgz
}

# It makes network namespaces, which takes root.
image() {
  type -P ip >/dev/null || { apt-get update -qq && apt-get install --yes -qq iproute2; }
  go -C image mod tidy -diff
  await_release
  release/test.sh "$release" image
}

installs() {
  goreleaser check
  await_release
  release/test.sh "$release" archive wheel jar tarball
}

if ! type -P actionlint docker-compose goreleaser >/dev/null; then
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge actionlint docker-compose goreleaser
fi
CGO_ENABLED=0 go build -o "$scratch/bin/ksim" ./cmd/ksim

# The parts run side by side, as several of them wait through a real failover.
[ $# -gt 0 ] || set -- manual wheel go_recipe jar tarball installs image
declare -A running
for part; do
  "$part" >"$scratch/$part.log" 2>&1 &
  running[$part]=$!
done
status=0
for part; do
  if wait "${running[$part]}"; then
    echo "ok    $part (by ${SECONDS}s)"
  else
    cat "$scratch/$part.log"
    echo "FAIL  $part"
    status=1
  fi
done
exit $status
