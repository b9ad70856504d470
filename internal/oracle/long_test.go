//go:build long

package oracle

import (
	"flag"
	"testing"
)

var (
	scriptCount = flag.Int("scripts", 10_000, "how many random scripts to run")
	firstScript = flag.Int("first", 0, "the number of the first")
)

func TestLongTheAuditAgreesWithTheOracle(t *testing.T) {
	stats := wantAgreement(t, *firstScript, *scriptCount)
	t.Log(stats)
	for _, kind := range judged {
		if stats.scripts >= 2000 && stats.kinds[kind].occurred == 0 {
			t.Errorf("no script has %s, so the agreement says nothing about it", kind)
		}
	}
}
