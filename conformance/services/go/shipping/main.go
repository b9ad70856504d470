//go:build clients

// Shipping writes a pick for each item of an order and then a label, at least once, with kafka-go.
// An order that it cannot ship goes to a dead-letter topic.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

type shipper struct {
	service.Config
	writer *kafka.Writer
}

func main() {
	service.Main(run, "read-message", "default-acks", "async-writer", "dropped-dead-letter")
}

func run(ctx context.Context, config service.Config) error {
	s := shipper{config, &kafka.Writer{
		Addr:         kafka.TCP(config.Brokers...),
		Balancer:     &kafka.Hash{},
		BatchTimeout: 5 * time.Millisecond,
		Async:        config.Mistake == "async-writer",
	}}
	if config.Mistake != "default-acks" {
		s.writer.RequiredAcks = kafka.RequireAll
	}
	defer s.writer.Close()
	if err := s.consume(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s shipper) consume(ctx context.Context) error {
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
			return fmt.Errorf("committing: %w", err)
		}
	}
}

// handle finishes an order even during a shutdown, which would otherwise make it a dead letter.
func (s shipper) handle(message kafka.Message) error {
	ctx := context.Background()
	cause := s.ship(ctx, message)
	if cause == nil {
		return nil
	}
	log.Printf("dead letter %d/%d: %v", message.Partition, message.Offset, cause)
	err := s.writer.WriteMessages(ctx, kafka.Message{
		Topic:   "orders.dead",
		Key:     message.Key,
		Value:   message.Value,
		Headers: []kafka.Header{{Key: "error", Value: []byte(cause.Error())}},
	})
	if s.Mistake == "dropped-dead-letter" {
		return nil
	}
	return err
}

func (s shipper) ship(ctx context.Context, message kafka.Message) error {
	var order service.Order
	if err := json.Unmarshal(message.Value, &order); err != nil {
		return err
	}
	if len(order.Items) == 0 {
		return errors.New("the order has no items")
	}
	var picks []kafka.Message
	for _, item := range order.Items {
		picks = append(picks,
			kafka.Message{Topic: "picks", Key: []byte(item), Value: fmt.Appendf(nil, "%s,%s", order.ID, item)})
	}
	if err := s.writer.WriteMessages(ctx, picks...); err != nil {
		return err
	}
	label, err := json.Marshal(map[string]any{"order": order.ID, "to": order.Customer, "printed": time.Now().Unix()})
	if err != nil {
		return err
	}
	return s.writer.WriteMessages(ctx, kafka.Message{Topic: "labels", Key: []byte(order.ID), Value: label})
}
