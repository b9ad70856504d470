//go:build clients

package clients

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/check"
)

// shareWorker writes an invoice for each order. A hasty one accepts the order before that.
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
				invoice := &kgo.Record{Topic: invoices, Value: append([]byte("invoice for "), order.Value...)}
				if err := client.ProduceSync(ctx, invoice).FirstErr(); err != nil {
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
	for name, want := range map[string]string{"careful": "", "hasty": "missing"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := check.Find(t.Context(), check.Service{
				Func: shareWorker(name == "hasty"), Inputs: map[string]string{"orders": orders},
				Topics: []string{"orders:2", invoices}, Parallel: 4,
				Settings: []string{"group.share.heartbeat.interval.ms=100", "group.share.assignment.interval.ms=0"},
			})
			if t.Log(result.Report); err != nil || result.Failure != want {
				t.Fatalf("the check finds %q, want %q; its error is %v", result.Failure, want, err)
			}
			if want != "" && !strings.Contains(result.Report, "acknowledged offset") {
				t.Error("the report does not tell of the acknowledgement")
			}
		})
	}
}
