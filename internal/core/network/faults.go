package network

import (
	"errors"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/effects"
)

var (
	isolations = effects.Define(effects.Kind[faults.Isolate]{
		Brokers: func(s faults.Isolate) []int32 { return s.Brokers },
	})
	blackholes = effects.Define(effects.Kind[faults.Blackhole]{
		Brokers: func(s faults.Blackhole) []int32 { return s.Brokers },
	})
	cuts = effects.Define(effects.Kind[faults.Cut]{
		Brokers: func(s faults.Cut) []int32 { return brokersAmong(s.From, s.To) },
		Check:   func(s faults.Cut, c effects.Cluster) error { return checkSides(c, s.From, s.To) },
	})
	latencies = effects.Define(effects.Kind[faults.Latency]{
		Brokers: func(s faults.Latency) []int32 { return brokersAmong(s.From, s.To) },
		Check: func(s faults.Latency, c effects.Cluster) error {
			if len(s.To) == 0 {
				s.To = append(c.BrokerIDs(), faults.Controller, faults.Clients)
			}
			return errors.Join(checkSides(c, s.From, s.To), effects.CheckDelay(s.Delay))
		},
	})
)

func brokersAmong(from, to []int32) []int32 {
	return slices.DeleteFunc(slices.Concat(from, to), func(id int32) bool {
		return id == faults.Controller || id == faults.Clients
	})
}

func checkSides(c effects.Cluster, from, to []int32) error {
	linked := func(a int32) bool {
		return slices.ContainsFunc(to, func(b int32) bool { return a != b && max(a, b) >= 0 })
	}
	if !slices.ContainsFunc(from, linked) {
		return errors.New("there is no link between these sides: " +
			"one must be a broker, and the other another broker, the controller or clients")
	}
	return c.CheckBrokers(brokersAmong(from, to)...)
}

// CutsAny reports whether a fault is of a kind that cuts links.
func CutsAny(f *effects.Fault) bool { return isolations.Is(f) || blackholes.Is(f) || cuts.Is(f) }

// SlowestLatency returns the longest delay on any link.
func SlowestLatency(set *effects.Set) (slowest time.Duration) {
	for _, s := range latencies.All(set) {
		slowest = max(slowest, s.Delay)
	}
	return slowest
}

// Cuts reports whether a fault cuts the link from one party to another.
func Cuts(f *effects.Fault, from, to int32) bool {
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

func delays(f *effects.Fault, from, to int32) time.Duration {
	if s, ok := f.Spec.(faults.Latency); ok && (joins(s.From, s.To, from, to) || joins(s.From, s.To, to, from)) {
		return s.Delay
	}
	return 0
}

// joins reports whether a link leads from one side to the other. An empty second side is everyone.
func joins(first, second []int32, from, to int32) bool {
	return slices.Contains(first, from) && (len(second) == 0 || slices.Contains(second, to))
}
