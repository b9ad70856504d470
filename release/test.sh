#!/usr/bin/env bash
# Installs each package of a release for this Linux machine, outside the checkout and without Go, and runs a failover.
# Each must carry the licences of the modules that its binary links, and no dead link.
#
# Usage: release/test.sh FOLDER [archive|wheel|jar|tarball|image]...
set -euo pipefail
shopt -s failglob
release=$(realpath "${1:?name the folder that release/build.sh wrote}")
shift
checkout=$(realpath "$(dirname "$0")/..")
arch=$(go env GOARCH)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/path"
for tool in sh node npm java; do ln -s "$(type -P "$tool")" "$scratch/path"; done
without_go() { PATH=$scratch/path "$@"; }

fail() {
  echo "$*" >&2
  exit 1
}

# Broker 1 leads at first, so the second record needs the election.
export TOPIC="orders replicas=1,2,3" FAILOVER="produce orders value=a
kill 1
settle
produce orders value=b
expect partition orders/0 leader=2 values=a,b
expect audit acknowledged=2 lost=0"

# Checks what a package has installed: inspect FOLDER-OF-LICENCES BINARY...
inspect() {
  local folder=$1 modules module
  shift
  cmp "$folder/LICENSE" "$checkout/LICENSE"
  modules=$(go version -m "$@" | awk '$1 == "dep" { print $2 }')
  [ -n "$modules" ] || fail "$* lists no modules"
  for module in go $modules; do
    grep -qiF "======== $module/licen" "$folder/THIRD_PARTY_LICENSES.txt" || fail "the licence of $module is missing"
  done
  cmp "$1" "$scratch/archive/ksim"
}

check_links() {
  local page target
  while IFS=: read -r page target; do
    [ -e "$(dirname "$page")/${target:2:-1}" ] || fail "$page links to ${target:2:-1}, which is missing"
  done < <(grep -roE --include='*.md' '\]\([^):# ]+[)#]' "$1")
}

archive() {
  inspect . ksim
  check_links .
  printf 'topic %s\n%s\n' "$TOPIC" "$FAILOVER" >failover.ksim
  without_go ./ksim exec --script failover.ksim --fail-on lost --html run.html -- ./ksim ctl status >/dev/null
  grep -q 'kill 1' run.html
  [[ $(./ksim version) == "ksim $version "* ]] || fail "the binary's version is not $version"
}

wheel() {
  python3 -m venv --without-pip venv
  without_go "$(python3 -c 'import sys; print(sys.executable)')" -m pip --python venv/bin/python \
    install --quiet --no-index --no-deps --find-links "$release" "ksim==$version"
  inspect venv/lib/*/site-packages/ksim venv/bin/ksim
  check_links venv
  without_go venv/bin/python -c '
import os, ksim
with ksim.Cluster(topics=[os.environ["TOPIC"]]) as cluster:
    cluster.run(os.environ["FAILOVER"])'
}

jar() {
  python3 -m zipfile --extract "$release/ksim-junit-$version.jar" unpacked
  inspect unpacked/ksim/bin "unpacked/ksim/bin/linux-$arch/ksim"
  check_links unpacked
  cat >Failover.java <<'END'
class Failover {
  public static void main(String[] arguments) {
    try (var cluster = ksim.junit.Ksim.builder().topics(System.getenv("TOPIC")).start()) {
      cluster.run(System.getenv("FAILOVER"));
    }
  }
}
END
  without_go java -XX:TieredStopAtLevel=1 -Djava.io.tmpdir="$PWD" \
    --class-path "$release/ksim-junit-$version.jar" Failover.java
}

tarball() {
  without_go npm install --silent --offline --no-audit --ignore-scripts --prefix . "$release/ksim-$version.tgz"
  inspect node_modules/ksim "node_modules/ksim/bin/linux-$arch/ksim"
  check_links node_modules
  without_go node --input-type=module -e '
import { start } from "ksim";
const cluster = await start({ topics: [process.env.TOPIC] });
await cluster.run(process.env.FAILOVER);
await cluster.stop();'
}

# The image's own test plays the engine, which takes root. Go is outside its containers.
image() {
  local file=$release/ksim-image_${version}_linux_$arch.tar
  tar -xf "$file"
  tar -xf "$(python3 -c 'import json; print(json.load(open("manifest.json"))[0]["Layers"][0])')" usr
  inspect usr/share/licenses/ksim usr/local/bin/ksim usr/libexec/ksim-tools
  [ "$EUID" = 0 ] || fail "running the image takes root"
  go -C "$checkout/image" test -vet=off -count=1 -timeout 20m . -archive "$file"
}

cd "$release"
shasum --check --quiet checksums.txt
version=$(sed -n 's/.* ksim-\(.*\)\.tgz$/\1/p' checksums.txt)
mkdir "$scratch/archive"
tar -xzf "ksim_${version}_linux_$arch.tar.gz" -C "$scratch/archive"

[ $# -gt 0 ] || set -- archive wheel jar tarball image
for package; do
  mkdir -p "$scratch/$package"
  cd "$scratch/$package"
  "$package"
  echo "ok    $package"
done
