// Command librdkafka is confluent-kafka-go in the client matrix. conformance/README.md has the protocol.
// It is a module of its own because it needs cgo.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func main() {
	roles := map[string]func() error{"produce": produce, "consume": consume}
	if err := roles[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}

func setting(name string) string { return os.Getenv("CLIENT_" + name) }

func report(m *kafka.Message) error {
	if m.TopicPartition.Error != nil {
		return m.TopicPartition.Error
	}
	_, err := fmt.Printf("%d %d %s\n", m.TopicPartition.Partition, int64(m.TopicPartition.Offset), m.Value)
	return err
}

func produce() error {
	producer, err := kafka.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers":  setting("BOOTSTRAP"),
		"acks":               setting("ACKS"),
		"enable.idempotence": setting("ACKS") == "-1",
		"compression.type":   setting("CODEC"),
	})
	if err != nil {
		return err
	}
	defer producer.Close()
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		partition, err := strconv.ParseInt(words[0], 10, 32)
		if err != nil {
			return err
		}
		if err := send(producer, int32(partition), words[1:]); err != nil {
			return err
		}
	}
	return lines.Err()
}

func send(producer *kafka.Producer, partition int32, values []string) error {
	to := kafka.TopicPartition{Topic: new(setting("TOPIC")), Partition: partition}
	results := make(chan kafka.Event, len(values))
	for _, value := range values {
		if err := producer.Produce(&kafka.Message{TopicPartition: to, Value: []byte(value)}, results); err != nil {
			return err
		}
	}
	for range values {
		if err := report((<-results).(*kafka.Message)); err != nil {
			return err
		}
	}
	return nil
}

func consume() (err error) {
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers":  setting("BOOTSTRAP"),
		"group.id":           setting("GROUP"),
		"group.protocol":     setting("PROTOCOL"),
		"auto.offset.reset":  "earliest",
		"enable.auto.commit": false,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, consumer.Close()) }()
	if err := consumer.Subscribe(setting("TOPIC"), nil); err != nil {
		return err
	}
	input, end := context.WithCancel(context.Background())
	go func() {
		defer end()
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
	}()
	for input.Err() == nil {
		switch event := consumer.Poll(100).(type) {
		case *kafka.Message:
			if err := report(event); err != nil {
				return err
			}
		case kafka.Error:
			log.Print(event) // librdkafka retries by itself
		}
	}
	_, err = consumer.Commit()
	return err
}
