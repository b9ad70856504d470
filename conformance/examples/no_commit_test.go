//go:build clients

package examples

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A biller handles orders up to one with the value last.
type biller func(ctx context.Context, client *kgo.Client, last string) (handled []string, err error)

// The mistake: auto-commit is off and nothing takes its place, so each run starts where the reset policy says.
func billWithoutCommit(ctx context.Context, client *kgo.Client, last string) (handled []string, err error) {
	for err == nil && !slices.Contains(handled, last) {
		fetches := client.PollFetches(ctx)
		for r := range fetches.RecordsAll() {
			handled = append(handled, string(r.Value))
		}
		err = fetches.Err()
	}
	return handled, err
}

// The cure: once the group has a commit, the policy no longer matters.
func billAndCommit(ctx context.Context, client *kgo.Client, last string) ([]string, error) {
	handled, err := billWithoutCommit(ctx, client, last)
	if err != nil {
		return nil, err
	}
	return handled, client.CommitUncommittedOffsets(ctx)
}

func testEachOrderIsBilledOnce(t testing.TB, bill biller, reset kgo.Offset) {
	ctx, c := start(t)
	var handled []string
	runUntil := func(order string) {
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.ClientID(order), kgo.ConsumerGroup("billing"),
			kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit(), kgo.ConsumeResetOffset(reset))
		must(t, err)
		defer client.Close()
		// The order comes once this run has found its place, and waits at the end of the log.
		go c.Run(ctx, "wait parked fetch orders/0 client="+order+"\nseed orders value="+order)
		values, err := bill(ctx, client, order)
		must(t, err)
		handled = append(handled, values...)
	}
	runUntil("monday")
	c.Seed("orders", "overnight")
	runUntil("tuesday")

	if want := []string{"monday", "overnight", "tuesday"}; !slices.Equal(handled, want) {
		t.Errorf("two runs have billed %v, want %v", handled, want)
	}
}

func TestNoCommitFromTheEarliestOffset(t *testing.T) {
	test := func(t testing.TB, bill biller) { testEachOrderIsBilledOnce(t, bill, kgo.NewOffset().AtStart()) }
	pitfall(t, test, billWithoutCommit, billAndCommit, "billed [monday monday overnight tuesday],")
}

func TestNoCommitFromTheLatestOffset(t *testing.T) {
	test := func(t testing.TB, bill biller) { testEachOrderIsBilledOnce(t, bill, kgo.NewOffset().AtEnd()) }
	pitfall(t, test, billWithoutCommit, billAndCommit, "billed [monday tuesday],")
}
