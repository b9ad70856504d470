package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

const electionAsked = "an election was asked for"

func (c *Controller) electWhereLeaderless() {
	c.each(func(p *metadata.Partition) bool { return p.Leader == metadata.NoBroker }, func(t target) {
		t.rules.ELR = c.HasELR() || len(t.current().ELR) > 0 // turning the feature off does not forget who was eligible
		c.decide(t, *t.current(), "the partition had no leader")
	})
}

// electLeaderless is the periodic check that notices when unclean election was turned on.
func (c *Controller) electLeaderless() (again bool) {
	c.electWhereLeaderless()
	c.commit()
	return false
}

func (c *Controller) restorePreferredLeaders() (again bool) {
	if !c.Levels(nil).BrokerValue("auto.leader.rebalance.enable").Bool() {
		return false
	}
	preferredIsBack := func(p *metadata.Partition) bool {
		return p.Leader != p.Replicas[0] && c.inSync(p, p.Replicas[0])
	}
	c.each(preferredIsBack, func(t target) {
		t.rules.Prefer = t.current().Replicas[0]
		c.decide(t, *t.current(), "the preferred leader is back")
	})
	c.commit()
	return false
}

func (c *Controller) inSync(p *metadata.Partition, id int32) bool {
	return slices.Contains(p.ISR, id) && c.Image().CanServe(id)
}

// ElectPreferred gives a partition to its first replica, as ElectLeaders does.
func (c *Controller) ElectPreferred(topic string, index int32) *code.Error {
	t, err := c.find(topic, index)
	if err != nil {
		return err
	}
	return c.Elect(topic, index, t.current().Replicas[0], false)
}

// ElectUnclean gives a leaderless partition to any replica that can serve, as ElectLeaders does.
func (c *Controller) ElectUnclean(topic string, index int32) *code.Error {
	t, err := c.find(topic, index)
	if err != nil {
		return err
	}
	if leader := t.current().Leader; leader != metadata.NoBroker {
		return code.Errorf(code.ElectionNotNeeded, "broker %d leads %s/%d", leader, topic, index)
	}
	defer c.commit()
	t.rules.Unclean = true
	if c.decide(t, *t.current(), electionAsked).Leader == metadata.NoBroker {
		return code.Errorf(code.EligibleLeadersNotAvailable, "no replica of %s/%d is running", topic, index)
	}
	return nil
}

// Elect gives a partition to a chosen replica. Without unclean, that replica must be in sync.
func (c *Controller) Elect(topic string, index, id int32, unclean bool) *code.Error {
	t, err := c.find(topic, index)
	if err != nil {
		return err
	}
	want := *t.current()
	switch {
	case want.Leader == id:
		return code.Errorf(code.ElectionNotNeeded, "broker %d leads %s/%d", id, topic, index)
	case !slices.Contains(want.Replicas, id):
		return code.Errorf(code.PreferredLeaderNotAvailable, "broker %d is no replica of %s/%d; its replicas are %s",
			id, topic, index, trace.IDs(want.Replicas))
	case !c.Image().CanServe(id):
		return code.Errorf(code.PreferredLeaderNotAvailable, "broker %d is fenced, stopping or without a disk", id)
	case c.inSync(&want, id):
		t.rules.Prefer = id
	case unclean:
		t.rules.Unclean, t.rules.CanServe = true, func(candidate int32) bool { return candidate == id }
	default:
		return code.Errorf(code.PreferredLeaderNotAvailable, "broker %d is not in the ISR of %s/%d, which is %s",
			id, topic, index, trace.IDs(want.ISR))
	}
	c.decide(t, want, electionAsked)
	c.commit()
	return nil
}

// Reelect gives the leader of an existing partition a new epoch.
func (c *Controller) Reelect(topic string, index int32) {
	next := *c.Image().Topic(topic).Partition(index)
	next.Epoch++
	next.LeaderEpoch++
	c.Store(metadata.SetPartition{Topic: topic, Index: index, Partition: &next})
}
