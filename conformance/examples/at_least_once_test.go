//go:build clients

package examples

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

// An invoicer writes an invoice for each of the next orders, and commits those.
type invoicer func(ctx context.Context, options ...kgo.Opt) error

// The mistake, if an invoice must not come twice: when the commit fails, nothing takes back what was written.
func writeThenCommit(ctx context.Context, options ...kgo.Opt) error {
	client, err := kgo.NewClient(append(options, kgo.DisableAutoCommit())...)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := writeInvoices(ctx, client, client.PollFetches(ctx)); err != nil {
		return err
	}
	return client.CommitUncommittedOffsets(ctx)
}

// The cure: the invoices and the offsets are one transaction.
func writeAndCommitTogether(ctx context.Context, options ...kgo.Opt) error {
	session, err := kgo.NewGroupTransactSession(append(options, kgo.TransactionalID("billing"))...)
	if err != nil {
		return err
	}
	defer session.Close()
	orders := session.PollFetches(ctx)
	if err := session.Begin(); err != nil {
		return err
	}
	writeErr := writeInvoices(ctx, session.Client(), orders)
	if committed, err := session.End(ctx, writeErr == nil); !committed {
		return errors.Join(errors.New("the transaction was not committed"), writeErr, err)
	}
	return nil
}

func writeInvoices(ctx context.Context, client *kgo.Client, orders kgo.Fetches) error {
	var invoices []*kgo.Record
	for order := range orders.RecordsAll() {
		invoices = append(invoices, &kgo.Record{Topic: "invoices", Value: order.Value})
	}
	return errors.Join(orders.Err(), client.ProduceSync(ctx, invoices...).FirstErr())
}

func testEachOrderIsInvoicedOnce(t testing.TB, run invoicer) {
	orders := []string{"1", "2"}
	ctx, c := start(t, orders...)
	c.CreateTopic("invoices")
	options := []kgo.Opt{kgo.SeedBrokers(c.Addrs()...), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders")}

	// The first run loses its place in the group between its writes and its commit, as after a long pause.
	remove := c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
		if _, writes := r.Body.(*kmsg.ProduceRequest); writes {
			c.EvictAll("billing")
		}
		return nil
	})
	if run(ctx, options...) == nil {
		t.Fatal("an evicted member has committed")
	}
	remove()
	must(t, run(ctx, options...))

	if got := unread(ctx, t, c, "accounts", "invoices"); !slices.Equal(got, orders) {
		t.Errorf("the invoices are %v, want %v", got, orders)
	}
}

func TestAtLeastOnce(t *testing.T) {
	pitfall(t, testEachOrderIsInvoicedOnce, writeThenCommit, writeAndCommitTogether, "are [1 2 1 2],")
}
