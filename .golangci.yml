version: "2"
run:
  build-tags: [long, clients, connect, bench, adoption, kafka, kfake, differential]
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [behaviour, honour, recognise]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A cluster from broker.Start fails the test by itself when a call returns an error.
      - path: _test\.go
        linters: [errcheck]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
