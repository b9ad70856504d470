//go:build clients

// Package examples holds tests to copy. Each file has code with a common mistake, its corrected form, and a
// test that tells them apart.
package examples

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

// pitfall runs a test with both forms of some code. The corrected one must pass, and the mistaken one must
// fail with a message that holds symptom. Your own suite needs only the test.
func pitfall[Code any](t *testing.T, test func(testing.TB, Code), mistaken, corrected Code, symptom string) {
	t.Parallel()
	t.Run("mistaken", func(t *testing.T) {
		t.Parallel()
		caught := &failures{TB: t}
		if test(caught, mistaken); !strings.Contains(caught.text, symptom) {
			t.Errorf("the test reported %q, want %q", caught.text, symptom)
		}
	})
	t.Run("corrected", func(t *testing.T) {
		t.Parallel()
		test(t, corrected)
	})
}

type failures struct {
	testing.TB
	text string
}

func (f *failures) Errorf(format string, arguments ...any) {
	f.text += fmt.Sprintf(format, arguments...)
}

// start returns a cluster whose topic "orders" holds the values, and a context that bounds the test.
func start(t testing.TB, values ...string) (context.Context, *broker.Cluster) {
	c := broker.Start(t, broker.Topic("orders"))
	if len(values) > 0 {
		c.Seed("orders", values...)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unread returns the committed values of a topic that a group's next member gets. It adds a last record
// to know when it has them all.
func unread(ctx context.Context, t testing.TB, c *broker.Cluster, group, topic string) (values []string) {
	t.Helper()
	c.Seed(topic, "end")
	member, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer member.Close()
	for !slices.Contains(values, "end") {
		fetches := member.PollFetches(ctx)
		must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			values = append(values, string(r.Value))
		}
	}
	return values[:len(values)-1]
}
