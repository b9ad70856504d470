//go:build clients

package clients

import (
	"context"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

func TestKafkaGoReadsATopicThatDidNotExistWhenItJoined(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		watches bool
		option  broker.Option
		// after is the request of the reader that the test waits for before it writes.
		after   kmsg.Key
		creates bool
	}{
		"created while it joins":     {false, broker.Option{}, kmsg.JoinGroup, true},
		"created by the reader":      {true, broker.Option{}, kmsg.SyncGroup, false},
		"on a manual clock":          {true, broker.ManualClock(), kmsg.SyncGroup, false},
		"without automatic creation": {true, broker.Set("auto.create.topics.enable=false"), kmsg.SyncGroup, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			c := broker.Start(t, test.option)
			waiting, arrived := context.WithCancel(ctx)
			defer arrived()
			c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
				if r.Body.Key() == test.after.Int16() {
					arrived()
				}
				return nil
			})
			reader := kafka.NewReader(kafka.ReaderConfig{
				Brokers: c.Addrs(), Topic: "orders", GroupID: "readers", WatchPartitionChanges: test.watches, MaxWait: 100 * time.Millisecond,
			})
			defer reader.Close()
			<-waiting.Done()
			if test.creates {
				_ = c.Run(ctx, "topic orders")
			}
			_ = c.Seed("orders", "a")
			if m, err := reader.FetchMessage(ctx); err != nil || string(m.Value) != "a" {
				t.Fatalf("it read %q, %v", m.Value, err)
			}
		})
	}
}
