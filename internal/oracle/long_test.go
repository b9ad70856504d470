//go:build long

package oracle

import (
	"flag"
	"testing"

	"github.com/ksim/ksim/audit"
)

var (
	scriptCount = flag.Int("scripts", 10_000, "how many random scripts to run")
	firstScript = flag.Int("first", 0, "the number of the first")
)

func TestLongTheAuditAgreesWithTheOracle(t *testing.T) {
	stats := wantAgreement(t, scripts, *firstScript, *scriptCount)
	t.Log(stats)
	for _, kind := range judged {
		if stats.scripts >= 2000 && stats.kinds[kind].occurred == 0 {
			t.Errorf("no script has %s, so the agreement says nothing about it", kind)
		}
	}
}

func TestLongConsumersThatShareAClientID(t *testing.T) {
	stats := wantAgreement(t, readerScripts, *firstScript, *scriptCount/5)
	k := stats.kinds[audit.Skipped]
	t.Logf("%d scripts: %d have a skip; of the %d that surely have none, %d are undecided",
		stats.scripts, k.occurred, k.absent, k.doubtedInVain)
	if stats.scripts >= 100 && k.occurred == 0 {
		t.Error("no script has a skip")
	}
}
