# release/build.sh runs this, and packs its binaries for Python, Java, Node and Docker too.
version: 2
project_name: ksim

builds:
  - main: ./cmd/ksim
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    # The manual, and all that it links to.
    files:
      - LICENSE
      - THIRD_PARTY_LICENSES.txt
      - README.md
      - CONTRIBUTING.md
      - CHANGELOG.md
      - docs/*
      - api/*
      - broker/example_test.go
      - conformance/README.md
      - conformance/bench/README.md
      - conformance/protocol/cases.md
      - conformance/services/README.md
      - conformance/services/cases.go
      - conformance/examples/*.go
      - conformance/examples/streams/*.java
      - recipes/docker/*
      - recipes/github-actions/*
      - recipes/go/*
      - recipes/junit/pom.xml
      - recipes/junit/src/test/java/example/*
      - recipes/node/*.js
      - recipes/node/*.json
      - recipes/python/*.py
      - recipes/spring/pom.xml
      - recipes/spring/src/*/java/example/*
      - recipes/spring/src/main/resources/*
      - scenarios/examples/*
      - scenarios/explore/explore_test.go

# It only builds archives, so a checkout needs no remote.
release:
  disable: true

# release/build.sh writes one list for all the packages.
checksum:
  disable: true
