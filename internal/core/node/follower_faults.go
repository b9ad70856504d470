package node

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/network"
)

var (
	stalls = effects.Define(effects.Kind[faults.Stall]{
		Brokers: func(s faults.Stall) []int32 { return s.Brokers },
		Check: func(s faults.Stall, c effects.Cluster) (err error) {
			if s.Topic != "" {
				err = c.CheckTopic(s.Topic)
			}
			return cmp.Or(err, c.CheckBrokers(s.Brokers...))
		},
	})
	lags = effects.Define(effects.Kind[faults.Lag]{
		Brokers: func(s faults.Lag) []int32 { return s.Brokers },
		Check: func(s faults.Lag, c effects.Cluster) error {
			return errors.Join(c.CheckBrokers(s.Brokers...), effects.CheckDelay(s.By))
		},
	})
)

// StallOf returns the fault that keeps a broker from fetching a topic, or nil.
func StallOf(set *effects.Set, broker int32, topic string) *effects.Fault {
	for f, s := range stalls.All(set) {
		if slices.Contains(s.Brokers, broker) && (s.Topic == "" || s.Topic == topic) {
			return f
		}
	}
	return nil
}

// lagOf returns the fault that delays a broker's fetches the most, and by how much.
func lagOf(set *effects.Set, broker int32) (worst *effects.Fault, by time.Duration) {
	for f, s := range lags.All(set) {
		if slices.Contains(s.Brokers, broker) && s.By > by {
			worst, by = f, s.By
		}
	}
	return worst, by
}

// SlowestDelivery bounds how long the faults in force can keep a record on its way to a follower.
func SlowestDelivery(set *effects.Set) time.Duration {
	var lag time.Duration
	for _, s := range lags.All(set) {
		lag = max(lag, s.By)
	}
	var disk time.Duration
	for _, s := range slowDisks.All(set) {
		disk = max(disk, s.Takes)
	}
	return lag + 2*disk + 4*network.SlowestLatency(set)
}
