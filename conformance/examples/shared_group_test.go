//go:build clients

package examples

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const serviceGroup = "billing"

// An inspection is a tool that looks at the next three orders, and goes on from there the next time.
type inspection func(ctx context.Context, brokers []string) error

// The mistake: it borrows the service's configuration, and a commit counts for all who use the group id.
func inspectAsTheService(ctx context.Context, brokers []string) error {
	return inspect(ctx, brokers, serviceGroup)
}

// The cure: a group id for each purpose.
func inspectInItsOwnGroup(ctx context.Context, brokers []string) error {
	return inspect(ctx, brokers, "inspection")
}

func inspect(ctx context.Context, brokers []string, group string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"))
	if err != nil {
		return err
	}
	defer client.Close()
	fetches := client.PollRecords(ctx, 3)
	return errors.Join(fetches.Err(), client.CommitRecords(ctx, fetches.Records()...))
}

func testInspectionLeavesTheOrders(t testing.TB, run inspection) {
	orders := []string{"1", "2", "3", "4", "5"}
	ctx, c := start(t, orders...)
	must(t, run(ctx, c.Addrs()))

	if got := unread(ctx, t, c, serviceGroup, "orders"); !slices.Equal(got, orders) {
		t.Errorf("after an inspection the service gets %v, want %v", got, orders)
	}
}

func TestSharedGroup(t *testing.T) {
	pitfall(t, testInspectionLeavesTheOrders, inspectAsTheService, inspectInItsOwnGroup, "gets [4 5],")
}
