package observe

import (
	"slices"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// The trace holds each change of state as it is made, so that a timeline can show any moment.

// traceConditions records what has changed about the brokers and the faults in force.
func (o *Observer) traceConditions() {
	if o.Trace.EventsOnly {
		return
	}
	for _, n := range o.nodes.All() {
		now := trace.Condition{State: n.State(), Kafka: n.Kafka.Name, Fenced: o.controller.Image().Unfenced(n.ID) == nil}
		if p := n.Proc; p != nil {
			now.DiskFailed = p.DiskFailed
		}
		o.Trace.SetBroker(o.now(), n.ID, now)
	}
	active := make([]trace.ActiveFault, len(o.env.Faults.Active()))
	for i, f := range o.env.Faults.Active() {
		active[i] = trace.ActiveFault{Identity: f, Fault: trace.Fault{Text: f.Text, Brokers: f.Brokers()}}
	}
	if state := o.controller.State(); state != "running" {
		text := "the controller is " + state
		fault := trace.Fault{Text: text, Brokers: []int32{trace.Controller}}
		active = append(active, trace.ActiveFault{Identity: text, Fault: fault})
		// The trace wants the oldest first.
		slices.SortStableFunc(active, o.Trace.OldestFirst)
	}
	o.Trace.SetFaults(o.now(), active)
}

func (o *Observer) tracePartition(topic *metadata.Topic, index int32, state *metadata.Partition) {
	o.Trace.SetPartition(o.now(), trace.Partition{Topic: topic.Name, Index: index}, trace.Assignment{
		TopicID: topic.ID, State: state,
	})
}

// traceChange records a change of metadata other than a decision about an existing partition.
func (o *Observer) traceChange(change metadata.Change) {
	switch change := change.(type) {
	case metadata.AddTopic:
		for i, state := range change.Partitions {
			o.tracePartition(&change.Topic, int32(i), state)
		}
	case metadata.SetPartition:
		if change.Epoch == 0 {
			o.tracePartition(o.controller.Image().Topic(change.Topic), change.Index, change.Partition)
		}
	case metadata.RemoveTopic:
		o.Trace.RemoveTopic(o.now(), change.Name)
	case metadata.SetBroker:
		o.traceConditions()
	case metadata.RemoveBroker:
		if o.nodes.Find(change.ID) == nil {
			o.Trace.SetBroker(o.now(), change.ID, trace.Condition{})
		}
	}
}
