//go:build clients

package main

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// kafkaGoGroup waits for transactions to end, but cannot leave out aborted records.
	kafkaGoGroup = 0
	// witness is the reader without a group, which follows the groups in the book.
	witness = 3
	readers = witness + 1

	markerBytes = 6

	session   = 3 * time.Second
	heartbeat = 250 * time.Millisecond
)

// reader reads committed records of events until its context ends.
type reader struct {
	name    string
	brokers []string
	read    func(partition int32, value []byte)
}

// groups each have two members, which commit what they have read.
var groups = [witness]struct {
	name string
	run  func(context.Context, reader) error
}{
	kafkaGoGroup: {"kafka-go-group", kafkaGoMember},
	{"franz-go-group", franzMember},
	{"sarama-group", saramaMember},
}

func franzMember(ctx context.Context, r reader) error {
	return franzRead(ctx, r, kgo.ConsumerGroup(r.name), kgo.SessionTimeout(session), kgo.RebalanceTimeout(session),
		kgo.HeartbeatInterval(heartbeat), kgo.AutoCommitInterval(heartbeat))
}

// readAsWitness fails if retention overtakes it, since it could no longer tell what was lost.
func readAsWitness(ctx context.Context, r reader) error {
	return franzRead(ctx, r, kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()))
}

func franzRead(ctx context.Context, r reader, options ...kgo.Opt) error {
	client, err := franzClient(r.name, r.brokers, append(options, kgo.ConsumeTopics(events),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		for _, failed := range fetches.Errors() {
			// A lost session is reported here too, and the client goes on by itself.
			if errors.Is(failed.Err, kerr.OffsetOutOfRange) || errors.As(failed.Err, new(*kgo.ErrDataLoss)) {
				return failed.Err
			}
		}
		fetches.EachRecord(func(record *kgo.Record) { r.read(record.Partition, record.Value) })
	}
	return nil
}

func saramaMember(ctx context.Context, r reader) error {
	config := saramaConfig(r.name)
	config.Net.ReadTimeout += session // a join waits for the other member
	config.Consumer.IsolationLevel, config.Consumer.Retry.Backoff = sarama.ReadCommitted, backoff
	config.Consumer.Offsets.Initial, config.Consumer.Offsets.AutoCommit.Interval = sarama.OffsetOldest, heartbeat
	config.Consumer.Group.Session.Timeout, config.Consumer.Group.Heartbeat.Interval = session, heartbeat
	config.Consumer.Group.Rebalance.Timeout, config.Consumer.Group.Rebalance.Retry.Backoff = session, backoff
	group, err := sarama.NewConsumerGroup(r.brokers, r.name, config)
	if err != nil {
		return err
	}
	defer group.Close()
	for ; ctx.Err() == nil; time.Sleep(backoff) {
		_ = group.Consume(ctx, []string{events}, r) // a group that never gets going again fails the soak at its end
	}
	return nil
}

func (reader) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (reader) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (r reader) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		r.read(m.Partition, m.Value)
		session.MarkMessage(m, "")
	}
	return nil
}

func kafkaGoMember(ctx context.Context, r reader) error {
	member := kafka.NewReader(kafka.ReaderConfig{
		Brokers: r.brokers, Topic: events, GroupID: r.name, Dialer: &kafka.Dialer{ClientID: r.name, Timeout: requestTimeout},
		IsolationLevel: kafka.ReadCommitted, MaxWait: 2 * heartbeat, ReadBatchTimeout: requestTimeout,
		ReadBackoffMin: backoff, ReadBackoffMax: backoff,
		SessionTimeout: session, RebalanceTimeout: session, HeartbeatInterval: heartbeat, CommitInterval: heartbeat,
		JoinGroupBackoff: backoff,
	})
	defer member.Close()
	for ctx.Err() == nil {
		if m, err := member.FetchMessage(ctx); err == nil {
			if len(m.Value) != markerBytes { // it passes transaction markers on as messages
				r.read(int32(m.Partition), m.Value)
			}
			_ = member.CommitMessages(ctx, m) // it only queues the commit
		}
	}
	return nil
}
