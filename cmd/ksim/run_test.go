package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunExitsWithTheWorstVerdict(t *testing.T) {
	good := tempFile(t, "good.ksim", "produce orders\nexpect audit acknowledged=1")
	unmet := tempFile(t, "unmet.ksim", "topic orders\n\nexpect partition orders/0 leader=9")
	wrong := tempFile(t, "wrong.ksim", "kil 1")
	wantExit(t, 0, []string{"run", good, filepath.Dir(good)}, "2 passed, 0 failed")
	wantExit(t, 1, []string{"run", unmet, good}, unmet+":3:", "expected leader=9, actual leader=1", "1 passed, 1 failed")
	wantExit(t, 2, []string{"run", wrong, unmet}, wrong+":1:", "0 passed, 1 failed, 1 invalid")
	wantExit(t, 2, []string{"run", "nowhere.ksim"}, "nowhere.ksim")
	wantExit(t, 2, []string{"run", t.TempDir()}, "has no .ksim file")
	wantExit(t, 2, []string{"run"}, "no script is given")
}

func TestRunReportsForCI(t *testing.T) {
	unmet := tempFile(t, "unmet.ksim", "produce orders\nexpect audit lost=1")
	junit := filepath.Join(t.TempDir(), "reports", "ksim.xml")
	var got struct {
		Passed, Failed int
		Scripts        []struct {
			Verdict, Output string
			Line            int
			Events          []string
		}
	}
	output := wantExit(t, 1, []string{"run", "--json", "--junit", junit, "--example", "acks-1", unmet})
	if err := json.Unmarshal([]byte(output), &got); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	if s := got.Scripts[1]; got.Passed != 1 || got.Failed != 1 || s.Verdict != "failed" || s.Line != 2 || len(s.Events) == 0 || s.Output == "" {
		t.Fatal(output)
	}
	if xml, err := os.ReadFile(junit); !strings.Contains(string(xml), `tests="2" failures="1"`) {
		t.Fatalf("%v: %s", err, xml)
	}
}

func TestExamplesAreListedPrintedAndRun(t *testing.T) {
	wantExit(t, 0, []string{"examples"}, "acks-1  ", "  acks=1 loses a record")
	wantExit(t, 0, []string{"run", tempFile(t, "copy.ksim", wantExit(t, 0, []string{"examples", "acks-1"}))}, "lost: orders/0")
	wantExit(t, 2, []string{"examples", "powerloss"}, `did you mean "power-loss"?`)
	wantExit(t, 2, []string{"run", "--example", "../scenarios"}, "there is no example")
}

func TestWorkloadsOnARunningCluster(t *testing.T) {
	s := startServe(t, "--topic", "orders")
	s.ctl(0, "produce orders value=a", "1 of 1 record acknowledged, the last at offset 0")
	s.ctl(0, "kill leader:orders/0")
	s.ctl(0, "--json produce orders value=b", `"acknowledged"`)
	s.ctl(0, "consume orders", `["a" "b"]`)
	s.ctl(0, "produce orders background rate=200 name=w")
	s.ctl(0, "wait result w acknowledged=3")
	s.ctl(0, "reset")
	s.ctl(1, "expect result w sent>0", "no workload has name=w")
	s.ctl(1, "exec true", "only in the script files")
}

func TestAFailedWriteIsAnOutcomeThatExpectChecks(t *testing.T) {
	s := startServe(t, "--topic", "orders")
	s.ctl(0, "inject produce error=INVALID_RECORD")
	s.ctl(exitFailed, "produce orders", "1 failed, the last with INVALID_RECORD")
	s.ctl(exitFailed, "expect result error=none", "actual error=INVALID_RECORD")
}
