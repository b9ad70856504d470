package broker_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
)

func TestTimelineIsWrittenAfterClose(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), broker.Topic("orders"))
	c.Kill(1)
	c.Close()
	path := filepath.Join(t.TempDir(), "pages", "kill.html")
	c.WriteTimeline(path)
	if page, err := os.ReadFile(path); !strings.Contains(string(page), "broker 1 is killed") || !strings.Contains(string(page), t.Name()) {
		t.Errorf("the page lacks the kill or the test's name: %v", err)
	}
}
