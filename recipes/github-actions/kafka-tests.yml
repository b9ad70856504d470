# Copy this to .github/workflows/, and set the variable KSIM_REPOSITORY to OWNER/NAME of your copy of ksim.
# If that copy is private, set the secret KSIM_TOKEN to a token that can read its contents.
name: Kafka tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.KSIM_REPOSITORY }}
          token: ${{ secrets.KSIM_TOKEN || github.token }}
          persist-credentials: false # or your tests could read the token
          path: .ksim
      - uses: actions/setup-go@v5
        with:
          go-version-file: .ksim/go.mod
          cache-dependency-path: .ksim/go.sum
      - run: go -C .ksim install ./cmd/ksim
      # run-tests finds the cluster in KAFKA_BOOTSTRAP_SERVERS and KSIM_CONTROL.
      - run: ksim exec --topic orders --fail-on lost,duplicated --html timeline.html -- ./run-tests
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: ksim-timeline
          path: timeline.html
