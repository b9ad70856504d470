package core

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

// A member that joins its group before its topic exists is helped on Kafka by two delays: that of a
// group's first rebalance, and the moment that creating a topic takes. ksim has neither, for speed.
// This file gives both back to such a member, and to nobody else.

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
func (p *process) joinOnceReadable(r *Request, req *kmsg.JoinGroupRequest, join func()) {
	var topics []string
	if req.MemberID == "" && !r.conn.Simulated && p.holdsJoins() {
		topics = groups.SubscribedTopics(req)
	}
	if len(topics) == 0 || slices.ContainsFunc(topics, p.knowsTopic) {
		join()
		return
	}
	limit := kafkaInitialDelay
	if req.Version >= 1 {
		limit = min(limit, clock.Millis(max(0, req.RebalanceTimeoutMillis)))
	}
	held := &heldJoin{topics: topics, join: func() {
		if r.conn.current == r { // or else the client has gone, and must not become a member
			join()
		}
	}}
	held.deadline = r.conn.timers().After(&p.scope, limit, func() { p.releaseJoins(func(h *heldJoin) bool { return h == held }) })
	p.heldJoins = append(p.heldJoins, held)
}

// holdsJoins is false if the user has chosen a delay, or if a hold would never run out.
func (p *process) holdsJoins() bool {
	c := p.cluster
	_, forAll := c.perBroker[metadata.NoBroker][initialDelaySetting]
	_, forThis := c.perBroker[p.id][initialDelaySetting]
	return !forAll && !forThis && !c.options.FrozenClock
}

func (p *process) knowsTopic(name string) bool { return p.image.Topic(name) != nil }

func (p *process) releaseReadableJoins() {
	p.releaseJoins(func(h *heldJoin) bool { return slices.ContainsFunc(h.topics, p.knowsTopic) })
}

func (p *process) releaseJoins(due func(*heldJoin) bool) {
	p.heldJoins = slices.DeleteFunc(p.heldJoins, func(h *heldJoin) bool {
		if !due(h) {
			return false
		}
		h.deadline.Stop()
		p.post(h.join)
		return true
	})
}

// missedTopicsLast bounds how much later a member is told again that a topic is missing.
const missedTopicsLast = 5 * time.Second

// missedTopics has the creation of a topic outlast the rebalance in which a member found it missing: its
// connection is told so once more afterwards. Otherwise a member that then watches for a change in its
// topics would never see one, and would keep its empty assignment.
type missedTopics struct {
	// joining is set from a JoinGroup until the SyncGroup that follows it.
	joining bool
	// at is on the client's clock.
	at map[string]clock.Time
}

// missTopic notes that the client is told that a topic does not exist.
func (conn *Conn) missTopic(name string) {
	if m := &conn.missed; m.joining && !conn.Simulated {
		if m.at == nil {
			m.at = map[string]clock.Time{}
		}
		m.at[name] = conn.timers().Now()
	}
}

// missesTopicAgain reports whether this is the one answer that must still lack a topic.
func (conn *Conn) missesTopicAgain(name string) bool {
	at, missed := conn.missed.at[name]
	delete(conn.missed.at, name)
	return missed && !conn.missed.joining && conn.timers().Now()-at < missedTopicsLast
}
