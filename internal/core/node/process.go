package node

import (
	"math/rand/v2"
	"strconv"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/controllerlink"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/metadata"
)

// Process is one run of a broker. All that it holds is gone when it ends.
//
// Invariants:
//   - It acts only on its own copy of the metadata, however stale, and reaches the controller only through its link.
//   - Its timers are in its scope and its messages go to its inbox, so none runs while it is paused, or once it
//     has ended.
type Process struct {
	*Node
	Queue      *clock.Queue
	Scope      clock.Scope
	Inbox      network.Inbox
	Random     *rand.Rand
	Controller *controllerlink.Link
	// Image is this broker's copy of the metadata.
	Image *metadata.Image

	// Epoch is that of its registration, or -1.
	Epoch int64
	// Serving is set when it is first unfenced. From then on it serves, even without the controller.
	Serving    bool
	DiskFailed bool
	startedAt  clock.Time

	membership  membership
	applier     applier
	fetcher     fetcher
	isrWatch    isrWatch
	upkeep      upkeep
	producerIDs producerIDs
	throttles   throttles
	wall        wallClock
	heldLocks   []*logLock
	creating    map[string]bool // automatic topic creations: true while under way, false once failed

	// reconnection is posted after every change of conditions.
	reconnection network.Envelope
	locals       []any
	// On is how the packages above this one follow the process.
	On Hooks
}

// Hooks are lists of work to do in a process.
type Hooks struct {
	// End runs as the process ends, Reconnect after the faults or any process have changed, and NewTopics when its
	// metadata may have gained a topic.
	End, Reconnect, NewTopics []func()
}

func runAll(hooks []func()) {
	for _, hook := range hooks {
		hook()
	}
}

// Local returns the state of type T that a package above this one keeps in a process. start makes it on first use.
func Local[T any](p *Process, start func(*Process) *T) *T {
	for _, local := range p.locals {
		if state, ok := local.(*T); ok {
			return state
		}
	}
	state := start(p)
	p.locals = append(p.locals, state)
	return state
}

func (n *Node) start() {
	n.Incarnations++
	p := &Process{Node: n, Queue: &n.Env.Queue, Image: metadata.NewImage(), Epoch: -1, startedAt: n.Env.Queue.Now()}
	p.Random = n.set.Random("broker " + strconv.Itoa(int(n.ID)) + "." + strconv.Itoa(n.Incarnations))
	p.Inbox.Scope, p.applier.proc, p.producerIDs.proc = &p.Scope, p, p
	p.Controller = n.set.Controller.Connect(n.ID, n.toController, &p.Inbox, &p.applier)
	p.fetcher.start(p)
	p.isrWatch.start(p)
	p.upkeep.start(p)
	p.setClock()
	p.reconnection = network.Envelope{To: &p.Inbox, Message: network.Task(p.reconnect)}
	n.Proc = p
	n.set.Observer.ConditionsChanged()
	p.membership.start(p)
}

// End stops the process. Only a clean end saves what it knew.
func (p *Process) End(clean bool, what string) {
	clean = clean && !p.DiskFailed && !p.DiskIsFull()
	p.set.changeConditions(func() {
		p.record(what)
		for _, n := range p.set.list {
			if n.Proc != nil {
				n.Proc.fetcher.closeStreams(func(s *stream) bool { return s.follower == p || s.leader == p })
			}
		}
		runAll(p.On.End)
		p.Queue.End(&p.Scope)
		p.Env.ClientQueue.End(&p.Scope)
		for _, part := range p.Replicas.List {
			if clean {
				part.Log.Close()
			} else {
				part.Log.Crash()
			}
			part.unload()
		}
		if clean && p.Epoch >= 0 {
			p.CleanEpoch = p.Epoch
		} else if !clean {
			p.CleanEpoch = -1
		}
		// A client's idle connection can outlast the process, and must not keep the logs of a wiped disk alive.
		p.fetcher.backingOff, p.isrWatch.lagging, p.heldLocks = nil, nil, nil
		p.upkeep.awaiting, p.upkeep.unsaved, p.upkeep.unsavedStarts = nil, nil, nil
		p.Controller.Close()
		p.Proc = nil
		if p.Serving {
			p.set.Listen(p.ID, false)
		}
	})
}

// Post runs work in the process at the present instant, or when it resumes.
func (p *Process) Post(work func()) {
	p.Queue.Post(&network.Envelope{To: &p.Inbox, Message: network.Task(work)})
}

// reconnect takes up what a fault had stopped, and stops what a new one forbids.
func (p *Process) reconnect() {
	p.Controller.ResendCalls()
	if p.Controller.Reconnected() {
		p.membership.heartbeat()
	}
	p.fetcher.refollow()
	p.finishSlowAppends()
	p.setClock()
	if p.DiskIsFull() {
		p.upkeep.checkpoint.Wake() // Kafka writes one even if nothing has changed
	}
	for _, part := range p.Replicas.List {
		if part.Coordinator != nil {
			part.Coordinator.FaultsChanged()
		}
	}
	runAll(p.On.Reconnect)
}

// Pause freezes a process that is not paused. What arrives waits.
func (p *Process) Pause() {
	// A beat that falls into the pause runs when that ends, so none may be slept through.
	u := &p.upkeep
	for _, t := range []*clock.Ticker{
		&p.isrWatch.check, &u.checkpoint, &u.retentionCheck, &u.cleaner, &u.startCheckpoint,
	} {
		t.WakeAt(p.Queue.Now())
	}
	p.set.changeConditions(p.Scope.Pause)
	p.record("is paused")
}

// Resume ends a pause.
func (p *Process) Resume() {
	p.record("resumes")
	p.set.changeConditions(func() { p.Inbox.Resume(p.Queue) })
}

// Stop begins a controlled shutdown. run must handle all that is due at the present instant.
func (p *Process) Stop(run func()) { p.membership.stop(run) }

// FailDisk takes the directory that holds the broker's replicas offline.
func (p *Process) FailDisk() {
	if dirs := p.Setting("log.dirs").List(); len(dirs) == 1 {
		p.End(false, "halts: its only log directory failed")
		return
	}
	p.record("loses its disk")
	p.set.changeConditions(func() { p.DiskFailed = true })
	for _, part := range p.Replicas.List {
		if part.Proc == p {
			part.takeRole()
		}
	}
	p.membership.heartbeat()
	p.Queue.After(&p.Scope, p.Setting("log.dir.failure.timeout.ms").Millis(), func() {
		if self := p.Image.Broker(p.ID); self == nil || !self.DiskFailed {
			p.End(false, "halts: the controller did not learn of its failed disk in time")
		}
	})
}
