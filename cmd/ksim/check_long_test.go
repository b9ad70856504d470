//go:build long && unix

package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/check"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/service/testdata/billing"
)

// With this argument, the tests' binary is the billing service, in the style that the file after it names.
const beBilling = "be-billing"

func init() {
	if len(os.Args) == 3 && os.Args[1] == beBilling {
		style, err := os.ReadFile(os.Args[2])
		if err == nil {
			addrs := strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")
			err = billing.Style(style).Run(context.Background(), addrs, os.Getenv("LEDGER_DIR"))
		}
		log.Fatal(err)
	}
}

func TestLongCheckWritesAScriptThatFailsUntilTheServiceIsMended(t *testing.T) {
	t.Parallel()
	style := tempFile(t, "style", string(billing.DropsErrors))
	script, junit, page := tempFile(t, "bug.ksim", ""), tempFile(t, "junit.xml", ""), tempFile(t, "bug.html", "")
	args := []string{"check", ordersFlag(t), "--out", script, "--junit", junit, "--html", page}
	wantExit(t, exitFailed, append(args, "--", ownPath(t), beBilling, style),
		"The service loses data", "invoice for o-10", "drops the error", "ksim run "+script)
	wantFileWith(t, junit, "<failure", "drops the error")
	wantFileWith(t, page, "<html", "The service loses data")
	wantExit(t, exitFailed, []string{"run", script}, "The service loses data")
	if err := os.WriteFile(style, []byte(billing.AtLeastOnce), 0o644); err != nil {
		t.Fatal(err)
	}
	wantExit(t, 0, []string{"run", script})
}

func checkAsJSON(t *testing.T, status int, flags ...string) (result check.Result) {
	t.Helper()
	style := tempFile(t, "style", string(billing.AtLeastOnce))
	args := []string{"check", ordersFlag(t), "--json", "--effects", "cat $KSIM_DIR/ledger"}
	command := []string{"--", "env", "LEDGER_DIR=$KSIM_DIR", ownPath(t), beBilling, style}
	output := wantExit(t, status, slices.Concat(args, flags, command))
	if err := json.Unmarshal([]byte(output), &result); err != nil || len(result.Compared) != 2 {
		t.Fatalf("%v:\n%s", err, output)
	}
	return result
}

func TestLongCheckPassesACorrectService(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "clean.html")
	result := checkAsJSON(t, 0, "--html", page)
	if result.Verdict != check.Passed || result.Ran <= result.Planned/2 || result.Finding != nil {
		t.Errorf("%+v", result)
	}
	wantFileWith(t, page, "<html", "invoices")
}

func TestLongCheckFindsARepeatedEffect(t *testing.T) {
	t.Parallel()
	result := checkAsJSON(t, exitFailed, "--once", "effects")
	if result.Verdict != check.Found || result.Finding.Kind != service.Duplicated ||
		!strings.Contains(result.Script, "once=effects") {
		t.Errorf("%+v", result)
	}
}
