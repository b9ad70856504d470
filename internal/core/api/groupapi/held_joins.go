package groupapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
)

// On Kafka, a member that joins its group before its topic exists is helped by the delay of a group's first rebalance.
// ksim has none, for speed. This file gives it back to such a member, and to nobody else.

const initialDelaySetting = "group.initial.rebalance.delay.ms"

// kafkaInitialDelay is the default that ksim's replaces.
var kafkaInitialDelay = config.Levels{}.BrokerValue(initialDelaySetting).Millis()

// heldJoin is that of a new member, none of whose topics exists.
type heldJoin struct {
	topics   []string
	deadline *clock.Timer
	join     func()
}

// joinOnceReadable holds back a member that could be assigned nothing, until it can or Kafka would go on.
func joinOnceReadable(p *node.Process, r *frontend.Request, req *kmsg.JoinGroupRequest, join func()) {
	// A delay that the user has chosen stands, and on a frozen clock a hold would never run out.
	holdsJoins := !p.WasGiven(initialDelaySetting) && !p.Env.FrozenClock
	var topics []string
	if req.MemberID == "" && !r.Conn.Simulated && holdsJoins {
		topics = groups.SubscribedTopics(req)
	}
	if len(topics) == 0 || knowsAny(p, topics) {
		join()
		return
	}
	limit := kafkaInitialDelay
	if req.Version >= 1 {
		limit = min(limit, clock.Millis(max(0, req.RebalanceTimeoutMillis)))
	}
	held := &heldJoin{topics: topics, join: func() {
		if r.IsAwaited() { // or else the client has gone, and must not become a member
			join()
		}
	}}
	all := node.Local(p, newHeldJoins)
	held.deadline = r.Conn.Timers().After(&p.Scope, limit, func() {
		all.admit(func(h *heldJoin) bool {
			return h == held
		})
	})
	all.held = append(all.held, held)
}

func knowsAny(p *node.Process, topics []string) bool {
	return slices.ContainsFunc(topics, func(name string) bool { return p.Image.Topic(name) != nil })
}

// heldJoins are those of one process.
type heldJoins struct {
	proc *node.Process
	held []*heldJoin // oldest first
}

func newHeldJoins(p *node.Process) *heldJoins {
	all := &heldJoins{proc: p}
	p.On.NewTopics = append(p.On.NewTopics, func() {
		all.admit(func(h *heldJoin) bool { return knowsAny(p, h.topics) })
	})
	return all
}

func (all *heldJoins) admit(due func(*heldJoin) bool) {
	all.held = slices.DeleteFunc(all.held, func(h *heldJoin) bool {
		if !due(h) {
			return false
		}
		h.deadline.Stop()
		all.proc.Post(h.join)
		return true
	})
}
