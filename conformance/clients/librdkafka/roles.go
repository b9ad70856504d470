package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func (j job) config(config kafka.ConfigMap) *kafka.ConfigMap {
	config["bootstrap.servers"] = j.settings["bootstrap"]
	if mechanism := j.settings["mechanism"]; mechanism != "" {
		config["security.protocol"], config["sasl.mechanism"] = "SASL_PLAINTEXT", mechanism
		config["sasl.username"], config["sasl.password"] = "alice", j.settings["secret"]
	}
	if ca := j.settings["ca"]; ca != "" {
		config["security.protocol"], config["ssl.ca.location"] = "SASL_SSL", ca
	}
	return &config
}

func (j job) giveToken(to kafka.Handle) error {
	if j.settings["mechanism"] != "OAUTHBEARER" {
		return nil
	}
	return to.SetOAuthBearerToken(kafka.OAuthBearerToken{TokenValue: j.settings["secret"], Principal: "alice",
		Expiration: time.Now().Add(time.Hour)})
}

// messageOf returns the message of an event, if it has one. librdkafka retries after errors by itself, but
// after a refused login it would do so for ever.
func messageOf(event kafka.Event) (*kafka.Message, error) {
	switch event := event.(type) {
	case *kafka.Message:
		return event, event.TopicPartition.Error
	case kafka.Error:
		if event.Code() == kafka.ErrAuthentication {
			return nil, event
		}
		log.Print(event)
	}
	return nil, nil
}

// take passes on count messages from a source of events.
func take(count int, next func() kafka.Event, use func(*kafka.Message)) error {
	for count > 0 {
		if m, err := messageOf(next()); err != nil {
			return err
		} else if m != nil {
			use(m)
			count--
		}
	}
	return nil
}

func (j job) report(m *kafka.Message) {
	fmt.Fprintf(j.output, "%d %d %s\n", m.TopicPartition.Partition, int64(m.TopicPartition.Offset), m.Value)
}

func message(topic string, partition int32, value []byte) *kafka.Message {
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic, Partition: partition}, Value: value}
}

func (j job) send(producer *kafka.Producer, messages []*kafka.Message) error {
	for _, m := range messages {
		if err := producer.Produce(m, nil); err != nil {
			return err
		}
	}
	return take(len(messages), func() kafka.Event { return <-producer.Events() }, j.report)
}

func (j job) produce() error {
	producer, err := kafka.NewProducer(j.config(kafka.ConfigMap{
		"acks":               j.settings["acks"],
		"enable.idempotence": j.settings["acks"] == "-1",
		"compression.type":   j.settings["codec"],
	}))
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := j.giveToken(producer); err != nil {
		return err
	}
	return j.eachLine(func(messages []*kafka.Message) error { return j.send(producer, messages) })
}

// eachLine passes on the messages of each line PARTITION VALUE...
func (j job) eachLine(use func([]*kafka.Message) error) (err error) {
	for err == nil && j.lines.Scan() {
		words := strings.Fields(j.lines.Text())
		var partition int
		if partition, err = strconv.Atoi(words[0]); err != nil {
			return err
		}
		var messages []*kafka.Message
		for _, value := range words[1:] {
			messages = append(messages, message(j.settings["topic"], int32(partition), []byte(value)))
		}
		err = use(messages)
	}
	return err
}

// asMember joins the group, and leaves it when work returns.
func (j job) asMember(work func(*kafka.Consumer) error) error {
	consumer, err := kafka.NewConsumer(j.config(kafka.ConfigMap{
		"group.id":           j.settings["group"],
		"group.protocol":     j.settings["protocol"],
		"isolation.level":    j.settings["isolation"],
		"auto.offset.reset":  "earliest",
		"enable.auto.commit": false,
	}))
	if err != nil {
		return err
	}
	if err = errors.Join(j.giveToken(consumer), consumer.Subscribe(j.settings["topic"], nil)); err == nil {
		err = work(consumer)
	}
	return errors.Join(err, consumer.Close())
}

func (j job) consume() error {
	input, end := context.WithCancel(context.Background())
	go func() {
		defer end()
		j.lines.Scan()
	}()
	read := func(consumer *kafka.Consumer) error {
		for input.Err() == nil {
			m, err := messageOf(consumer.Poll(100))
			if err != nil {
				return err
			} else if m != nil {
				j.report(m)
			}
		}
		return nil
	}
	if j.settings["group"] == "" {
		return j.alone(read)
	}
	return j.asMember(func(consumer *kafka.Consumer) error {
		if err := read(consumer); err != nil {
			return err
		}
		_, err := consumer.Commit()
		return err
	})
}

// alone reads partition 0 from offset 0. The library insists on a group's name, which it then does not join.
func (j job) alone(work func(*kafka.Consumer) error) error {
	consumer, err := kafka.NewConsumer(j.config(kafka.ConfigMap{"group.id": "unused", "enable.auto.commit": false}))
	if err != nil {
		return err
	}
	if err = consumer.Assign([]kafka.TopicPartition{{Topic: new(j.settings["topic"])}}); err == nil {
		err = work(consumer)
	}
	return errors.Join(err, consumer.Close())
}

func (j job) transact() error {
	producer, err := kafka.NewProducer(j.config(kafka.ConfigMap{"transactional.id": "billing"}))
	if err != nil {
		return err
	}
	defer producer.Close()
	ctx := context.Background()
	return j.asMember(func(consumer *kafka.Consumer) (err error) {
		for err = producer.InitTransactions(ctx); err == nil && j.lines.Scan(); {
			switch verb, count, _ := strings.Cut(j.lines.Text(), " "); verb {
			case "commit":
				err = producer.CommitTransaction(ctx)
			case "abort":
				err = producer.AbortTransaction(ctx)
			case "copy":
				err = j.copy(ctx, consumer, producer, count)
			}
		}
		return err
	})
}

func (j job) copy(ctx context.Context, consumer *kafka.Consumer, producer *kafka.Producer, count string) error {
	var copies []*kafka.Message
	n, countErr := strconv.Atoi(count)
	readErr := take(n, func() kafka.Event { return consumer.Poll(100) }, func(m *kafka.Message) {
		copies = append(copies, message("invoices", m.TopicPartition.Partition, m.Value))
	})
	assigned, assignedErr := consumer.Assignment()
	positions, positionErr := consumer.Position(assigned)
	group, groupErr := consumer.GetConsumerGroupMetadata()
	if err := errors.Join(countErr, readErr, assignedErr, positionErr, groupErr, producer.BeginTransaction()); err != nil {
		return err
	}
	if err := producer.SendOffsetsToTransaction(ctx, positions, group); err != nil {
		return err
	}
	return j.send(producer, copies)
}
