package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/isr"
)

// Reassign starts moving a partition to other replicas. It completes once the new ones are in sync.
func (c *Controller) Reassign(topic string, index int32, replicas []int32) *code.Error {
	t, err := c.find(topic, index)
	if err != nil {
		return err
	}
	if err := c.checkAssignment(replicas); err != nil {
		return err
	}
	want := *t.current()
	want.Adding = isr.Without(replicas, isr.Without(want.Replicas, want.Adding...)...)
	want.Removing = isr.Without(want.Replicas, replicas...)
	want.Replicas = slices.Concat(replicas, want.Removing)
	c.decide(t, want, "the partition is reassigned")
	c.commit()
	return nil
}

func (c *Controller) checkAssignment(replicas []int32) *code.Error {
	if len(replicas) == 0 {
		return code.Errorf(code.InvalidReplicaAssignment, "a partition needs at least one replica")
	}
	for i, id := range replicas {
		if c.image.Broker(id) == nil {
			return code.Errorf(code.InvalidReplicaAssignment, "there is no broker %d; the registered brokers are %s", id, c.brokerList())
		}
		if slices.Contains(replicas[:i], id) {
			return code.Errorf(code.InvalidReplicaAssignment, "broker %d is named twice among the replicas", id)
		}
	}
	return nil
}
