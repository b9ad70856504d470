//go:build clients

// Payouts turns each order into a payout exactly once, in franz-go's transactions.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

var statements = flag.Bool("statements", false,
	"also run a second stage, which writes a statement line for each payout")

// stage reads one topic and writes another, whose name is also its group's.
type stage struct {
	service.Config
	from, to  string
	transform func(value []byte) ([]byte, error)
}

func main() {
	service.Main(run, "offsets-outside", "commit-after-error", "read-uncommitted")
}

func run(ctx context.Context, config service.Config) error {
	stages := []stage{{config, "orders", "payouts", payout}}
	if *statements {
		stages = append(stages, stage{config, "payouts", "statements", statement})
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error)
	for _, s := range stages {
		go func() { results <- s.run(ctx) }()
	}
	var err error
	for range stages {
		err = errors.Join(err, <-results)
		cancel()
	}
	return err
}

func payout(value []byte) ([]byte, error) {
	var order service.Order
	if err := json.Unmarshal(value, &order); err != nil {
		return nil, err
	}
	fee := order.Cents * 3 / 100
	return json.Marshal(map[string]any{"order": order.ID, "net": order.Cents - fee, "fee": fee})
}

func statement(value []byte) ([]byte, error) {
	var paid struct {
		Order string
		Net   int
	}
	err := json.Unmarshal(value, &paid)
	return fmt.Appendf(nil, "Paid %d.%02d for order %s", paid.Net/100, paid.Net%100, paid.Order), err
}

func (s stage) run(ctx context.Context) error {
	opts := []kgo.Opt{
		kgo.SeedBrokers(s.Brokers...),
		kgo.ConsumerGroup(s.to),
		kgo.ConsumeTopics(s.from),
		kgo.DefaultProduceTopic(s.to),
		kgo.TransactionalID(s.to + "-" + s.Instance),
	}
	if s.Mistake != "read-uncommitted" {
		opts = append(opts, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	session, err := kgo.NewGroupTransactSession(opts...)
	if err != nil {
		return err
	}
	defer session.Close()
	// This aborts what a crash left open, whose offsets would hold up the group until it timed out.
	if _, _, err := session.Client().ProducerID(ctx); err != nil {
		return fmt.Errorf("%s: starting the producer: %w", s.to, err)
	}
	for {
		fetches := session.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		fetches.EachError(func(topic string, partition int32, err error) {
			log.Printf("fetching %s/%d: %v", topic, partition, err)
		})
		if err := s.transact(context.WithoutCancel(ctx), session, fetches.Records()); err != nil {
			return fmt.Errorf("%s: %w", s.to, err)
		}
	}
}

func (s stage) transact(ctx context.Context, session *kgo.GroupTransactSession, inputs []*kgo.Record) error {
	var outputs []*kgo.Record
	for _, input := range inputs {
		value, err := s.transform(input.Value)
		if err != nil {
			return err
		}
		outputs = append(outputs, kgo.KeySliceRecord(input.Key, value))
	}
	if err := session.Begin(); err != nil {
		return err
	}
	if err := session.ProduceSync(ctx, outputs...).FirstErr(); err != nil && s.Mistake != "commit-after-error" {
		_, abortErr := session.End(ctx, kgo.TryAbort)
		return errors.Join(err, abortErr)
	}
	if s.Mistake == "offsets-outside" {
		if err := session.Client().EndTransaction(ctx, kgo.TryCommit); err != nil {
			return err
		}
		return session.Client().CommitRecords(ctx, inputs...)
	}
	committed, err := session.End(ctx, kgo.TryCommit) // after an abort, the session reads the inputs again
	log.Printf("%s: %d records, committed: %t", s.to, len(outputs), committed)
	return err
}
