//go:build clients

package clients

import (
	"context"
	"errors"

	"github.com/IBM/sarama"
)

func init() { matrix = append(matrix, client{"sarama", allCodecs, saramaProduce, saramaConsume}) }

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion
	return config
}

func saramaProduce(_ context.Context, j job) (err error) {
	config := saramaConfig()
	config.Producer.RequiredAcks = sarama.RequiredAcks(j.acks)
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Return.Successes = true
	if err := config.Producer.Compression.UnmarshalText([]byte(j.codec)); err != nil {
		return err
	}
	config.Producer.Retry.Max = 100 // the default gives up 300 ms into an outage
	producer, err := sarama.NewSyncProducer(j.brokers, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, producer.Close()) }()
	for w := range j.writes {
		var messages []*sarama.ProducerMessage
		for _, value := range w.values {
			messages = append(messages, &sarama.ProducerMessage{Topic: j.topic, Partition: w.partition, Value: sarama.StringEncoder(value)})
		}
		if err := producer.SendMessages(messages); err != nil {
			return err
		}
		for i, m := range messages {
			j.report(record{m.Partition, m.Offset, w.values[i]})
		}
	}
	return nil
}

func saramaConsume(ctx context.Context, j job) (err error) {
	config := saramaConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	group, err := sarama.NewConsumerGroup(j.brokers, j.group, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, group.Close()) }()
	for reading := j.finishing(ctx); reading.Err() == nil && err == nil; {
		err = group.Consume(reading, []string{j.topic}, saramaHandler(j.report))
	}
	return err
}

type saramaHandler func(record)

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error { return nil }

func (saramaHandler) Cleanup(session sarama.ConsumerGroupSession) error {
	session.Commit()
	return nil
}

func (report saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		session.MarkMessage(m, "")
		report(record{m.Partition, m.Offset, string(m.Value)})
	}
	return nil
}
