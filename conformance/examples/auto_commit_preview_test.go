//go:build clients

package examples

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A preview shows the first two orders, and stays open for more until the user leaves.
type preview func(ctx context.Context, brokers []string, show func(string)) error

// The mistake: it is a member of the application's group, and auto-commit is on by default. Each poll makes
// all that the one before returned due for a commit, whether or not it was shown.
func previewInTheGroup(ctx context.Context, brokers []string, show func(string)) error {
	return showTwo(ctx, show, kgo.SeedBrokers(brokers...), kgo.ConsumeTopics("orders"),
		kgo.ConsumerGroup("app"), kgo.AutoCommitInterval(100*time.Millisecond))
}

// The cure: a read that does not consume needs no group.
func previewWithoutAGroup(ctx context.Context, brokers []string, show func(string)) error {
	return showTwo(ctx, show, kgo.SeedBrokers(brokers...), kgo.ConsumeTopics("orders"))
}

func showTwo(ctx context.Context, show func(string), options ...kgo.Opt) error {
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	for shown := 0; ctx.Err() == nil; {
		for r := range client.PollFetches(ctx).RecordsAll() {
			if shown++; shown <= 2 {
				show(string(r.Value))
			}
		}
	}
	return nil
}

func testPreviewLeavesTheOrders(t testing.TB, run preview) {
	orders := []string{"1", "2", "3", "4", "5"}
	ctx, c := start(t, orders...)
	looking, leave := context.WithCancel(ctx)
	defer leave()
	must(t, run(looking, c.Addrs(), func(string) { time.AfterFunc(time.Second, leave) })) // the user looks for a second

	if got := unread(ctx, t, c, "app", "orders"); !slices.Equal(got, orders) {
		t.Errorf("after a preview the application gets %v, want %v", got, orders)
	}
}

func TestAutoCommitPreview(t *testing.T) {
	pitfall(t, testPreviewLeavesTheOrders, previewInTheGroup, previewWithoutAGroup, "gets [],")
}
