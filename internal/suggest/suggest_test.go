package suggest_test

import (
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/suggest"
)

func TestOnlyANearWordIsSuggested(t *testing.T) {
	known := []string{"produce", "elect", "lost", "kill", "stall", "b", "gzip", "end-txn", "min.insync.replicas"}
	for word, want := range map[string]string{
		"kil": "kill", "lsot": "lost", "KILL": "kill", "stal": "stall", "gz": "gzip", "txn": "end-txn",
		"min.in.sync.replica": "min.insync.replicas",
		"commit":              "", "evict": "", "a": "", "": "", "kill": "", "start": "",
		strings.Repeat("kill", 1<<20): "",
	} {
		if got := suggest.Nearest(word, known); got != want || (suggest.Hint(word, known) == "") != (want == "") {
			t.Errorf("%.20q: got %q, want %q", word, got, want)
		}
	}
}
