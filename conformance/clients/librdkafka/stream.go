package main

import (
	"errors"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// stream produces without idempotence and without waiting, so that retries meet later records.
func (j job) stream() error {
	config := kafka.ConfigMap{"acks": j.settings["acks"], "enable.idempotence": false, "linger.ms": 0}
	for name, value := range j.settings {
		if strings.Contains(name, ".") {
			config[name] = value
		}
	}
	producer, err := kafka.NewProducer(j.config(config))
	if err != nil {
		return err
	}
	defer producer.Close()
	const mostUnanswered = 100_000 // as in librdkafka's own queue
	sent, reported := make(chan struct{}, mostUnanswered), make(chan error)
	go func() {
		var err error
		for range sent {
			if err == nil {
				err = take(1, func() kafka.Event { return <-producer.Events() }, j.report)
			}
		}
		reported <- err
	}()
	err = j.eachLine(func(messages []*kafka.Message) error {
		for _, m := range messages {
			if err := producer.Produce(m, nil); err != nil {
				return err
			}
			sent <- struct{}{}
		}
		return nil
	})
	close(sent)
	return errors.Join(err, <-reported)
}
