//go:build clients

// Alerts passes on the errors among each host's log lines, in order and at least once, with sarama.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

func main() {
	service.Main(run, "mark-first", "default-acks", "off-by-one", "start-at-newest", "retry-later")
}

func run(ctx context.Context, config service.Config) error {
	settings := sarama.NewConfig()
	settings.Producer.Return.Successes = true
	if config.Mistake != "default-acks" {
		settings.Producer.RequiredAcks = sarama.WaitForAll
	}
	if config.Mistake != "start-at-newest" {
		settings.Consumer.Offsets.Initial = sarama.OffsetOldest
	}
	producer, err := sarama.NewSyncProducer(config.Brokers, settings)
	if err != nil {
		return err
	}
	defer producer.Close()
	group, err := sarama.NewConsumerGroup(config.Brokers, "alerts", settings)
	if err != nil {
		return err
	}
	defer group.Close()
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{"logs"}, handler{producer, config.Mistake}); err != nil {
			return fmt.Errorf("consuming: %w", err)
		}
	}
	return nil
}

type handler struct {
	producer sarama.SyncProducer
	mistake  string
}

func (handler) Setup(session sarama.ConsumerGroupSession) error {
	log.Printf("generation %d has %v", session.GenerationID(), session.Claims())
	return nil
}

func (handler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// ConsumeClaim ends the session when a write fails. The next one starts from the last mark.
func (h handler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	if h.mistake == "retry-later" {
		return h.consumeWithRetryQueue(session, claim)
	}
	for line := range claim.Messages() {
		if h.mistake == "mark-first" {
			session.MarkMessage(line, "")
		}
		if err := h.alert(line); err != nil {
			return err
		}
		if h.mistake == "off-by-one" {
			session.MarkOffset(line.Topic, line.Partition, line.Offset, "")
		} else {
			session.MarkMessage(line, "")
		}
	}
	return nil
}

// consumeWithRetryQueue loses nothing, as it marks only while the queue is empty. But later lines overtake the queue.
func (h handler) consumeWithRetryQueue(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	retry := time.NewTicker(time.Second)
	defer retry.Stop()
	var queue []*sarama.ConsumerMessage
	var last *sarama.ConsumerMessage
	for {
		select {
		case line, open := <-claim.Messages():
			if !open {
				return nil
			}
			if last = line; h.alert(line) != nil {
				queue = append(queue, line)
			}
		case <-retry.C:
			for len(queue) > 0 && h.alert(queue[0]) == nil {
				queue = queue[1:]
			}
		}
		if last != nil && len(queue) == 0 {
			session.MarkMessage(last, "")
		}
	}
}

func (h handler) alert(line *sarama.ConsumerMessage) error {
	at, problem, isError := strings.Cut(string(line.Value), " ERROR ")
	if !isError {
		return nil
	}
	_, _, err := h.producer.SendMessage(&sarama.ProducerMessage{
		Topic: "alerts",
		Key:   sarama.ByteEncoder(line.Key),
		Value: sarama.StringEncoder(fmt.Sprintf("%s at %s: %s", line.Key, at, problem)),
	})
	if err != nil {
		log.Printf("alert for offset %d: %v", line.Offset, err)
	}
	return err
}
