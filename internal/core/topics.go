package core

import (
	"fmt"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/suggest"
)

// DefaultTopic describes a topic as a broker would create it unasked.
func (c *Cluster) DefaultTopic(name string) controller.TopicSpec {
	return defaultTopic(name, c.controller.Levels(nil))
}

func defaultTopic(name string, levels config.Levels) controller.TopicSpec {
	spec := controller.TopicSpec{Name: name, Partitions: -1, Factor: -1}
	switch name {
	case metadata.OffsetsTopic:
		spec.Partitions = int32(levels.BrokerValue("offsets.topic.num.partitions").Int())
		spec.Factor = int16(levels.BrokerValue("offsets.topic.replication.factor").Int())
		spec.Config = config.Values{
			"cleanup.policy":   "compact",
			"compression.type": "producer",
			"segment.bytes":    string(levels.BrokerValue("offsets.topic.segment.bytes")),
		}
	case metadata.TransactionsTopic:
		spec.Partitions = int32(levels.BrokerValue("transaction.state.log.num.partitions").Int())
		spec.Factor = int16(levels.BrokerValue("transaction.state.log.replication.factor").Int())
		spec.Config = config.Values{
			"cleanup.policy":                 "compact",
			"compression.type":               "uncompressed",
			"min.insync.replicas":            string(levels.BrokerValue("transaction.state.log.min.isr")),
			"segment.bytes":                  string(levels.BrokerValue("transaction.state.log.segment.bytes")),
			"unclean.leader.election.enable": "false",
		}
	}
	return spec
}

// autoCreate asks the controller for a topic, without waiting for it.
func (p *process) autoCreate(name string) {
	if p.creating[name] {
		return
	}
	if p.creating == nil {
		p.creating = map[string]bool{}
	}
	_, failedBefore := p.creating[name]
	p.creating[name] = true
	spec := defaultTopic(name, p.levels(nil))
	var err *code.Error
	p.callController(func(c *controller.Controller) { _, err = c.CreateTopic(spec, false) }, func() {
		delete(p.creating, name)
		if err == nil || err.Code == code.TopicAlreadyExists {
			return
		}
		if p.creating[name] = false; !failedBefore {
			p.cluster.Notice(p.id, "cannot create the topic %s: %v", name, err)
		}
	})
}

// CreateTopic creates a topic directly at the controller.
func (c *Cluster) CreateTopic(spec controller.TopicSpec) error {
	_, err := c.controller.CreateTopic(spec, false)
	c.Run()
	return err.Err()
}

// Elect makes a replica the leader. With NoBroker that is the preferred replica or, with unclean,
// any that is running if the partition has no leader.
func (c *Cluster) Elect(topic string, index, broker int32, unclean bool) error {
	if _, err := c.findPartition(topic, index); err != nil {
		return err
	}
	var err *code.Error
	switch {
	case broker != metadata.NoBroker:
		if err := c.CheckBrokers(broker); err != nil {
			return err
		}
		err = c.controller.Elect(topic, index, broker, unclean)
	case unclean:
		err = c.controller.ElectUnclean(topic, index)
	default:
		err = c.controller.ElectPreferred(topic, index)
	}
	c.Run()
	if err != nil && err.Code == code.ElectionNotNeeded {
		return nil
	}
	return err.Err()
}

// Reassign moves a partition to other replicas, which copy it by fetching.
func (c *Cluster) Reassign(topic string, index int32, replicas []int32) error {
	if _, err := c.findPartition(topic, index); err != nil {
		return err
	}
	err := c.controller.Reassign(topic, index, replicas, false)
	c.Run()
	return err.Err()
}

func (c *Cluster) findTopic(name string) (*metadata.Topic, error) {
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
	return nil, fmt.Errorf("there is no topic %q; did you mean %q?", name, suggest.Nearest(name, names))
}

func (c *Cluster) findPartition(name string, index int32) (*metadata.Topic, error) {
	topic, err := c.findTopic(name)
	if err == nil && topic.Partition(index) == nil {
		return nil, fmt.Errorf("there is no partition %s/%d; the topic has partitions 0 to %d", name, index, len(topic.Partitions)-1)
	}
	return topic, err
}
