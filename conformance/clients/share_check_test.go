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
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/check"
)

func setReset(ctx context.Context, addrs []string, reset string) error {
	admin, err := kgo.NewClient(kgo.SeedBrokers(addrs...))
	if err != nil {
		return err
	}
	defer admin.Close()
	_, err = admin.Request(ctx, &kmsg.IncrementalAlterConfigsRequest{
		Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "workers",
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
				{Name: "share.auto.offset.reset", Value: &reset},
			},
		}},
	})
	return err
}

// writeInvoice retries by itself, since each restart would use up one of the order's deliveries.
func writeInvoice(ctx context.Context, client *kgo.Client, order *kgo.Record) error {
	for ticks := time.Tick(100 * time.Millisecond); ; <-ticks {
		invoice := &kgo.Record{Topic: invoices, Value: append([]byte("invoice for "), order.Value...)}
		if err := client.ProduceSync(ctx, invoice).FirstErr(); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

// shareWorker gives its group a reset policy, and writes an invoice for each order. A hasty one accepts first.
func shareWorker(reset string, hasty bool) func(context.Context, []string) error {
	return func(ctx context.Context, addrs []string) error {
		if err := setReset(ctx, addrs, reset); err != nil {
			return err
		}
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
				Func: shareWorker(c.reset, c.name == "hasty"), Inputs: map[string]string{"orders": orders},
				Topics: []string{"orders:2", invoices}, Parallel: 4,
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
