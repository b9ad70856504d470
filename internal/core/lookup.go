package core

import (
	"errors"
	"fmt"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/trace"
)

// BrokerIDs lists the brokers, running or not.
func (c *views) BrokerIDs() []int32 {
	ids := make([]int32, len(c.nodes.All()))
	for i, n := range c.nodes.All() {
		ids[i] = n.ID
	}
	return ids
}

// CheckBrokers returns an error unless there is at least one id and all of them are brokers.
func (c *views) CheckBrokers(ids ...int32) error {
	if len(ids) == 0 {
		return errors.New("no broker was named")
	}
	for _, id := range ids {
		switch {
		case id == faults.Controller || id == faults.Clients:
			return errors.New("that can be done only to brokers, and neither to the controller nor to clients")
		case c.nodes.Find(id) == nil:
			return fmt.Errorf("there is no broker %d; the brokers are %s", id, trace.IDs(c.BrokerIDs()))
		}
	}
	return nil
}

func (c *views) findTopic(name string) (*metadata.Topic, error) {
	image := c.controller.Image()
	if topic := image.Topic(name); topic != nil {
		return topic, nil
	}
	var names []string
	for _, topic := range image.Topics() {
		names = append(names, topic.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no topic %q, nor any other yet", name)
	}
	return nil, fmt.Errorf("there is no topic %q%s", name, suggest.Hint(name, names))
}

func (c *views) findPartition(name string, index int32) (*metadata.Topic, error) {
	topic, err := c.findTopic(name)
	if err == nil && topic.Partition(index) == nil {
		return nil, fmt.Errorf("there is no partition %s/%d; the topic has partitions 0 to %d",
			name, index, len(topic.Partitions)-1)
	}
	return topic, err
}

// CheckTopic returns an error unless a topic exists.
func (c *views) CheckTopic(name string) error {
	_, err := c.findTopic(name)
	return err
}

// CheckPartition returns an error unless a partition exists.
func (c *views) CheckPartition(topic string, index int32) error {
	_, err := c.findPartition(topic, index)
	return err
}
