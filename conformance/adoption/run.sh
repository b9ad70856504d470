#!/usr/bin/env bash
# Checks what a new user meets: the manual, the wheel, the recipes, a release archive and the image.
# It needs Go, git, curl, Python, Java with Maven, Node and micromamba. Arguments name some of its parts.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools="${XDG_CACHE_HOME:-$HOME/.cache}/ksim-ci/adoption"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$scratch/bin:$PATH:$tools/bin"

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
  pip wheel --no-build-isolation --no-deps --wheel-dir "$scratch/wheel" ./python
  # From here on there is no Go.
  PATH="$scratch/venv/bin"
  pip install "$scratch"/wheel/*.whl
  pytest -q -p no:cacheprovider -n 2 -c python/pyproject.toml python/tests recipes/python
}

go_recipe() {
  go test -vet=off -count=1 -tags adoption ./recipes/go
}

jar() {
  export JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  mvn --batch-mode --quiet --file conformance/adoption --activate-profiles lint package
}

node_recipe() {
  npm --prefix recipes/node ci --no-audit --no-fund --ignore-scripts
  npm --prefix recipes/node run --silent lint
  npm --prefix recipes/node test
}

# It makes network namespaces, which takes root.
image() {
  type -P ip >/dev/null || { apt-get update -qq && apt-get install --yes -qq iproute2; }
  go -C image mod tidy -diff
  go -C image test -vet=off -count=1 -timeout 20m .
}

# Other platforms, and -trimpath, would each compile everything again.
archive() {
  local os arch
  os=$(go env GOOS) arch=$(go env GOARCH)
  sed -e "s/targets: .*/targets: [${os}_$arch]/" -e '/-trimpath/d' -e "\$a dist: $scratch/dist" .goreleaser.yaml >"$scratch/release.yaml"
  goreleaser check
  goreleaser release --snapshot --config "$scratch/release.yaml"
  cd "$scratch/dist"
  tar -xzf ksim_*_"${os}_$arch".tar.gz
  ./ksim version | grep SNAPSHOT
  ./ksim exec --topic orders --fail-on lost -- sh -c './ksim ctl produce orders && ./ksim ctl kill leader:orders/0'
  ./ksim run --example acks-1 --html lost.html
  test -s lost.html -a -s LICENSE -a -s docs/start.md
}

if ! type -P actionlint docker-compose goreleaser >/dev/null; then
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge actionlint docker-compose goreleaser
fi
CGO_ENABLED=0 go build -o "$scratch/bin/ksim" ./cmd/ksim

# The parts run side by side, as several of them wait through a real failover.
[ $# -gt 0 ] || set -- manual wheel go_recipe jar node_recipe archive image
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
