package groups

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// rebalance starts collecting joins unless the group does so already, and goes on if it has them all.
func (g *classic) rebalance(why string) {
	if was := g.state; was != PreparingRebalance {
		g.c.host.Note(g.id, "starts a rebalance: "+why)
		if was == CompletingRebalance {
			g.abandonSyncs(code.RebalanceInProgress)
		}
		g.enter(PreparingRebalance)
		if was == Empty {
			g.gather(g.c.initialDelay, g.rebalanceTimeout()-g.c.initialDelay)
		} else {
			g.setDeadline(g.endJoins)
		}
	}
	g.endJoinsIfComplete()
}

func (g *classic) endJoinsIfComplete() {
	missing := func(m *member) bool { return !m.hasJoined() }
	if g.state == PreparingRebalance && !g.gathering && len(g.invited) == 0 &&
		!slices.ContainsFunc(g.members, missing) {
		g.endJoins()
	}
}

// gather delays a first rebalance for as long as newcomers arrive, and time is left.
func (g *classic) gather(delay, left time.Duration) {
	g.gathering, g.newcomer = true, false
	g.deadline = g.c.env.ClusterTime.After(g.c.env.Scope, delay, func() {
		if g.newcomer && left > 0 {
			g.gather(min(g.c.initialDelay, left), left-delay)
		} else {
			g.endJoins()
		}
	})
}

func (g *classic) rebalanceTimeout() (longest time.Duration) {
	for _, m := range g.members {
		longest = max(longest, m.rebalanceTimeout)
	}
	return longest
}

// setDeadline gives the members one rebalance timeout. Skipped time counts only if none is real.
func (g *classic) setDeadline(then func()) {
	anyReal := slices.ContainsFunc(g.members, func(m *member) bool { return !m.simulated })
	g.deadline.Stop()
	g.deadline = g.c.timers(!anyReal).After(g.c.env.Scope, g.rebalanceTimeout(), then)
}

// endJoins starts the next generation, with those that have joined and all static members.
func (g *classic) endJoins() {
	first := g.gathering
	g.deadline.Stop()
	g.gathering = false
	g.removeAll("it did not join within the rebalance timeout", func(m *member) bool {
		return !m.hasJoined() && m.instanceID == nil
	})
	if len(g.members) == 0 {
		g.generation, g.protocol = g.generation+1, ""
		g.subscribed = g.readSubscriptions()
		g.enter(Empty)
		g.c.host.Note(g.id, fmt.Sprintf("is empty in generation %d", g.generation))
		g.store()
		return
	}
	if !g.leader.hasJoined() {
		i := slices.IndexFunc(g.members, (*member).hasJoined)
		if i < 0 { // only silent static members are left, until their sessions end
			g.awaitStaticMembers()
			return
		}
		g.leader = g.members[i]
	}
	if g.generation++; !g.agrees() {
		g.gathering, g.deadlocked = first, !first
		return
	}
	g.protocol = g.vote()
	g.subscribed = g.readSubscriptions()
	g.enter(CompletingRebalance)
	for _, m := range g.members {
		m.isNew, m.owesSync = false, true
		m.answerJoin(g.joined(m))
		g.renewSession(m)
	}
	g.setDeadline(g.endSyncs)
}

func (g *classic) awaitStaticMembers() {
	if g.rebalanceTimeout() > 0 { // or the deadline would come again and again at one instant
		g.setDeadline(g.endJoins)
	}
}

// agrees reports whether the members have a protocol in common. They may not if one lists a name twice.
func (g *classic) agrees() bool {
	return !slices.ContainsFunc(g.members, func(m *member) bool {
		return !slices.ContainsFunc(m.protocols, g.allSupport)
	})
}

// failsByDeadlock reports whether the present request has ended the joins in vain.
func (g *classic) failsByDeadlock() (fails bool) {
	fails, g.deadlocked = g.deadlocked, false
	return fails
}

