//go:build clients

package clients

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

func kafkaGoDialer(j job) (*kafka.Dialer, error) {
	var login sasl.Mechanism
	var err error
	switch j.mechanism {
	case "PLAIN":
		login = plain.Mechanism{Username: user, Password: j.secret}
	case "SCRAM-SHA-256":
		login, err = scram.Mechanism(scram.SHA256, user, j.secret)
	case "SCRAM-SHA-512":
		login, err = scram.Mechanism(scram.SHA512, user, j.secret)
	}
	secure, tlsErr := j.tlsConfig()
	return &kafka.Dialer{Timeout: 10 * time.Second, SASLMechanism: login, TLS: secure}, errors.Join(err, tlsErr)
}

func kafkaGoProduce(ctx context.Context, j job) (err error) {
	dialer, err := kafkaGoDialer(j)
	if err != nil {
		return err
	}
	// The default transport is shared by all writers, and learns of a new leader up to 6 s late.
	transport := &kafka.Transport{MetadataTTL: 100 * time.Millisecond, SASL: dialer.SASLMechanism, TLS: dialer.TLS}
	defer transport.CloseIdleConnections()
	writer := &kafka.Writer{
		Addr:         kafka.TCP(j.brokers...),
		Transport:    transport,
		Topic:        j.topic,
		RequiredAcks: kafka.RequiredAcks(j.acks),
		BatchSize:    perWrite,
		Balancer:     kafka.BalancerFunc(func(m kafka.Message, _ ...int) int { return m.Partition }),
		Completion: func(messages []kafka.Message, err error) {
			if err == nil {
				for _, m := range messages {
					j.report(kafkaGoRecord(m))
				}
			}
		},
	}
	if err := writer.Compression.UnmarshalText([]byte(j.codec)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	for w := range j.commands {
		var messages []kafka.Message
		for _, value := range w.values {
			messages = append(messages, kafka.Message{Partition: int(w.partition), Value: []byte(value)})
		}
		if err := writer.WriteMessages(ctx, messages...); err != nil {
			return err
		}
	}
	return nil
}

func kafkaGoConsume(ctx context.Context, j job) (err error) {
	dialer, err := kafkaGoDialer(j)
	if err != nil {
		return err
	}
	config := kafka.ReaderConfig{
		Dialer:           dialer,
		Brokers:          j.brokers,
		Topic:            j.topic,
		GroupID:          j.group,
		MaxWait:          250 * time.Millisecond, // closing waits for the fetch in flight, 10 s by default
		JoinGroupBackoff: 100 * time.Millisecond, // for when the coordinator fails; 5 s by default
	}
	if j.group == "" {
		return kafkaGoReadAlone(j.finishing(ctx), j, config)
	}
	reader := kafka.NewReader(config)
	defer func() { err = errors.Join(err, reader.Close()) }()
	var messages []kafka.Message
	for reading := j.finishing(ctx); ; {
		m, err := reader.FetchMessage(reading)
		if errors.Is(err, context.Canceled) {
			return reader.CommitMessages(ctx, messages...)
		}
		if err != nil {
			return err
		}
		messages = append(messages, m)
		j.report(kafkaGoRecord(m))
	}
}

func kafkaGoReadAlone(ctx context.Context, j job, config kafka.ReaderConfig) error {
	config.MaxWait = patience // it hangs up if a fetch takes longer
	reader := kafka.NewReader(config)
	defer func() { go reader.Close() }()
	for {
		m, err := reader.FetchMessage(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		j.report(kafkaGoRecord(m))
	}
}

func kafkaGoRecord(m kafka.Message) record {
	return record{int32(m.Partition), m.Offset, string(m.Value)}
}
