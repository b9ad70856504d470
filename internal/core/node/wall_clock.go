package node

import (
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/effects"
)

// maxSkew keeps every date after 1970.
const maxSkew = 3650 * 24 * time.Hour

var skews = effects.Define(effects.Kind[faults.Skew]{
	Brokers: func(s faults.Skew) []int32 { return s.Brokers },
	Check: func(s faults.Skew, c effects.Cluster) error {
		if s.By == 0 || s.By.Abs() > maxSkew {
			return fmt.Errorf("a skew must not be zero, and at most 3650d either way, not %v; heal ends one", s.By)
		}
		return c.CheckBrokers(s.Brokers...)
	},
})

// wallClock is how far a broker's date is from the cluster's.
//
// Invariant: it changes only together with the Origin of the process's logs, from which their upkeep is scheduled.
type wallClock struct {
	fault *effects.Fault // nil while it is right
	ahead time.Duration
	// setAt is when it last changed, and atCheck what it was at the last check for silent producers before that.
	setAt   clock.Time
	atCheck time.Duration
}

// NowMillis returns the date by this broker's clock, for a batch that it checks or stamps.
func (p *Process) NowMillis() int64 {
	if p.wall.fault != nil {
		p.wall.fault.Hit()
	}
	return p.Env.Date().Add(p.wall.ahead).UnixMilli()
}

func (p *Process) logOrigin() int64 { return p.Env.Start.Add(p.wall.ahead).UnixMilli() }

// aheadAt is right for the instant of the latest check for silent producers.
func (w *wallClock) aheadAt(check clock.Time) time.Duration {
	if check <= w.setAt {
		return w.atCheck
	}
	return w.ahead
}

// setClock follows the start of the process, and each change of the faults.
func (p *Process) setClock() {
	var ahead time.Duration
	p.wall.fault = nil
	for f, s := range skews.All(&p.Env.Faults) {
		if slices.Contains(s.Brokers, p.ID) {
			p.wall.fault, ahead = f, s.By
		}
	}
	if ahead == p.wall.ahead {
		return
	}
	loaded := slices.DeleteFunc(slices.Clone(p.Replicas.List), func(part *Replica) bool { return part.Proc != p })
	for _, part := range loaded {
		part.Log.Producers() // those that expired by the old clock stay forgotten
	}
	p.wall = wallClock{p.wall.fault, ahead, p.Queue.Now(), p.wall.aheadAt(p.upkeep.latestProducerCheck())}
	for _, part := range loaded {
		part.Log.Origin = p.logOrigin()
		part.scheduleUpkeep()
	}
}
