package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/isr"
)

// Reassign starts moving a partition to other replicas. It completes once the new ones are in sync.
func (c *Controller) Reassign(topic string, index int32, replicas []int32, keepFactor bool) *code.Error {
	t, err := c.find(topic, index)
	if err != nil {
		return err
	}
	if err := c.checkAssignment(replicas); err != nil {
		return err
	}
	want := *t.current()
	if factor := len(want.Replicas) - len(want.Removing); keepFactor && len(replicas) != factor {
		return code.Errorf(code.InvalidReplicationFactor,
			"the request forbids a change of replication factor, and %s/%d would go from %d to %d", topic, index,
			factor, len(replicas))
	}
	adding, removing := isr.Without(replicas, want.Replicas...), isr.Without(want.Replicas, replicas...)
	slices.Sort(adding)
	slices.Sort(removing)
	want.Replicas = slices.Concat(replicas, removing)
	// Kafka keeps a running reassignment's list where the new one is empty. A replica can so be in both.
	if len(adding) > 0 {
		want.Adding = adding
	}
	if len(removing) > 0 {
		want.Removing = removing
	}
	c.decide(t, want, "the partition is reassigned")
	c.commit()
	return nil
}

// CancelReassignment drops the replicas that a reassignment was adding.
func (c *Controller) CancelReassignment(topic string, index int32) *code.Error {
	t, err := c.find(topic, index)
	if err != nil {
		return err
	}
	want := *t.current()
	if len(want.Adding)+len(want.Removing) == 0 {
		return &code.Error{Code: code.NoReassignmentInProgress}
	}
	want.Replicas, want.ISR = isr.Without(want.Replicas, want.Adding...), isr.Without(want.ISR, want.Adding...)
	want.Adding, want.Removing = nil, nil
	if len(want.ISR) == 0 {
		if !t.rules.Unclean {
			return code.Errorf(code.InvalidReplicaAssignment,
				"none of the earlier replicas of %s/%d is in sync, "+
					"so going back to them needs unclean.leader.election.enable", topic, index)
		}
		if !slices.ContainsFunc(want.Replicas, c.Image().CanServe) {
			want.ISR = want.Replicas[:1:1]
		}
	}
	c.decide(t, want, "the reassignment is cancelled")
	c.commit()
	return nil
}
