package groups

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// Heartbeat handles Heartbeat. It writes nothing, yet waits for every earlier write to the partition.
func (c *Coordinator) Heartbeat(from Caller, req *kmsg.HeartbeatRequest, done func(outcome int16)) {
	if g := c.consumer(req.Group); g != nil {
		g.heartbeat(from, req, done)
		return
	}
	g := c.classic(req.Group)
	m, outcome := g.current(from, req.MemberID, req.InstanceID, req.Generation)
	if m == nil {
		done(outcome)
		return
	}
	if g.renewSession(m); g.state == PreparingRebalance {
		outcome = code.RebalanceInProgress
	}
	c.host.AfterCommit(func(refusal int16) { done(cmp.Or(refusal, outcome)) })
}

// Leave removes members from a group, and gives each its own error code.
func (c *Coordinator) Leave(id string, leavers []kmsg.LeaveGroupResponseMember, done func(refusal int16)) {
	if g := c.consumer(id); g != nil {
		g.leave(leavers, done)
		return
	}
	g := c.classic(id)
	if g == nil {
		for i := range leavers {
			leavers[i].ErrorCode = code.UnknownMemberID
		}
		done(code.None)
		return
	}
	anyLeft := false
	for i, l := range leavers {
		leavers[i].ErrorCode = g.leave(l.MemberID, l.InstanceID)
		anyLeft = anyLeft || leavers[i].ErrorCode == code.None
	}
	if anyLeft && g.state != Empty {
		g.rebalance("a member left")
	}
	if g.failsByDeadlock() {
		done(code.UnknownServerError)
		return
	}
	c.host.AfterCommit(done)
}

func (g *classic) leave(id string, instanceID *string) (refusal int16) {
	if m := withID(g.invited, id); m != nil {
		g.uninvite(m)
		return code.None
	}
	if m := g.static(instanceID); m != nil && id == "" {
		id = m.id
	}
	m, refusal := g.identify(id, instanceID)
	if m != nil {
		m.heldSync = nil // Kafka never answers it
		g.remove(m, "it leaves")
	}
	return refusal
}

func (g *classic) renewSession(m *member) { g.setSession(m, m.sessionTimeout) }

func (g *classic) setSession(m *member, timeout time.Duration) {
	m.session.Stop()
	m.session = g.c.timers(m.simulated).After(g.c.env.Scope, timeout, func() {
		// A member cannot heartbeat while the coordinator holds its request.
		if m.isNew || m.heldJoin == nil && m.heldSync == nil {
			g.evict("its session timed out", func(id string, _ bool) bool { return id == m.id })
		}
	})
}

func (g *classic) evict(why string, chosen func(id string, connected bool) bool) {
	doomed := func(m *member) bool { return chosen(m.id, m.connected()) }
	for _, m := range slices.Clone(g.invited) {
		if doomed(m) {
			g.uninvite(m)
		}
	}
	if g.removeAll(why, doomed) > 0 {
		g.rebalance("a member was removed")
	} else {
		g.endJoinsIfComplete()
	}
}

func (g *classic) removeAll(why string, doomed func(*member) bool) (count int) {
	for _, m := range slices.Clone(g.members) {
		if doomed(m) {
			g.remove(m, why)
			count++
		}
	}
	return count
}

func (g *classic) remove(m *member, why string) {
	g.c.host.Note(g.id, "loses "+m.id+": "+why)
	m.dismiss(code.UnknownMemberID, "")
	g.members = without(g.members, m)
	if len(g.members) == 0 {
		g.leader = nil
	} else if g.leader == m {
		g.leader = g.members[0]
	}
}

// uninvite does nothing with nil.
func (g *classic) uninvite(m *member) {
	if m != nil {
		m.session.Stop()
		g.invited = without(g.invited, m)
	}
}

func without(members []*member, m *member) []*member {
	return slices.DeleteFunc(members, func(other *member) bool { return other == m })
}
