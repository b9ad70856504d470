//go:build clients

package clients

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/check"
)

// writeInvoice retries by itself, since each restart would use up one of the order's deliveries.
func writeInvoice(ctx context.Context, client *kgo.Client, order *kgo.Record) error {
	for ticks := time.Tick(100 * time.Millisecond); ; <-ticks {
		invoice := &kgo.Record{Topic: invoices, Value: append([]byte("invoice for "), order.Value...)}
		if err := client.ProduceSync(ctx, invoice).FirstErr(); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

// shareWorker writes an invoice for each order. A hasty one accepts first.
func shareWorker(hasty bool) func(context.Context, []string) error {
	return func(ctx context.Context, addrs []string) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(addrs...), kgo.ShareGroup("workers"), kgo.ConsumeTopics("orders"))
		if err != nil {
			return err
		}
		defer client.Close()
		for err == nil && ctx.Err() == nil {
			orders := client.PollFetches(ctx).Records()
			if hasty {
				client.MarkAcks(kgo.AckAccept, orders...)
				err = client.FlushAcks(ctx)
			}
			for _, order := range orders {
				if err := writeInvoice(ctx, client, order); err != nil {
					client.MarkAcks(kgo.AckRelease, orders...)
					return err
				}
				order.Ack(kgo.AckAccept)
			}
			if !hasty {
				err = client.FlushAcks(ctx)
			}
		}
		return err
	}
}

func TestCheckJudgesAServiceInAShareGroup(t *testing.T) {
	t.Parallel()
	orders := filepath.Join(t.TempDir(), "orders.txt")
	if err := os.WriteFile(orders, []byte("o-100\no-101\no-102\no-103\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, reset, failure, report string }{
		{"careful", "earliest", "", ""},
		{"hasty", "earliest", "missing", "acknowledged offset"},
		{"late", "latest", "missing", "Prevented by share.auto.offset.reset=earliest"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			result, err := check.Find(t.Context(), check.Service{
				Func: shareWorker(c.name == "hasty"), Inputs: map[string]string{"orders": orders},
				Topics: []string{"orders:2", invoices}, Parallel: 4,
				Init:     "set-group workers share.auto.offset.reset=" + c.reset,
				Settings: []string{"group.share.heartbeat.interval.ms=100", "group.share.assignment.interval.ms=0"},
			})
			t.Log(result.Report)
			if err != nil || result.Failure != c.failure || !strings.Contains(result.Report, c.report) {
				t.Fatalf("the check finds %q, want %q with %q; its error is %v",
					result.Failure, c.failure, c.report, err)
			}
		})
	}
}
