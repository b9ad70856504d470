package core

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
)

// topicControls changes topics and their logs, without a client.
type topicControls struct {
	*views
	*timekeeper
	// seeded counts the records of the latest seeds of one topic, which go on round its partitions.
	seeded      int
	seededTopic metadata.TopicID
	shuffles    int
}

// CreateTopic creates a topic directly at the controller.
func (c *topicControls) CreateTopic(spec controller.TopicSpec) error {
	if err := c.checkController(); err != nil {
		return err
	}
	_, err := c.controller.CreateTopic(spec, false)
	c.Run()
	return err.Err()
}

// DeleteTopic deletes a topic directly at the controller.
func (c *topicControls) DeleteTopic(name string) error {
	topic, err := c.findTopic(name)
	if err = cmp.Or(c.checkController(), err); err != nil {
		return err
	}
	c.controller.DeleteTopic(topic)
	c.Run()
	return nil
}

// ShuffleLeaders moves each leadership of some topics, or else of all that are not internal, to a replica that is
// drawn from the others in its ISR.
func (c *Cluster) ShuffleLeaders(topics []string) error {
	if len(topics) == 0 {
		for _, topic := range c.Metadata().Topics() {
			if !metadata.IsInternal(topic.Name) {
				topics = append(topics, topic.Name)
			}
		}
	}
	var all []PartitionView
	for _, name := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		partitions, err := c.PartitionsOf(name)
		if err != nil {
			return err
		}
		all = append(all, partitions...)
	}
	c.shuffles++
	random := c.Random("shuffle " + strconv.Itoa(c.shuffles))
	for _, p := range all {
		others := slices.DeleteFunc(slices.Clone(p.ISR), func(id int32) bool {
			return id == p.Leader || !c.Metadata().CanServe(id)
		})
		if len(others) == 0 {
			continue
		}
		if err := c.Elect(p.Topic, p.Partition, others[random.IntN(len(others))], false); err != nil {
			return err
		}
	}
	return nil
}

// Elect makes a replica the leader. With NoBroker that is the preferred replica or, with unclean,
// any that is running if the partition has no leader.
func (c *topicControls) Elect(topic string, index, broker int32, unclean bool) error {
	if err := c.checkController(); err != nil {
		return err
	}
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
func (c *topicControls) Reassign(topic string, index int32, replicas []int32) error {
	if err := c.checkController(); err != nil {
		return err
	}
	if _, err := c.findPartition(topic, index); err != nil {
		return err
	}
	err := c.controller.Reassign(topic, index, replicas, false)
	c.Run()
	return err.Err()
}

// SetTopicSettings changes some of a topic's settings.
func (c *topicControls) SetTopicSettings(name string, values config.Values) error {
	if err := c.checkController(); err != nil {
		return err
	}
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	values = merged(c.controller.TopicConfig(topic), values)
	if err := c.controller.CheckTopicConfig(values); err != nil {
		return err
	}
	c.controller.SetTopicConfig(name, values)
	c.Run()
	return nil
}
