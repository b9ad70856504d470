#!/usr/bin/env bash
# Builds the archives, wheels, jar, npm tarball and images of a release. Each platform's binary is compiled once.
# It needs Go, git, GoReleaser, Python with pip, Java with Maven, and Node with npm.
#
# Usage: release/build.sh [--here] VERSION [FOLDER]
#   --here  only this machine's platform, and without -trimpath, so that Go's build cache serves
#   FOLDER  dist/VERSION by default
set -euo pipefail

here=
[ "${1:-}" != --here ] || { here=yes && shift; }
version=${1:-}
# It is the one form on which Python, Maven and npm agree.
if ! [[ $version =~ ^(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}$ ]] || [ $# -gt 2 ]; then
  echo "usage: release/build.sh [--here] VERSION [FOLDER], with a VERSION such as 1.2.3" >&2
  exit 2
fi
for tool in go git goreleaser python3 mvn npm shasum; do
  type -P "$tool" >/dev/null || { echo "a release needs $tool on the PATH" >&2 && exit 1; }
done
checkout=$(cd "$(dirname "$0")/.." && pwd)
destination=${2:-$checkout/dist/$version}
mkdir -p "$destination"
destination=$(cd "$destination" && pwd)
cd "$checkout"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
out=$scratch/out
export KSIM_BINARIES=$scratch/binaries
mkdir "$out" "$KSIM_BINARIES"

licences() {
  release/licenses.sh >"$scratch/licences"
  if ! cmp -s "$scratch/licences" THIRD_PARTY_LICENSES.txt; then
    echo "the linked modules have changed; run: release/licenses.sh >THIRD_PARTY_LICENSES.txt" >&2
    exit 1
  fi
  cp LICENSE THIRD_PARTY_LICENSES.txt "$KSIM_BINARIES"
}

# GoReleaser compiles the binaries, which the other packages take from KSIM_BINARIES/OS-ARCH.
archives() {
  local edit='' built os arch
  [ -z "$here" ] || edit="s/targets: .*/targets: [$(go env GOOS)_$(go env GOARCH)]/; /-trimpath/d"
  {
    sed "$edit" .goreleaser.yaml
    printf 'dist: "%s"\nsnapshot: {version_template: "%s"}\n' "$scratch/goreleaser" "$version"
  } >"$scratch/goreleaser.yaml"
  goreleaser release --snapshot --timeout 3h --config "$scratch/goreleaser.yaml"
  for built in "$scratch"/goreleaser/ksim_*/; do
    IFS=_ read -r _ os arch _ <<<"$(basename "$built")"
    mv "$built" "$KSIM_BINARIES/$os-$arch"
    platforms+=("$os-$arch")
  done
  mv "$scratch"/goreleaser/ksim_* "$out"
}

wheels() {
  for platform in "${platforms[@]}"; do
    GOOS=${platform%-*} GOARCH=${platform#*-} SETUPTOOLS_SCM_PRETEND_VERSION=$version PYTHONDONTWRITEBYTECODE=1 \
      python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$out" ./python
  done
}

# Maven and npm write beside their sources, so they get a copy.
copy_sources() {
  mkdir "$scratch/sources"
  git ls-files -z --cached --others --exclude-standard LICENSE THIRD_PARTY_LICENSES.txt java node |
    tar --null -T - -cf - | tar -xf - -C "$scratch/sources"
}

jar() {
  mvn --batch-mode --quiet --file "$scratch/sources/java" package \
    -Dmaven.test.skip -Dksim.binaries="$KSIM_BINARIES" -Drevision="$version"
  mv "$scratch/sources/java/target/ksim-junit-$version.jar" "$out"
}

tarball() (
  cd "$scratch/sources/node"
  npm pkg set version="$version"
  npm pack --loglevel=warn --ignore-scripts=false --pack-destination "$out"
)

images() {
  local trimpath=true
  [ -z "$here" ] || trimpath=false
  for platform in "${platforms[@]}"; do
    [[ $platform == linux-* ]] || continue
    go -C image run . -ksim "$KSIM_BINARIES/$platform/ksim" -arch "${platform#*-}" -trimpath="$trimpath" \
      -o "$out/ksim-image_${version}_${platform/-/_}.tar"
  done
}

platforms=()
for part in licences archives wheels copy_sources jar tarball images; do
  echo "== $part (at ${SECONDS}s)"
  "$part"
done
cd "$out"
shasum -a 256 -- * >"$scratch/checksums.txt"
mv -- * "$scratch/checksums.txt" "$destination"
ls -l "$destination"
