package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/search"
)

func exploreWith(flags string) []string { return strings.Fields("explore " + flags) }

func TestExploreWritesAScriptThatRunFailsOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lost.ksim")
	wantExit(t, 1, append(exploreWith("--acks 1 --out"), path), "an acknowledged record is lost")
	wantExit(t, 1, []string{"run", path}, "expected lost=0")
}

func TestExploreReportsACleanSearch(t *testing.T) {
	const flags = "--set min.insync.replicas=2 --runs 61 --shard 2/2"
	wantExit(t, 0, exploreWith(flags), "in 30 runs", "elections", "truncations", "ISR changes", "evidence, not proof")
	var result search.Result
	if err := json.Unmarshal([]byte(wantExit(t, 0, exploreWith(flags+" --json"))), &result); err != nil || result.Runs != 30 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestExploreRefusesBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--acks 2":                               "acks must be 0, 1 or all",
		"--workload streams":                     "the workload must be produce, transactions or share",
		"--workload transactions --acks 1":       "transactions need acks=all",
		"--faults heal":                          "not a step that can be drawn as a fault",
		"--faults=":                              "the list of faults is empty",
		"--runs 0":                               "--runs must be at least 1",
		"--shard 0/2":                            "I counts from 1",
		"--shard 1/2x":                           "--shard takes I/N",
		"--max-crashed -1":                       "--max-crashed takes",
		"--set min.insync.replica=2":             "min.insync.replicas",
		"--matrix --acks 1":                      "does not go with --matrix",
		"--out no/such/dir/f":                    "--out",
		"--faults kill --max-crashed 0 --runs 9": "only 0 of 9 runs",
	} {
		wantExit(t, 2, exploreWith(flags), want)
	}
}
