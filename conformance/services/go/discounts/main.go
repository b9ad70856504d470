//go:build clients

// Discounts joins each order with its customer's tier, at least once, with franz-go. It reads the tiers whole at each
// start, in a group of its own that never commits. Each output says how often it was tried.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

type discounter struct {
	service.Config
	client *kgo.Client
	tiers  sync.Map
}

func main() {
	service.Main(run, "table-race")
}

func run(ctx context.Context, config service.Config) error {
	seeds := kgo.SeedBrokers(config.Brokers...)
	table, err := kgo.NewClient(seeds, kgo.ConsumerGroup(rand.Text()), kgo.ConsumeTopics("tiers"),
		kgo.DisableAutoCommit())
	if err != nil {
		return err
	}
	defer table.Close()
	d := &discounter{Config: config}
	go func() {
		for ctx.Err() == nil {
			table.PollFetches(ctx).EachRecord(func(r *kgo.Record) { d.tiers.Store(string(r.Key), string(r.Value)) })
		}
	}()
	d.client, err = kgo.NewClient(seeds, kgo.ConsumerGroup("discounts"), kgo.ConsumeTopics("orders"),
		kgo.DefaultProduceTopic("discounts"), kgo.AutoCommitMarks(), kgo.BlockRebalanceOnPoll())
	if err != nil {
		return err
	}
	defer d.client.CloseAllowingRebalance()
	for ctx.Err() == nil {
		for _, order := range d.client.PollFetches(ctx).Records() {
			if err := d.handle(ctx, order); err != nil {
				return err
			}
			d.client.MarkCommitRecords(order)
		}
		d.client.AllowRebalance()
	}
	return nil
}

func (d *discounter) handle(ctx context.Context, record *kgo.Record) error {
	var order service.Order
	if err := json.Unmarshal(record.Value, &order); err != nil {
		return err
	}
	for attempt := 1; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		tier, known := d.tiers.Load(order.Customer)
		if !known && d.Mistake == "table-race" {
			log.Printf("skipping %s, whose customer is unknown", order.ID)
			return nil
		} else if !known {
			continue
		}
		value, err := json.Marshal(map[string]any{"order": order.ID, "tier": tier, "attempt": attempt})
		if err != nil {
			return err
		}
		if err = d.client.ProduceSync(ctx, kgo.KeySliceRecord(record.Key, value)).FirstErr(); err == nil {
			return nil
		}
		log.Printf("attempt %d for %s: %v", attempt, order.ID, err)
		attempt++
	}
	return ctx.Err()
}
