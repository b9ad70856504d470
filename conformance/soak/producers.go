//go:build clients

package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	producers       = 11
	transactionalID = "soak"
	// backoff and requestTimeout are the clients', shortened as the brokers' timeouts are.
	backoff        = 50 * time.Millisecond
	requestTimeout = 1500 * time.Millisecond
)

// promise is what a producer's settings guarantee of an acknowledged record.
type promise int

const (
	nothing promise = iota
	atLeastOnce
	exactlyOnce
)

// writers retry until a record is acknowledged. Only the transactional one ever gives a record up.
var writers = [producers]struct {
	// clientID is empty for its client's default, which it then shares.
	clientID string
	promise  promise
	// stay is how many batches in a row go to one partition.
	stay int
	run  func(context.Context, producer) error
}{
	{"franz-go-idempotent", exactlyOnce, 1, franzProducer()},
	{"franz-go-acks-1", nothing, 1, franzProducer(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())},
	{"franz-go-transactional", exactlyOnce, 1, transactionalProducer},
	{"sarama-acks-all", atLeastOnce, 1, saramaProducer},
	{"kafka-go-acks-1", nothing, 1, kafkaGoProducer},
	{"", atLeastOnce, 4, franzStream(kgo.AllISRAcks())},
	{"", nothing, 4, franzStream(kgo.LeaderAck())},
	{"", atLeastOnce, 4, saramaProducer},
	{"", atLeastOnce, 4, saramaProducer},
	{"", atLeastOnce, 4, librdkafkaStream("all")},
	{"", nothing, 4, librdkafkaStream("1")},
}

// producer is a writer's view of the soak.
type producer struct {
	name    string
	brokers []string
	// next waits until another batch is due. It returns false once the soak is over.
	next func() (batch, bool)
	told func(batch, fate)
	// acknowledged takes a value.
	acknowledged func([]byte)
	// librdkafka is the path of that client's program.
	librdkafka string
}

func (p producer) each(send func(batch) error) error {
	for b, more := p.next(); more; b, more = p.next() {
		if err := send(b); err != nil {
			return err
		}
		p.told(b, stored)
	}
	return nil
}

func franzClient(name string, brokers []string, options ...kgo.Opt) (*kgo.Client, error) {
	if name != "" {
		options = append(options, kgo.ClientID(name))
	}
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(backoff), kgo.MetadataMaxAge(2 * time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return backoff }), kgo.UnknownTopicRetries(-1), kgo.AlwaysRetryEOF(),
		kgo.ProduceRequestTimeout(requestTimeout / 2), kgo.RequestTimeoutOverhead(time.Second),
		kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
	}, options...)...)
}

func franzSend(ctx context.Context, client *kgo.Client, b batch) error {
	var records []*kgo.Record
	for _, value := range b.values() {
		records = append(records, &kgo.Record{Topic: events, Partition: b.partition, Value: value})
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func franzProducer(options ...kgo.Opt) func(context.Context, producer) error {
	return func(ctx context.Context, p producer) error {
		client, err := franzClient(p.name, p.brokers, options...)
		if err != nil {
			return err
		}
		defer client.Close()
		return p.each(func(b batch) error { return franzSend(ctx, client, b) })
	}
}

// transactionalProducer starts afresh after any error, as an application that is restarted does.
func transactionalProducer(ctx context.Context, p producer) error {
	for more := true; more && ctx.Err() == nil; {
		client, err := franzClient(p.name, p.brokers, kgo.TransactionalID(transactionalID),
			kgo.TransactionTimeout(5*time.Second))
		if err != nil {
			return err
		}
		for n := 1; more && err == nil; n++ {
			more, err = transact(ctx, client, p, n%5 != 0)
		}
		client.Close()
	}
	return nil
}

// transact writes to two partitions in one transaction.
func transact(ctx context.Context, client *kgo.Client, p producer, commit bool) (more bool, err error) {
	if err := client.BeginTransaction(); err != nil {
		return true, err
	}
	outcome := aborted
	for range 2 {
		var b batch
		if b, more = p.next(); !more {
			break
		}
		if err := franzSend(ctx, client, b); err != nil {
			return true, err
		}
		defer func() { p.told(b, outcome) }()
	}
	err = client.EndTransaction(ctx, kgo.TransactionEndTry(commit))
	if commit && err == nil {
		outcome = stored
	} else if commit {
		outcome = undecided
	}
	return more, err
}

func saramaConfig(name string) *sarama.Config {
	config := sarama.NewConfig()
	config.Version, config.ClientID = sarama.MaxVersion, cmp.Or(name, config.ClientID)
	config.Net.ReadTimeout, config.Metadata.Retry.Backoff = requestTimeout, backoff
	return config
}

func saramaProducer(_ context.Context, p producer) (err error) {
	config := saramaConfig(p.name)
	config.Producer.RequiredAcks, config.Producer.Timeout = sarama.WaitForAll, requestTimeout/2
	config.Producer.Partitioner, config.Producer.Return.Successes = sarama.NewManualPartitioner, true
	config.Producer.Retry.Max, config.Producer.Retry.Backoff = 1000, backoff
	client, err := sarama.NewSyncProducer(p.brokers, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	return p.each(func(b batch) error {
		var messages []*sarama.ProducerMessage
		for _, value := range b.values() {
			messages = append(messages, &sarama.ProducerMessage{Topic: events, Partition: b.partition,
				Value: sarama.ByteEncoder(value)})
		}
		// It gives some records up whatever its retries, as when it cannot find a leader.
		for failed := (sarama.ProducerErrors{}); ; time.Sleep(backoff) {
			if err := client.SendMessages(messages); !errors.As(err, &failed) {
				return err
			}
			messages = nil
			for _, f := range failed {
				messages = append(messages, &sarama.ProducerMessage{Topic: events, Partition: b.partition, Value: f.Msg.Value})
			}
		}
	})
}

func kafkaGoProducer(ctx context.Context, p producer) (err error) {
	transport := &kafka.Transport{ClientID: p.name, MetadataTTL: 10 * backoff}
	defer transport.CloseIdleConnections()
	writer := &kafka.Writer{
		Addr: kafka.TCP(p.brokers...), Transport: transport, Topic: events, RequiredAcks: kafka.RequireOne,
		BatchSize: perBatch, MaxAttempts: 1, WriteTimeout: requestTimeout, ReadTimeout: requestTimeout,
		Balancer: kafka.BalancerFunc(func(m kafka.Message, _ ...int) int { return m.Partition }),
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	return p.each(func(b batch) error {
		var messages []kafka.Message
		for _, value := range b.values() {
			messages = append(messages, kafka.Message{Partition: int(b.partition), Value: value})
		}
		// Its own retries stop at some network errors.
		for writer.WriteMessages(ctx, messages...) != nil && ctx.Err() == nil {
			time.Sleep(backoff)
		}
		return ctx.Err()
	})
}