// vote returns the protocol that most members like best, of those that all support.
func (g *classic) vote() string {
	votes := map[string]int{}
	for _, m := range g.members {
		if i := slices.IndexFunc(m.protocols, g.allSupport); i >= 0 {
			votes[m.protocols[i].Name]++
		}
	}
	// Kafka breaks a tie by a hash table. Among the usual assignors that mostly favours the name that sorts last.
	names := slices.Sorted(maps.Keys(votes))
	slices.Reverse(names)
	return mostVoted(votes, names)
}

// mostVoted gives a tie to the earlier candidate. Without candidates it is "".
func mostVoted(votes map[string]int, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	return slices.MaxFunc(candidates, func(a, b string) int { return votes[a] - votes[b] })
}

// Sync handles SyncGroup.
func (c *Coordinator) Sync(from Caller, req *kmsg.SyncGroupRequest, reply func(*kmsg.SyncGroupResponse)) {
	if g := c.consumer(req.Group); g != nil {
		g.sync(from, req, reply)
		return
	}
	g := c.classic(req.Group)
	m, refusal := g.current(from, req.MemberID, req.InstanceID, req.Generation)
	switch {
	case m == nil:
		reply(&kmsg.SyncGroupResponse{ErrorCode: refusal})
	case req.ProtocolType != nil && *req.ProtocolType != g.protocolType,
		req.Protocol != nil && g.protocol != "" && *req.Protocol != g.protocol:
		reply(&kmsg.SyncGroupResponse{ErrorCode: code.InconsistentGroupProtocol})
	case g.state == PreparingRebalance:
		reply(&kmsg.SyncGroupResponse{ErrorCode: code.RebalanceInProgress})
	case g.state == Stable:
		g.noteSync(m)
		reply(g.synced(m))
	default:
		reply = once(reply)
		m.heldSync = reply
		if g.noteSync(m); m == g.leader {
			g.assign(req.GroupAssignment)
		}
		c.host.AfterCommit(func(refusal int16) {
			if refusal != code.None {
				reply(&kmsg.SyncGroupResponse{ErrorCode: refusal})
			}
		})
	}
}

func (g *classic) synced(m *member) *kmsg.SyncGroupResponse {
	return &kmsg.SyncGroupResponse{
		ProtocolType: new(g.protocolType), Protocol: new(g.protocol), MemberAssignment: m.assignment,
	}
}

func owesSync(m *member) bool { return m.owesSync }

func (g *classic) noteSync(m *member) {
	if m.owesSync = false; !slices.ContainsFunc(g.members, owesSync) {
		g.deadline.Stop()
	}
}

func (g *classic) endSyncs() {
	if g.removeAll("it did not sync within the rebalance timeout", owesSync) > 0 {
		g.rebalance("a member was removed")
	}
}

// assign stores the leader's assignment. Members learn of it only once it is committed.
func (g *classic) assign(assignments []kmsg.SyncGroupRequestGroupAssignment) {
	byID := make(map[string][]byte, len(assignments))
	for _, a := range assignments {
		byID[a.MemberID] = a.MemberAssignment
	}
	generation := g.generation
	g.c.await(g.c.append(g.record(func(m *member) []byte { return byID[m.id] })), func(refusal int16) {
		switch {
		case g.closed || g.state != CompletingRebalance || g.generation != generation:
		case refusal != code.None:
			g.abandonSyncs(refusal)
			g.rebalance("its assignment was not committed (" + code.Name(refusal) + ")")
		default:
			g.enter(Stable)
			g.c.host.Note(g.id, fmt.Sprintf("is stable in generation %d, size %d", generation, len(g.members)))
			for _, m := range g.members {
				m.assignment = byID[m.id]
				g.answerHeldSync(m, g.synced(m))
			}
		}
	})
}

func (g *classic) abandonSyncs(refusal int16) {
	for _, m := range g.members {
		m.assignment = nil
		g.answerHeldSync(m, &kmsg.SyncGroupResponse{ErrorCode: refusal})
	}
}

func (g *classic) answerHeldSync(m *member, resp *kmsg.SyncGroupResponse) {
	if m.heldSync != nil {
		m.answerSync(resp)
		g.renewSession(m)
	}
}
