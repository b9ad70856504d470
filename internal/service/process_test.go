//go:build unix

package service_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
)

func mustPass(t *testing.T, text string) script.Result {
	t.Helper()
	result := run(t, service.Options{}, text)
	if result.Verdict != script.Passed {
		t.Fatal(result.Explanation())
	}
	return result
}

func TestACommandIsRestartedInAFolderThatEndsWithTheScript(t *testing.T) {
	t.Parallel()
	result := mustPass(t, `service effects="uniq $KSIM_DIR/starts" reset="echo $KSIM_DIR >$KSIM_DIR/starts" `+
		`TONE=loud sh -c "echo instance $KSIM_INSTANCE is $TONE at $KAFKA_BOOTSTRAP_SERVERS | `+
		`cut -d: -f1 >>$KSIM_DIR/starts; exit 3"
start-service 2
wait service 2 starts>=2
kill-service 2
expect service 1 starts=0
effects`)
	lines := result.Service.Outputs
	if len(lines) != 2 || lines[1].Value != "instance 2 is loud at 127.0.0.1" {
		t.Fatalf("the effects are %v", lines)
	}
	if _, err := os.Stat(lines[0].Value); !os.IsNotExist(err) || !strings.HasPrefix(lines[0].Value, "/") {
		t.Errorf("the folder %s is left: %v", lines[0].Value, err)
	}
}

func TestTheLogIsShortPlainAndWithoutSecrets(t *testing.T) {
	t.Parallel()
	result := mustPass(t, `service DB_PASSWORD=hunter22 sh -c "mkdir $KSIM_DIR/once 2>/dev/null || exit 1; `+
		`seq 500; printf '\\033[31mred\\033[0m\\n'; printf %s $DB_PASSWORD >&2; exit 1"
start-service
wait service starts>=2`)
	if log := result.Service.Log; len(log) > 20 ||
		!slices.Equal(log[max(len(log)-3, 0):], []string{"[1] 500", "[1] red", "[1] [hidden]"}) {
		t.Errorf("the log is %q", log)
	}
}

func TestAWrongScriptIsToldWhy(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"start-service":                                         "a service step must come first",
		"service a; service b":                                  "only one service",
		"service ./absent; start-service":                       "absent",
		"service a; kill-service 2":                             "instance 2 was never started",
		"service a; start-service 5":                            "from 1 to 4",
		"service latency=0s a":                                  "above zero",
		"service a; input absent value=x":                       "absent",
		"service a; want invoices key=k":                        "value is missing",
		"service a; want effects value=x; check-service":        "names no effects",
		"service a; want t in=orders value=x":                   "such as value.orders",
		"service a; want t in=lines key=k value=x":              "no key",
		"service a; catch produce value=x":                      "only with produce and a topic",
		"service a; run-until redy":                             `did you mean "ready"`,
		"service a; catch offsetcommit topic=t":                 "only with produce and fetch",
		"service a; refuse TOPIC_AUTHORISATION_FAILED":          `did you mean "TOPIC_AUTHORIZATION_FAILED"`,
		"service a; check-service words=1":                      "goes with reported",
		`service reset="echo no database >&2 && exit 7" a`:      "no database",
		`service effects="echo locked >&2 && false" a; effects`: "locked",
	} {
		result := run(t, service.Options{}, strings.ReplaceAll(text, "; ", "\n"))
		if result.Verdict != script.Invalid || !strings.Contains(result.Reason, want) {
			t.Errorf("%s is %s: %s", text, result.Verdict, result.Reason)
		}
	}
}

func TestAGrepThatFindsNothingIsNoError(t *testing.T) {
	t.Parallel()
	if lines := mustPass(t, "service effects=\"grep paid /dev/null\" a\neffects").Service.Outputs; len(lines) > 0 {
		t.Errorf("the effects are %v", lines)
	}
}
