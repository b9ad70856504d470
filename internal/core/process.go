package core

import (
	"math/rand/v2"
	"strconv"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// process is one run of a broker. All that it holds is gone when it ends.
type process struct {
	*node
	queue  *clock.Queue
	scope  clock.Scope
	inbox  []*envelope // what arrived while it was paused
	random *rand.Rand
	// reconnection is posted after every disturbance.
	reconnection envelope

	// image is this broker's copy of the metadata. It can be stale.
	image *metadata.Image
	feed  feed
	// defaults are the settings of every topic that has none of its own; nil until needed.
	defaults *config.Topic

	membership
	calls       []*controllerCall // lost on the way, and to be sent again
	producerIDs producerIDs
	creating    map[string]bool // automatic topic creations: true while under way, false once failed
	loadsSlowly bool            // whether a coordinator may be in a slow load

	streams    []*stream // on which it fetches, one per leader
	backingOff []*partition
	backoff    clock.Timer
	mayJoin    func(*isr.Progress) bool

	uneven, unsaved      []*partition // what the next ISR check and the next checkpoint must look at
	isrCheck, checkpoint *clock.Ticker
	upkeep

	conns         []*Conn     // oldest first
	heldJoins     []*heldJoin // oldest first
	fetchSessions map[int32]*fetchSession
}

func (n *node) start() {
	c := n.cluster
	n.incarnations++
	p := &process{node: n, queue: &c.queue, image: metadata.NewImage()}
	p.random = c.randomIDs("broker " + strconv.Itoa(int(n.id)) + "." + strconv.Itoa(n.incarnations))
	p.backoff = p.queue.TimerFor(&p.scope, clock.Func(p.endBackoff))
	p.isrCheck = p.queue.NewTicker(&p.scope, n.tuning.MaxLag/2, p.checkISRs)
	p.checkpoint = p.queue.NewTicker(&p.scope, n.tuning.CheckpointInterval, p.saveHighWatermarks)
	p.startUpkeep()
	p.mayJoin = func(f *isr.Progress) bool {
		return p.image.CanServe(f.ID) && p.image.Broker(f.ID).Epoch == f.BrokerEpoch
	}
	p.reconnection = envelope{p, errand(p.reconnect)}
	n.proc = p
	c.traceConditions()
	p.join()
}

// end stops the process. Only a clean end saves what it knew.
func (p *process) end(clean bool, what string) {
	c := p.cluster
	c.disturb(func() {
		p.record(what)
		for _, n := range c.nodes {
			if n.proc != nil {
				n.proc.closeStreams(func(s *stream) bool { return s.follower == p || s.leader == p })
			}
		}
		p.disconnectAll()
		p.queue.End(&p.scope)
		c.clientQueue.End(&p.scope)
		for _, part := range p.replicas.list {
			if clean && !p.diskFailed {
				part.log.Close()
			} else {
				part.log.Crash()
			}
			part.release()
		}
		if clean && !p.diskFailed && p.epoch >= 0 {
			p.cleanEpoch = p.epoch
		} else if !clean {
			p.cleanEpoch = -1
		}
		p.proc = nil
		if p.serving {
			c.options.Network.Listen(p.id, false)
		}
	})
}

// post runs work in the process at the present instant, or when it resumes.
func (p *process) post(work func()) {
	p.queue.Post(&envelope{to: p, message: errand(work)})
}

func (p *process) wake() {
	p.wakeHeartbeat()
	for _, s := range p.streams {
		s.wake()
	}
}

// reconnect takes up what a fault had stopped, and stops what a new one forbids.
func (p *process) reconnect() {
	p.resendCalls()
	p.resumeHeartbeat()
	p.refollow()
	p.endSlowLoads()
	if p.fromClients.open() {
		p.disconnect(func(conn *Conn) bool { return conn.stranded })
	}
}

func (p *process) pause() {
	// A beat that falls into the pause runs when that ends, so none may be slept through.
	for _, t := range []*clock.Ticker{p.isrCheck, p.checkpoint, p.retentionCheck, p.cleaner, p.startCheckpoint} {
		t.WakeAt(p.queue.Now())
	}
	p.cluster.disturb(p.scope.Pause)
	p.record("is paused")
}

func (p *process) resume() {
	p.record("resumes")
	p.cluster.disturb(func() {
		p.scope.Resume()
		for _, e := range p.inbox {
			p.queue.Post(e)
		}
		p.inbox = nil
	})
}
