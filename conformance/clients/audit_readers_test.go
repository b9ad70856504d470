//go:build clients

package clients

import (
	"context"
	"testing"

	"github.com/IBM/sarama"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/conformance/internal/serve"
)

// A member and a reader without a group start at once, under their library's client id.
func TestAuditFindsNoSkipBesideAReader(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		if c.name == "kafkajs" {
			t.Skip("it reads only in a group")
		}
		j, alone := ordersJob(cluster), ordersJob(cluster)
		alone.group = ""
		member, reader := start(t, c.consume, j), start(t, c.consume, alone)
		for _, then := range []string{"elect orders/0 broker=2", "settle"} {
			cluster.Steps("produce orders/0 count=5")
			member.await(5)
			reader.await(5)
			cluster.Steps(then)
		}
		member.stop()
		cluster.Steps("expect group readers lag=0", "expect audit skipped=0")
	})
}

// The consumers of one sarama client have the same connections.
func TestAuditTellsTheConsumersOfOneClientApart(t *testing.T) {
	for name, story := range map[string]struct {
		initial   int64
		readerEnd bool
		skips     bool
	}{
		"side by side":                 {initial: sarama.OffsetOldest},
		"one after the other":          {initial: sarama.OffsetOldest, readerEnd: true},
		"the member starts at the end": {initial: sarama.OffsetNewest, skips: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, config := auditedCluster(t), sarama.NewConfig()
			config.Version, config.Consumer.Offsets.Initial = sarama.MaxVersion, story.initial
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			shared, err := sarama.NewClient(c.Addrs(), config)
			must(err)
			defer shared.Close()
			consumer, err := sarama.NewConsumerFromClient(shared)
			must(err)
			reader, err := consumer.ConsumePartition("orders", 0, sarama.OffsetOldest)
			must(err)
			c.Seed("orders", "a")
			if <-reader.Messages(); story.readerEnd {
				must(reader.Close())
			} else {
				defer reader.Close()
			}
			joinAndCommit(t, c, shared)
			if err := c.Audit().Err(audit.Skipped); (err != nil) != story.skips {
				t.Errorf("the audit says %v", err)
			}
		})
	}
}

// joinAndCommit writes records until a member has committed one.
func joinAndCommit(t *testing.T, c *broker.Cluster, client sarama.Client) {
	t.Helper()
	group, err := sarama.NewConsumerGroupFromClient("readers", client)
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c.Run(ctx, "produce orders/0 count=1000000 rate=20 background")
	committed := false
	handle := func(s sarama.ConsumerGroupSession, m *sarama.ConsumerMessage) {
		s.MarkMessage(m, "")
		s.Commit()
		committed = true
		cancel()
	}
	err = group.Consume(ctx, []string{"orders"}, saramaHandler(handle))
	if err != nil || !committed {
		t.Fatalf("the member has committed nothing: %v", err)
	}
}
