//go:build clients

// Packer makes a parcel of each order, as a member of a share group with franz-go.
package main

import (
	"context"
	"encoding/json"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

func main() { service.Main(run, "accept-first") }

func run(ctx context.Context, config service.Config) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(config.Brokers...), kgo.ShareGroup("packers"),
		kgo.ConsumeTopics("orders"), kgo.DefaultProduceTopic("parcels"))
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		orders := client.PollFetches(ctx).Records()
		if config.Mistake == "accept-first" {
			client.MarkAcks(kgo.AckAccept, orders...)
			flushAcks(ctx, client)
		}
		for _, order := range orders {
			order.Ack(pack(ctx, client, order))
		}
		flushAcks(ctx, client)
	}
	return nil
}

// flushAcks can go on after a failure, since the records then come again.
func flushAcks(ctx context.Context, client *kgo.Client) {
	if err := client.FlushAcks(ctx); err != nil {
		log.Print(err)
	}
}

// pack retries in place, since a release or a restart would use up one of the order's deliveries.
func pack(ctx context.Context, client *kgo.Client, record *kgo.Record) kgo.AckStatus {
	var order service.Order
	if err := json.Unmarshal(record.Value, &order); err != nil {
		log.Print(err)
		return kgo.AckReject
	}
	parcel, _ := json.Marshal(map[string]any{"order": order.ID, "items": order.Items})
	for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
		err := client.ProduceSync(ctx, &kgo.Record{Key: []byte(order.ID), Value: parcel}).FirstErr()
		if err == nil {
			return kgo.AckAccept
		}
		log.Print(err)
	}
	return kgo.AckRelease
}
