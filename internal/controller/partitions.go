package controller

import (
	"slices"
	"strconv"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// target is one partition, with the rules of its topic.
type target struct {
	topic *metadata.Topic
	index int32
	rules isr.Rules
}

func (t target) current() *metadata.Partition { return t.topic.Partitions[t.index] }

func (c *Controller) target(topic *metadata.Topic, index int32) target {
	policy := c.Policy(topic)
	return target{topic, index, isr.Rules{
		CanServe: c.Image().CanServe,
		MinISR:   isr.EffectiveMin(policy.MinISR, len(topic.Partitions[0].Replicas)),
		ELR:      c.HasELR(),
		Unclean:  policy.Unclean,
		Prefer:   metadata.NoBroker,
		Distrust: metadata.NoBroker,
	}}
}

// Policy is the settings of a topic that decide how safe its records are.
type Policy struct {
	MinISR int
	// Unclean allows an unclean election without a request for one.
	Unclean bool
	// Flushes says that each write is flushed.
	Flushes bool
}

// Policy returns that of a topic in the controller's image.
func (c *Controller) Policy(topic *metadata.Topic) Policy {
	policy, known := c.policies[topic]
	if !known {
		levels := c.Levels(topic)
		policy = Policy{
			MinISR:  levels.TopicValue(minISRSetting).Count(),
			Unclean: levels.TopicValue("unclean.leader.election.enable").Bool(),
			Flushes: levels.TopicValue("flush.messages").Int() == 1,
		}
		c.policies[topic] = policy
	}
	return policy
}

func (c *Controller) find(topic string, index int32) (target, *code.Error) {
	t := c.Image().Topic(topic)
	if t.Partition(index) == nil {
		return target{}, code.Errorf(code.UnknownTopicOrPartition, "there is no partition %s/%d", topic, index)
	}
	return c.target(t, index), nil
}

// each visits the partitions that match, in a fixed order.
func (c *Controller) each(match func(*metadata.Partition) bool, visit func(target)) {
	for _, topic := range c.Image().Topics() {
		var t target
		for i, p := range topic.Partitions {
			if !match(p) {
				continue
			}
			if t.topic == nil {
				t = c.target(topic, 0)
			}
			t.index = int32(i)
			visit(t)
		}
	}
}

// decide runs the election rules on a wanted change, and records the result.
func (c *Controller) decide(t target, want metadata.Partition, why string) *metadata.Partition {
	old := t.current()
	next, basis := isr.Decide(old, want, t.rules)
	if next != old {
		c.record(metadata.SetPartition{Topic: t.topic.Name, Index: t.index, Partition: next})
		c.Listener.Decided(Decision{Topic: t.topic, Index: t.index, Old: old, Next: next, Basis: basis, Why: why})
	}
	return next
}

// withdraw takes a broker out of every ISR.
func (c *Controller) withdraw(id int32, because string) {
	why := "broker " + strconv.Itoa(int(id)) + " " + because
	c.each(func(p *metadata.Partition) bool { return slices.Contains(p.ISR, id) }, func(t target) {
		want := *t.current()
		want.ISR = isr.Without(want.ISR, id)
		c.decide(t, want, why)
	})
}

// distrust takes a broker that may have lost records out of every ISR and ELR.
func (c *Controller) distrust(id int32) {
	why := "broker " + strconv.Itoa(int(id)) + " may have lost records"
	trusted := func(p *metadata.Partition) bool { return slices.Contains(p.ISR, id) || slices.Contains(p.ELR, id) }
	c.each(trusted, func(t target) {
		want := *t.current()
		want.ISR, t.rules.Distrust = isr.Without(want.ISR, id), id
		c.decide(t, want, why)
	})
}

func (c *Controller) leadsAny(id int32) bool {
	return slices.ContainsFunc(c.Image().Topics(), func(t *metadata.Topic) bool {
		return slices.ContainsFunc(t.Partitions, func(p *metadata.Partition) bool { return p.Leader == id })
	})
}

// AlterPartition commits a leader's proposal, or refuses it.
func (c *Controller) AlterPartition(
	id metadata.TopicID, index int32, proposal *isr.Proposal,
) (*metadata.Partition, int16) {
	topic := c.Image().TopicByID(id)
	current := topic.Partition(index)
	if current == nil {
		return nil, code.UnknownTopicID
	}
	if refusal := proposal.Check(current, c.Image()); refusal != code.None {
		return nil, refusal
	}
	want, why := *current, "a follower caught up"
	if want.ISR = proposal.ISR; len(want.ISR) < len(current.ISR) {
		why = "a follower lagged for longer than replica.lag.time.max.ms"
	}
	next := c.decide(c.target(topic, index), want, why)
	c.commit()
	if next.LeaderEpoch != current.LeaderEpoch {
		return nil, code.NewLeaderElected // the proposal completed a reassignment
	}
	return next, code.None
}
