#!/usr/bin/env bash
# Prints the licences of all that the released binaries link, on any platform. After a change of dependencies:
#   release/licenses.sh >THIRD_PARTY_LICENSES.txt
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C CGO_ENABLED=0

# Prints the module, its folder and the package's folder, for each linked package of another project.
packages() {
  local format='{{if and .Module (not .Module.Main)}}{{printf "%s\t%s\t%s" .Module.Path .Module.Dir .Dir}}{{end}}'
  for os in linux darwin windows; do GOOS=$os go list -deps -f "$format" ./cmd/ksim; done
  GOOS=linux go -C image list -deps -f "$format" ./tools
  printf 'go\t%s\t%s\n' "$(go env GOROOT)" "$(go env GOROOT)"
}

# Prints the name and path of each licence from a package's folder up to its module's, as a part can have its own.
licences() {
  local module root folder file found
  shopt -s nullglob nocaseglob
  while IFS=$'\t' read -r module root folder; do
    found=
    while [[ $folder == "$root"* ]]; do
      for file in "$folder"/{licen[cs]e,copying,notice,patents}*; do
        [[ $file != *.go ]] || continue
        printf '%s\t%s\n' "$module${file#"$root"}" "$file"
        found=yes
      done
      folder=${folder%/*}
    done
    [ -n "$found" ] || { echo "$module has no licence" >&2 && return 1; }
  done
}

list=$(packages | sort -u | licences | sort -u -t $'\t' -k 1,1)
cat <<'END'
ksim's binaries link Go's standard library and the modules below, unchanged. Some are linked only on one platform, or
only into the container image's tools. `go version -m BINARY` lists the modules and versions in a binary, and
`go mod download MODULE@VERSION` gets the source of each.
END
while IFS=$'\t' read -r name file; do
  printf '\n======== %s\n\n' "$name"
  tr -d '\r' <"$file"
done <<<"$list"
