//go:build clients

package examples

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
)

// A query gives one page of the orders that the group has yet to handle.
type query func(ctx context.Context, r *kafka.Reader, skip, limit int) ([]string, error)

// The mistake: in a group, ReadMessage commits each message, and so the skipped ones too.
func queryThatCommits(ctx context.Context, r *kafka.Reader, skip, limit int) ([]string, error) {
	return page(ctx, r.ReadMessage, skip, limit)
}

// The cure: FetchMessage commits nothing.
func queryThatOnlyFetches(ctx context.Context, r *kafka.Reader, skip, limit int) ([]string, error) {
	return page(ctx, r.FetchMessage, skip, limit)
}

func page(ctx context.Context, next func(context.Context) (kafka.Message, error), skip, limit int) (values []string, err error) {
	for range skip + limit {
		m, err := next(ctx)
		if err != nil {
			return nil, err
		}
		values = append(values, string(m.Value))
	}
	return values[skip:], nil
}

func testQueryLeavesTheOrders(t testing.TB, run query) {
	orders := []string{"1", "2", "3", "4", "5", "6", "7"}
	ctx, c := start(t, orders...)
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: c.Addrs(), Topic: "orders", GroupID: "app", MaxWait: 250 * time.Millisecond})
	got, err := run(ctx, reader, 3, 2)
	must(t, reader.Close())
	if err != nil || !slices.Equal(got, orders[3:5]) {
		t.Fatalf("the page is %v, %v", got, err)
	}

	if got := unread(ctx, t, c, "app", "orders"); !slices.Equal(got, orders) {
		t.Errorf("after a query the application gets %v, want %v", got, orders)
	}
}

func TestAutoCommitSkip(t *testing.T) {
	pitfall(t, testQueryLeavesTheOrders, queryThatCommits, queryThatOnlyFetches, "gets [6 7],")
}
