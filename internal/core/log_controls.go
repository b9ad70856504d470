package core

import (
	"fmt"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// Compact rolls and cleans every replica of a topic whose broker is at work, whatever its dirty ratio.
func (c *topicControls) Compact(name string) error {
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	if !c.controller.Levels(topic).ResolveTopic().Compact {
		return fmt.Errorf("topic %s is not compacted; set cleanup.policy=compact on it first", name)
	}
	eachReplica := func(act func(*node.Replica)) {
		for index, state := range topic.Partitions {
			for _, id := range state.Replicas {
				if part := c.working(id, node.Key{TopicID: topic.ID, Index: int32(index)}); part != nil {
					act(part)
				}
			}
		}
		c.Run()
	}
	eachReplica((*node.Replica).HurryFollowers) // a follower cleans only what it knows to be committed
	eachReplica((*node.Replica).Compact)
	return nil
}

// working returns a broker's replica if the broker can act on it now, or nil.
func (c *topicControls) working(broker int32, key node.Key) *node.Replica {
	if part := c.nodes.Stored(broker, key); part != nil && part.State != nil && !part.Proc.DiskFailed &&
		!part.Proc.Scope.Paused() {
		return part
	}
	return nil
}

// Trim deletes the records before an offset as DeleteRecords does, without waiting for followers
// that a fault holds up.
func (c *topicControls) Trim(name string, index int32, offset int64) error {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return err
	}
	part := c.working(topic.Partitions[index].Leader, node.Key{TopicID: topic.ID, Index: index})
	if part == nil {
		return fmt.Errorf("%s/%d has no running leader", name, index)
	}
	_, _, refusal := part.Proc.Trim(topic, index, offset)
	c.Run()
	return refusal.Err()
}

// Corrupt damages a broker's copy of the batch at an offset or, with metadata.NoBroker, the leader's.
func (c *topicControls) Corrupt(name string, index int32, offset int64, broker int32) error {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return err
	}
	if metadata.IsInternal(name) {
		return fmt.Errorf("%s cannot be corrupted: its coordinators check no checksums", name)
	}
	if broker == metadata.NoBroker {
		if broker = topic.Partitions[index].Leader; broker == metadata.NoBroker {
			return fmt.Errorf("%s/%d has no leader; name a replica with broker=B", name, index)
		}
	} else if err := c.CheckBrokers(broker); err != nil {
		return err
	}
	part := c.nodes.Stored(broker, node.Key{TopicID: topic.ID, Index: index})
	if part == nil {
		return fmt.Errorf("broker %d has no replica of %s/%d", broker, name, index)
	}
	if !c.nodes.Find(broker).Corrupt(part, offset) {
		return fmt.Errorf("broker %d has no record at offset %d of %s/%d; its log starts at %d and ends at %d",
			broker, offset, name, index, part.Log.Start(), part.Log.End())
	}
	return nil
}

// Recreate replaces a topic with an empty one that has the same replicas and settings, and a new id.
func (c *topicControls) Recreate(name string) error {
	if err := c.checkController(); err != nil {
		return err
	}
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	refusal := c.controller.RecreateTopic(topic)
	c.Run()
	return refusal.Err()
}
