package core

import (
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// The trace holds each change of state as it is made, so that a timeline can show any moment.

// traceConditions records what has changed about the brokers and the faults in force.
func (c *Cluster) traceConditions() {
	if c.trace.EventsOnly {
		return
	}
	for _, n := range c.nodes {
		now := trace.Condition{State: "down", Fenced: c.controller.Image().Unfenced(n.id) == nil}
		if p := n.proc; p != nil {
			now.State, now.DiskFailed = p.state(), p.diskFailed
		}
		c.trace.SetBroker(c.Now(), n.id, now)
	}
	active := make([]trace.ActiveFault, len(c.faults))
	for i, f := range c.faults {
		active[i] = trace.ActiveFault{Identity: f, Fault: trace.Fault{Text: f.Text, Brokers: aimOf(f.Spec)}}
	}
	c.trace.SetFaults(c.Now(), active)
}

func aimOf(f faults.Fault) []int32 {
	between := func(from, to []int32) []int32 {
		return slices.DeleteFunc(slices.Concat(from, to), func(id int32) bool { return id < 0 })
	}
	switch f := f.(type) {
	case faults.Stall:
		return f.Brokers
	case faults.Lag:
		return f.Brokers
	case faults.Isolate:
		return f.Brokers
	case faults.Blackhole:
		return f.Brokers
	case faults.FreezeMetadata:
		return f.Brokers
	case faults.Inject:
		return f.Brokers
	case faults.Cut:
		return between(f.From, f.To)
	case faults.Latency:
		return between(f.From, f.To)
	}
	return nil
}

func (c *Cluster) tracePartition(topic *metadata.Topic, index int32, state *metadata.Partition) {
	c.trace.SetPartition(c.Now(), trace.Partition{Topic: topic.Name, Index: index}, trace.Assignment{TopicID: topic.ID, State: state})
}

// traceChange records a change of metadata other than a decision about an existing partition.
func (c *Cluster) traceChange(change metadata.Change) {
	switch change := change.(type) {
	case metadata.AddTopic:
		for i, state := range change.Partitions {
			c.tracePartition(&change.Topic, int32(i), state)
		}
	case metadata.SetPartition:
		if change.Epoch == 0 {
			c.tracePartition(c.Metadata().Topic(change.Topic), change.Index, change.Partition)
		}
	case metadata.RemoveTopic:
		c.trace.RemoveTopic(c.Now(), change.Name)
	case metadata.SetBroker:
		c.traceConditions()
	case metadata.RemoveBroker:
		if c.node(change.ID) == nil {
			c.trace.SetBroker(c.Now(), change.ID, trace.Condition{})
		}
	}
}
