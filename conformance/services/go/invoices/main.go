//go:build clients

// Invoices writes an invoice for each paid order, at least once, with franz-go.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

var (
	kip848 = flag.Bool("kip-848", false, "use the consumer group protocol")
	static = flag.Bool("static", false, "be a static member")
)

type invoice struct {
	ID       string    `json:"id"`
	Order    string    `json:"order"`
	Cents    int       `json:"cents"`
	IssuedAt time.Time `json:"issued_at"`
	IssuedBy string    `json:"issued_by"`
}

func main() {
	service.Main(run, "commit-first", "dropped-error", "no-flush", "acks-1", "no-commit")
}

func options(config service.Config) []kgo.Opt {
	opts := []kgo.Opt{
		kgo.SeedBrokers(config.Brokers...),
		kgo.ConsumerGroup("invoices"),
		kgo.ConsumeTopics("orders"),
		kgo.DefaultProduceTopic("invoices"),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(), // or a commit could follow the loss of its partition
	}
	if *kip848 {
		opts = append(opts, kgo.ServerSideBalancer())
	}
	if *static {
		opts = append(opts, kgo.InstanceID("invoices-"+config.Instance))
	}
	if config.Mistake == "acks-1" {
		opts = append(opts, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	}
	return opts
}

func run(ctx context.Context, config service.Config) error {
	client, err := kgo.NewClient(options(config)...)
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()
	for {
		fetches := client.PollRecords(ctx, 100)
		if ctx.Err() != nil {
			return nil
		}
		fetches.EachError(func(topic string, partition int32, err error) {
			log.Printf("fetching %s/%d: %v", topic, partition, err)
		})
		if orders := fetches.Records(); len(orders) > 0 {
			if err := handle(context.WithoutCancel(ctx), client, config, orders); err != nil {
				return err
			}
		}
		client.AllowRebalance()
	}
}

func handle(ctx context.Context, client *kgo.Client, config service.Config, orders []*kgo.Record) error {
	invoices, err := bill(orders, config.Instance)
	if err != nil {
		return err
	}
	log.Printf("%d orders make %d invoices", len(orders), len(invoices))
	switch config.Mistake {
	case "commit-first":
		if err := client.CommitRecords(ctx, orders...); err != nil {
			return fmt.Errorf("committing: %w", err)
		}
		return client.ProduceSync(ctx, invoices...).FirstErr()
	case "no-commit":
		return client.ProduceSync(ctx, invoices...).FirstErr()
	case "dropped-error":
		client.ProduceSync(ctx, invoices...)
	case "no-flush":
		for _, record := range invoices {
			client.Produce(ctx, record, func(_ *kgo.Record, err error) {
				if err != nil {
					log.Fatalf("writing an invoice: %v", err)
				}
			})
		}
	default:
		if err := client.ProduceSync(ctx, invoices...).FirstErr(); err != nil {
			return fmt.Errorf("writing invoices: %w", err)
		}
	}
	if err := client.CommitRecords(ctx, orders...); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	return nil
}

func bill(orders []*kgo.Record, instance string) (invoices []*kgo.Record, err error) {
	for _, record := range orders {
		var order service.Order
		if err := json.Unmarshal(record.Value, &order); err != nil {
			return nil, fmt.Errorf("order at offset %d: %w", record.Offset, err)
		}
		if order.Status != "paid" {
			continue
		}
		value, err := json.Marshal(invoice{rand.Text(), order.ID, order.Cents * 120 / 100, time.Now(),
			"worker-" + instance})
		if err != nil {
			return nil, err
		}
		invoices = append(invoices, kgo.KeySliceRecord(record.Key, value))
	}
	return invoices, nil
}
