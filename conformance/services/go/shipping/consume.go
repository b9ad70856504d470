//go:build clients

package main

import (
	"context"
	"log"

	"github.com/segmentio/kafka-go"
)

// consumeByGeneration commits each order in the generation that read it, so the broker refuses a commit that comes too late.
func (s shipper) consumeByGeneration(ctx context.Context) error {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{ID: "shipping", Brokers: s.Brokers, Topics: []string{"orders"}})
	if err != nil {
		return err
	}
	defer group.Close()
	for {
		generation, err := group.Next(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			log.Printf("joining: %v", err) // the group tries again by itself
			continue
		}
		for _, assignment := range generation.Assignments["orders"] {
			// The first of these to return ends the generation, and the next starts from the commits.
			generation.Start(func(ctx context.Context) {
				log.Printf("partition %d: %v", assignment.ID, s.consumePartition(ctx, generation, assignment))
			})
		}
	}
}

func (s shipper) consumePartition(ctx context.Context, generation *kafka.Generation, assignment kafka.PartitionAssignment) error {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: s.Brokers, Topic: "orders", Partition: assignment.ID})
	defer func() { go reader.Close() }() // Close waits for a fetch to end, which would hold up the rebalance
	if err := reader.SetOffset(assignment.Offset); err != nil {
		return err
	}
	for {
		message, err := reader.FetchMessage(ctx)
		if err != nil {
			return err
		}
		if err := s.handle(message); err != nil {
			return err
		}
		if err := generation.CommitOffsets(map[string]map[int]int64{"orders": {assignment.ID: message.Offset + 1}}); err != nil {
			return err
		}
	}
}

// consumeWithReader goes on after a refused commit. The Reader still has orders from the old generation, and commits them
// in the new one, even if that lacks their partition.
func (s shipper) consumeWithReader(ctx context.Context) error {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: s.Brokers, GroupID: "shipping", Topic: "orders"})
	defer reader.Close()
	next := reader.FetchMessage
	if s.Mistake == "read-message" {
		next = reader.ReadMessage // commits before it returns
	}
	for {
		message, err := next(ctx)
		if err != nil {
			return err
		}
		if err := s.handle(message); err != nil {
			return err
		}
		if s.Mistake == "read-message" {
			continue
		}
		if err := reader.CommitMessages(ctx, message); err != nil {
			log.Printf("committing: %v", err)
		}
	}
}
