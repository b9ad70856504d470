package ksim_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// conformance/manual runs the rest of the README, which takes more than Go.
func TestCIRunsTheReadmesTestCommand(t *testing.T) {
	shown := regexp.MustCompile("```sh ci\n(go test .*)\n").FindStringSubmatch(read(t, "README.md"))
	if shown == nil || !strings.Contains(read(t, ".ci/run"), shown[1]) {
		t.Errorf(".ci/run does not hold what the README shows: %q", shown)
	}
}
