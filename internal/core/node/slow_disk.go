package node

import (
	"errors"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/effects"
)

var slowDisks = effects.Define(effects.Kind[faults.SlowDisk]{
	Brokers: func(s faults.SlowDisk) []int32 { return s.Brokers },
	Check: func(s faults.SlowDisk, c effects.Cluster) error {
		return errors.Join(c.CheckBrokers(s.Brokers...), effects.CheckDelay(s.Takes))
	},
})

// slowDisk returns the fault that slows the broker's appends the most, and how long each takes.
func (n *Node) slowDisk() (worst *effects.Fault, takes time.Duration) {
	for f, s := range slowDisks.All(&n.Env.Faults) {
		if slices.Contains(s.Brokers, n.ID) && s.Takes > takes {
			worst, takes = f, s.Takes
		}
	}
	return worst, takes
}

// logLock is the lock of a leader's log, which a slow append holds.
//
// Invariant: while any turn waits, the first has the lock, and the timer is set for its end.
type logLock struct {
	proc  *Process
	turns []turn
	timer clock.Timer
}

// turn is work that needs the lock. appends is asked when it gets that, and done runs when it lets go.
type turn struct {
	appends func() bool
	done    func()
}

// IsSlow reports whether an append would have to wait.
func (part *Replica) IsSlow() bool {
	slow, _ := part.Proc.slowDisk()
	return slow != nil || part.isLocked()
}

func (part *Replica) isLocked() bool { return part.lock != nil && len(part.lock.turns) > 0 }

// TakeTurn runs done after the appends that wait for the disk and, if appends then says so, after one more.
func (part *Replica) TakeTurn(appends func() bool, done func()) {
	if p := part.Proc; part.lock == nil {
		part.lock = &logLock{proc: p}
		part.lock.timer = p.Queue.TimerFor(&p.Scope, clock.Func(part.lock.release))
	}
	l := part.lock
	if l.turns = append(l.turns, turn{appends, done}); len(l.turns) == 1 {
		l.proc.heldLocks = append(l.proc.heldLocks, l)
		l.acquire()
	}
}

// AfterAppends runs done once the disk has caught up with what AppendOwn was given.
func (part *Replica) AfterAppends(done func()) {
	if part.isLocked() {
		part.TakeTurn(func() bool { return false }, done)
	} else {
		done()
	}
}

func (l *logLock) acquire() {
	slow, takes := l.proc.slowDisk()
	if slow == nil || !l.turns[0].appends() {
		takes = 0
	} else {
		slow.Hit()
	}
	l.timer.Reset(takes)
}

func (l *logLock) release() {
	l.turns[0].done()
	if l.turns[0], l.turns = (turn{}), l.turns[1:]; len(l.turns) > 0 {
		l.acquire()
	} else {
		l.proc.heldLocks = slices.DeleteFunc(l.proc.heldLocks, func(other *logLock) bool { return other == l })
	}
}

// finishSlowAppends follows a change of the faults.
func (p *Process) finishSlowAppends() {
	if slow, _ := p.slowDisk(); slow == nil {
		for _, l := range p.heldLocks {
			l.timer.Reset(0)
		}
	}
}

// HasSlowAppends reports whether any append waits for the disk.
func (p *Process) HasSlowAppends() bool { return len(p.heldLocks) > 0 }
