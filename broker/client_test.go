package broker_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

// orders starts three brokers on a manual clock, with one partition of "orders" that broker 1 leads.
func orders(t *testing.T, topicOptions ...string) *broker.Cluster {
	t.Helper()
	return broker.Start(t, broker.ManualClock(), broker.Topic("orders", append(topicOptions, "replicas=1,2,3")...))
}

// patience is long enough that only a hang reaches it, however busy the machine is.
const patience = 3 * time.Minute

// limited is the context of a test's calls, so that a mistake fails the test instead of hanging it.
func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// newClient returns a franz-go client that produces to "orders" and backs off as little as it can.
func newClient(t *testing.T, c *broker.Cluster, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Addrs()...),
		kgo.DefaultProduceTopic("orders"),
		kgo.ProduceRequestTimeout(30 * time.Second),
		kgo.RequestTimeoutOverhead(patience), // or a busy machine would cause retries
		kgo.DialTimeout(patience),
		kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }),
		kgo.MetadataMinAge(10 * time.Millisecond),
	}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func withAcks(acks kgo.Acks, more ...kgo.Opt) []kgo.Opt {
	return append(more, kgo.RequiredAcks(acks), kgo.DisableIdempotentWrite())
}

// send starts a write. Its result arrives on the channel.
func send(t *testing.T, client *kgo.Client, value string) <-chan error {
	result := make(chan error, 1)
	client.Produce(limited(t), kgo.StringRecord(value), func(_ *kgo.Record, err error) { result <- err })
	return result
}

func mustProduce(t *testing.T, client *kgo.Client, values ...string) {
	t.Helper()
	for _, value := range values {
		if err := <-send(t, client, value); err != nil {
			t.Fatalf("producing %q: %v", value, err)
		}
	}
}

// poll returns the next n values that a consuming client gets.
func poll(t *testing.T, client *kgo.Client, n int) (values []string) {
	t.Helper()
	ctx := limited(t)
	for len(values) < n {
		fetches := client.PollRecords(ctx, n-len(values))
		if ctx.Err() != nil {
			t.Fatalf("got %q, and wanted %d values", values, n)
		}
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	return values
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
