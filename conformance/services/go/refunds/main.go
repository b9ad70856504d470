//go:build clients

// Refunds reads orders in Avro and writes each one's refundable amount in Avro, at least once, with franz-go and its
// registry client. An order that it cannot read goes to a dead-letter topic.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

const refundSchema = `{"type": "record", "name": "Refund", "fields": [
	{"name": "id", "type": "string"}, {"name": "order", "type": "string"}, {"name": "cents", "type": "int"}]}`

type order struct {
	ID       string   `avro:"id"`
	Customer string   `avro:"customer"`
	Cents    int32    `avro:"cents"`
	Status   string   `avro:"status"`
	Items    []string `avro:"items"`
}

type refund struct {
	ID    string `avro:"id"`
	Order string `avro:"order"`
	Cents int32  `avro:"cents"`
}

var errBadRecord = errors.New("the record is bad")

// serde asks the registry only for what it does not know yet.
type serde struct {
	registry *sr.Client
	header   sr.ConfluentHeader
	writers  map[int]*avro.Schema
	refunds  *avro.Schema
	refundID int
}

func (s *serde) read(ctx context.Context, value []byte) (o order, err error) {
	id, payload, err := s.header.DecodeID(value)
	if err != nil {
		return o, errors.Join(errBadRecord, err)
	}
	if s.writers[id] == nil {
		found, err := s.registry.SchemaByID(ctx, id)
		if refusal, ok := errors.AsType[*sr.ResponseError](err); ok && refusal.ErrorCode == sr.ErrSchemaNotFound.Code {
			return o, errors.Join(errBadRecord, err)
		} else if err != nil {
			return o, fmt.Errorf("looking up schema %d: %w", id, err)
		}
		if s.writers[id], err = avro.Parse(found.Schema); err != nil {
			return o, errors.Join(errBadRecord, err)
		}
	}
	if _, err := s.writers[id].Decode(payload, &o); err != nil {
		return o, errors.Join(errBadRecord, err)
	}
	return o, nil
}

func (s *serde) write(ctx context.Context, r refund) ([]byte, error) {
	if s.refundID == 0 {
		registered, err := s.registry.CreateSchema(ctx, "refunds-value", sr.Schema{Schema: refundSchema})
		if err != nil {
			return nil, fmt.Errorf("registering the schema of refunds: %w", err)
		}
		s.refundID = registered.ID
	}
	header, err := s.header.AppendEncode(nil, s.refundID, nil)
	if err != nil {
		return nil, err
	}
	return s.refunds.AppendEncode(header, &r)
}

func main() { service.Main(run, "any-error-is-poison") }

func run(ctx context.Context, config service.Config) error {
	registry, err := sr.NewClient(sr.URLs(os.Getenv("SCHEMA_REGISTRY_URL")))
	if err != nil {
		return err
	}
	s := &serde{registry: registry, writers: map[int]*avro.Schema{}, refunds: avro.MustParse(refundSchema)}
	client, err := kgo.NewClient(kgo.SeedBrokers(config.Brokers...), kgo.ConsumerGroup("refunds"),
		kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll())
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()
	for {
		orders := client.PollRecords(ctx, 100).Records()
		if ctx.Err() != nil {
			return nil
		}
		if err := s.handle(context.WithoutCancel(ctx), client, config, orders); err != nil {
			return err
		}
		client.AllowRebalance()
	}
}

func (s *serde) handle(ctx context.Context, client *kgo.Client, config service.Config, orders []*kgo.Record) error {
	var outputs []*kgo.Record
	for _, record := range orders {
		output := &kgo.Record{Topic: "refunds", Key: record.Key}
		o, err := s.read(ctx, record.Value)
		if err == nil {
			output.Value, err = s.write(ctx, refund{ID: rand.Text(), Order: o.ID, Cents: o.Cents * 9 / 10})
		}
		if errors.Is(err, errBadRecord) || err != nil && config.Mistake == "any-error-is-poison" {
			log.Printf("a dead letter for offset %d: %v", record.Offset, err)
			output.Topic, output.Value = "orders.dead", record.Value
		} else if err != nil {
			return err
		}
		outputs = append(outputs, output)
	}
	if err := client.ProduceSync(ctx, outputs...).FirstErr(); err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	return client.CommitRecords(ctx, orders...)
}
