package core

import (
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
)

func (f *Fault) cuts(from, to int32) bool {
	touches := func(brokers []int32) bool { return slices.Contains(brokers, from) || slices.Contains(brokers, to) }
	switch s := f.Spec.(type) {
	case faults.Isolate:
		return touches(s.Brokers) && from != faults.Clients && to != faults.Clients
	case faults.Blackhole:
		return touches(s.Brokers)
	case faults.Cut:
		return joins(s.From, s.To, from, to) || !s.OneWay && joins(s.From, s.To, to, from)
	}
	return false
}

func (f *Fault) delays(from, to int32) time.Duration {
	if s, ok := f.Spec.(faults.Latency); ok && (joins(s.From, s.To, from, to) || joins(s.From, s.To, to, from)) {
		return s.Delay
	}
	return 0
}

// joins reports whether a link leads from one side to the other. An empty second side is everyone.
func joins(first, second []int32, from, to int32) bool {
	return slices.Contains(first, from) && (len(second) == 0 || slices.Contains(second, to))
}

// stallOf returns the fault that keeps a broker from fetching a topic, or nil.
func (c *Cluster) stallOf(broker int32, topic string) *Fault {
	for _, f := range c.faults {
		if s, ok := f.Spec.(faults.Stall); ok && slices.Contains(s.Brokers, broker) && (s.Topic == "" || s.Topic == topic) {
			return f
		}
	}
	return nil
}

// lagOf returns the fault that delays a broker's fetches the most, and by how much.
func (c *Cluster) lagOf(broker int32) (worst *Fault, by time.Duration) {
	for _, f := range c.faults {
		if s, ok := f.Spec.(faults.Lag); ok && slices.Contains(s.Brokers, broker) && s.By > by {
			worst, by = f, s.By
		}
	}
	return worst, by
}

// freezeOf returns the fault that keeps metadata from a broker, or nil.
func (c *Cluster) freezeOf(broker int32) *Fault {
	for _, f := range c.faults {
		if s, ok := f.Spec.(faults.FreezeMetadata); ok && slices.Contains(s.Brokers, broker) {
			return f
		}
	}
	return nil
}

// slowestDelivery bounds how long the faults in force can keep a record on its way to a follower.
func (c *Cluster) slowestDelivery() time.Duration {
	var lag, latency time.Duration
	for _, f := range c.faults {
		switch s := f.Spec.(type) {
		case faults.Lag:
			lag = max(lag, s.By)
		case faults.Latency:
			latency = max(latency, s.Delay)
		}
	}
	return lag + 4*latency
}
