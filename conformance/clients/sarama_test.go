//go:build clients

package clients

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

func saramaConfig(j job) (*sarama.Config, error) {
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion

	config.Producer.RequiredAcks = sarama.RequiredAcks(j.acks)
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Return.Successes = true
	config.Producer.Retry.Max = 100 // the default gives up 300 ms into an outage

	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	config.Consumer.Retry.Backoff = 100 * time.Millisecond // 2 s by default
	if j.isolation == "read_committed" {
		config.Consumer.IsolationLevel = sarama.ReadCommitted
	}

	login := &config.Net.SASL
	login.Enable, login.Mechanism, login.User, login.Password = j.mechanism != "", sarama.SASLMechanism(j.mechanism), user, j.secret
	login.TokenProvider = saramaToken(j.secret)
	login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		return &saramaSCRAM{hash: map[string]scram.HashGeneratorFcn{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[j.mechanism]}
	}
	secure, err := j.tlsConfig()
	config.Net.TLS.Enable, config.Net.TLS.Config = secure != nil, secure
	return config, errors.Join(err, config.Producer.Compression.UnmarshalText([]byte(j.codec)))
}

type saramaToken string

func (t saramaToken) Token() (*sarama.AccessToken, error) {
	return &sarama.AccessToken{Token: string(t)}, nil
}

// saramaSCRAM is the half of SCRAM that sarama leaves to its user.
type saramaSCRAM struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

func (s *saramaSCRAM) Begin(name, password, actingFor string) error {
	client, err := s.hash.NewClient(name, password, actingFor)
	if err == nil {
		s.ClientConversation = client.NewConversation()
	}
	return err
}

func saramaProduce(_ context.Context, j job) (err error) {
	config, err := saramaConfig(j)
	if err != nil {
		return err
	}
	producer, err := sarama.NewSyncProducer(j.brokers, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, producer.Close()) }()
	for c := range j.commands {
		var messages []*sarama.ProducerMessage
		for _, value := range c.values {
			messages = append(messages, &sarama.ProducerMessage{Topic: j.topic, Partition: c.partition, Value: sarama.StringEncoder(value)})
		}
		if err := saramaSend(j, producer, messages); err != nil {
			return err
		}
	}
	return nil
}

func saramaSend(j job, producer sarama.SyncProducer, messages []*sarama.ProducerMessage) error {
	if err := producer.SendMessages(messages); err != nil {
		return err
	}
	for _, m := range messages {
		j.report(record{m.Partition, m.Offset, string(m.Value.(sarama.StringEncoder))})
	}
	return nil
}

func saramaConsume(ctx context.Context, j job) error {
	if j.group == "" {
		return saramaReadAlone(j.finishing(ctx), j)
	}
	return saramaJoin(j.finishing(ctx), j, func(session sarama.ConsumerGroupSession, m *sarama.ConsumerMessage) {
		session.MarkMessage(m, "")
		j.report(record{m.Partition, m.Offset, string(m.Value)})
	})
}

func saramaReadAlone(ctx context.Context, j job) (err error) {
	config, err := saramaConfig(j)
	if err != nil {
		return err
	}
	config.Consumer.Return.Errors = true
	consumer, err := sarama.NewConsumer(j.brokers, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, consumer.Close()) }()
	partition, err := consumer.ConsumePartition(j.topic, 0, 0)
	if err != nil {
		return err
	}
	defer partition.Close()
	for {
		select {
		case m := <-partition.Messages():
			j.report(record{m.Partition, m.Offset, string(m.Value)})
		case err := <-partition.Errors():
			if errors.Is(err, sarama.ErrOffsetOutOfRange) { // it carries on after the others
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// saramaJoin is a member of the group until ctx ends, and commits what the handler has marked.
func saramaJoin(ctx context.Context, j job, handle saramaHandler) (err error) {
	config, err := saramaConfig(j)
	if err != nil {
		return err
	}
	group, err := sarama.NewConsumerGroup(j.brokers, j.group, config)
	if err != nil {
		return err
	}
	for ctx.Err() == nil && err == nil {
		err = group.Consume(ctx, []string{j.topic}, handle)
	}
	return errors.Join(err, group.Close())
}

type saramaHandler func(sarama.ConsumerGroupSession, *sarama.ConsumerMessage)

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error { return nil }

func (saramaHandler) Cleanup(session sarama.ConsumerGroupSession) error {
	session.Commit()
	return nil
}

func (handle saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		handle(session, m)
	}
	return nil
}

func saramaTransact(ctx context.Context, j job) (err error) {
	config, err := saramaConfig(j)
	if err != nil {
		return err
	}
	config.Producer.Transaction.ID, config.Producer.Idempotent, config.Net.MaxOpenRequests = transactionalID, true, 1
	producer, err := sarama.NewSyncProducer(j.brokers, config)
	if err != nil {
		return err
	}
	input := make(chan *sarama.ConsumerMessage, 10*perCopy)
	reading, leave := context.WithCancel(ctx)
	var member sync.WaitGroup
	var memberErr error
	member.Go(func() {
		defer close(input)
		memberErr = saramaJoin(reading, j, func(_ sarama.ConsumerGroupSession, m *sarama.ConsumerMessage) { input <- m })
	})
	for c := range j.commands {
		switch c.verb {
		case "copy":
			err = saramaCopy(j, producer, input)
		case "commit":
			err = producer.CommitTxn()
		case "abort":
			err = producer.AbortTxn()
		}
		if err != nil {
			break
		}
	}
	leave()
	member.Wait()
	return errors.Join(err, memberErr, producer.Close())
}

func saramaCopy(j job, producer sarama.SyncProducer, input <-chan *sarama.ConsumerMessage) error {
	if err := producer.BeginTxn(); err != nil {
		return err
	}
	var copies []*sarama.ProducerMessage
	for m := range input {
		if err := producer.AddMessageToTxn(m, j.group, nil); err != nil {
			return err
		}
		copies = append(copies, &sarama.ProducerMessage{Topic: invoices, Partition: m.Partition, Value: sarama.StringEncoder(m.Value)})
		if len(copies) == perCopy {
			return saramaSend(j, producer, copies)
		}
	}
	return errors.New("the member has left its group")
}
