// This program reads a topic to its end in a group, prints each value, commits and leaves.
//
// Arguments: the brokers.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/IBM/sarama"
)

func main() {
	config := sarama.NewConfig()
	config.Version = sarama.V1_0_0_0 // for OffsetCommit v3, which carries a retention time
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	group, err := sarama.NewConsumerGroup(os.Args[1:], "readers", config)
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(group.Consume(context.Background(), []string{"orders"}, toTheEnd{}), group.Close()); err != nil {
		log.Fatal(err)
	}
}

type toTheEnd struct{}

func (toTheEnd) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (toTheEnd) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (toTheEnd) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		fmt.Printf("%s\n", m.Value)
		session.MarkMessage(m, "")
		if m.Offset+1 == claim.HighWaterMarkOffset() {
			break
		}
	}
	session.Commit()
	return nil
}
