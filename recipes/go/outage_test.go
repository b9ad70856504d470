//go:build adoption

package outage_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

// start returns a cluster, and a function that writes as your application does.
func start(t *testing.T) (c *broker.Cluster, write func(value string)) {
	t.Parallel()
	c = broker.Start(t, broker.Topic("orders", "min.insync.replicas=2"))
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.DefaultProduceTopic("orders"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return c, func(value string) {
		t.Helper()
		if err := client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSkipTheOutage(t *testing.T) {
	c, write := start(t)
	write("a")
	c.Wipe(c.Leader("orders", 0))
	c.Settle() // the election, in no real time

	if audit := c.Audit(); audit.Err() != nil || audit.Acknowledged != 1 {
		t.Fatal(audit)
	}
}

func TestLiveThroughTheOutage(t *testing.T) {
	c, write := start(t)
	write("a")
	c.Kill(c.Leader("orders", 0))
	write("b") // the client retries for the 9 s until the election

	if audit := c.Audit(); audit.Err() != nil || audit.Acknowledged != 2 || audit.SkippedOutages != 0 {
		t.Fatal(audit)
	}
}
