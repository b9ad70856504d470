package core

import "fmt"

// Compact rolls and cleans every replica of a topic whose broker is at work, whatever its dirty ratio.
func (c *Cluster) Compact(name string) error {
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	if !c.controller.Levels(topic).ResolveTopic().Compact {
		return fmt.Errorf("topic %s is not compacted; set cleanup.policy=compact on it first", name)
	}
	eachReplica := func(act func(*partition)) {
		for index, state := range topic.Partitions {
			for _, id := range state.Replicas {
				if part := c.working(id, partitionKey{topic.ID, int32(index)}); part != nil {
					act(part)
				}
			}
		}
		c.Run()
	}
	eachReplica((*partition).hurryFollowers) // a follower cleans only what it knows to be committed
	eachReplica(func(part *partition) {
		if part.log.Config.Compact {
			part.log.Roll(c.Now())
			part.compact()
			part.tend()
		}
	})
	return nil
}

// working returns a broker's replica if the broker can act on it now, or nil.
func (c *Cluster) working(broker int32, key partitionKey) *partition {
	if part := c.stored(broker, key); part != nil && part.state != nil && !part.proc.diskFailed && !part.proc.scope.Paused() {
		return part
	}
	return nil
}

// Trim deletes the records before an offset as DeleteRecords does, without waiting for followers
// that a fault holds up.
func (c *Cluster) Trim(name string, index int32, offset int64) error {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return err
	}
	part := c.working(topic.Partitions[index].Leader, partitionKey{topic.ID, index})
	if part == nil {
		return fmt.Errorf("%s/%d has no running leader", name, index)
	}
	_, _, refusal := part.proc.trim(topic, index, offset)
	c.Run()
	return refusal.Err()
}

// Recreate replaces a topic with an empty one that has the same replicas and settings, and a new id.
func (c *Cluster) Recreate(name string) error {
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	refusal := c.controller.RecreateTopic(topic)
	c.Run()
	return refusal.Err()
}
