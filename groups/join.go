package groups

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// firstJoinTimeout is how long a new member's join is held at most. Its client may be long gone,
// and there is no heartbeat yet to tell.
const firstJoinTimeout = 5 * time.Minute

// RefuseJoin returns a JoinGroup response with an error.
func RefuseJoin(refusal int16, memberID string) *kmsg.JoinGroupResponse {
	return &kmsg.JoinGroupResponse{ErrorCode: refusal, Generation: -1, MemberID: memberID}
}

// joining is a JoinGroup request on its way through a group.
type joining struct {
	*kmsg.JoinGroupRequest
	from  Caller
	reply func(*kmsg.JoinGroupResponse)
}

// Join handles JoinGroup.
func (c *Coordinator) Join(from Caller, req *kmsg.JoinGroupRequest, reply func(*kmsg.JoinGroupResponse)) {
	j, g := joining{req, from, once(reply)}, c.classic(req.Group)
	if refusal := c.unseat(req.Group); refusal != code.None {
		j.reply(RefuseJoin(refusal, ""))
		return
	}
	consumers := c.consumer(req.Group)
	if consumers != nil && !consumers.isEmpty() {
		consumers.join(j)
		return
	}
	if g == nil && req.MemberID != "" {
		if consumers != nil { // Kafka has made way for a classic group before it looks at the member
			c.dropGroup(req.Group, "a classic member tried to join it while it was empty")
		}
		j.reply(RefuseJoin(code.UnknownMemberID, req.MemberID))
		return
	}
	if g == nil {
		g = c.restoreClassic(req.Group, nil)
		g.since = c.nowMillis()
		var records []record
		if consumers != nil {
			records = consumers.tombstones()
		}
		if refusal := c.append(append(records, g.record(nil))...); refusal != code.None {
			j.reply(RefuseJoin(refusal, ""))
			return
		}
		c.groups[g.id] = g
		c.watchExpiry(g.id)
	}
	if g.join(j); g.failsByDeadlock() {
		j.reply(RefuseJoin(code.UnknownServerError, ""))
	}
	c.host.AfterCommit(func(refusal int16) {
		if refusal != code.None {
			j.reply(RefuseJoin(refusal, ""))
		}
	})
}

func (g *classic) join(j joining) {
	known, invited := withID(g.members, j.MemberID), withID(g.invited, j.MemberID)
	switch {
	case !g.hasRoomFor(known):
		j.reply(RefuseJoin(code.GroupMaxSizeReached, ""))
		if known != nil {
			g.remove(known, "the group is full")
		}
		g.uninvite(invited)
	case !g.accepts(j):
		j.reply(RefuseJoin(code.InconsistentGroupProtocol, j.MemberID))
	case j.MemberID == "":
		g.joinWithoutID(j)
	case invited != nil && j.InstanceID != nil:
		j.reply(RefuseJoin(code.UnknownServerError, "")) // only dynamic members are invited
	case invited != nil:
		g.uninvite(invited)
		g.add(j, j.MemberID)
	default:
		g.rejoin(j)
	}
}

// hasRoomFor takes nil for a newcomer. During a rebalance, places go to those that join first.
func (g *classic) hasRoomFor(m *member) bool {
	if g.state != PreparingRebalance {
		return m != nil || len(g.members) < g.c.maxSize
	}
	joined := 0
	for _, other := range g.members {
		if other.hasJoined() && other != m {
			joined++
		}
	}
	return joined < g.c.maxSize
}

func (g *classic) accepts(j joining) bool {
	if g.state == Empty {
		return j.ProtocolType != "" && len(j.Protocols) > 0
	}
	return j.ProtocolType == g.protocolType && slices.ContainsFunc(j.Protocols, g.allSupport)
}

// allSupport counts mentions as Kafka does, so a member that lists a protocol twice spoils it for all.
func (g *classic) allSupport(p kmsg.JoinGroupRequestProtocol) bool {
	mentions := 0
	for _, m := range g.members {
		mentions += m.mentions(p.Name)
	}
	return mentions == len(g.members)
}

func (g *classic) joinWithoutID(j joining) {
	prefix := j.from.ClientID
	if j.InstanceID != nil {
		prefix = *j.InstanceID
	}
	id := g.c.newMemberID(prefix)
	switch predecessor := g.static(j.InstanceID); {
	case predecessor != nil:
		g.succeed(j, predecessor, id)
	case j.InstanceID != nil || j.Version < 4:
		g.add(j, id)
	default:
		m := &member{id: id, terms: termsOf(j.JoinGroupRequest)}
		m.heardFrom(j.from)
		g.invited = append(g.invited, m)
		g.renewSession(m)
		j.reply(RefuseJoin(code.MemberIDRequired, id))
	}
}

func (g *classic) add(j joining, id string) {
	m := &member{id: id, instanceID: j.InstanceID, clientID: j.from.ClientID, host: hostText(j.from.Host), isNew: true}
	m.hold(j)
	if len(g.members) == 0 {
		g.protocolType, g.leader = j.ProtocolType, m
	}
	g.members, g.newcomer = append(g.members, m), g.gathering
	g.setSession(m, firstJoinTimeout)
	g.rebalance(id + " joins")
}

func (m *member) hold(j joining) {
	m.heardFrom(j.from)
	m.terms, m.heldJoin = termsOf(j.JoinGroupRequest), j.reply
}

func (g *classic) rejoin(j joining) {
	m, refusal := g.identify(j.MemberID, j.InstanceID)
	if m == nil {
		j.reply(RefuseJoin(refusal, j.MemberID))
		return
	}
	switch {
	case !m.offers(j.Protocols):
		m.hold(j)
		g.rebalance(m.id + " joins with other metadata")
	case g.state == PreparingRebalance || g.state == Stable && m == g.leader:
		m.hold(j)
		g.rebalance("its leader " + m.id + " joins again")
	default: // it may have missed the answer
		m.heardFrom(j.from)
		j.reply(g.joined(m))
	}
}

// succeed gives a static member's place to its restarted client.
func (g *classic) succeed(j joining, m *member, id string) {
	oldID, oldTerms, oldLeader := m.id, m.terms, g.leader.id
	g.rename(m, id)
	m.hold(j)
	g.renewSession(m)
	if g.state == Stable && !g.agrees() {
		j.reply(RefuseJoin(code.UnknownServerError, ""))
		return
	}
	if g.state != Stable || g.vote() != g.protocol {
		g.rebalance(id + " joins")
		return
	}
	g.c.await(g.store(), func(refusal int16) {
		if g.closed || withID(g.members, id) != m {
			return // its join was answered when it went
		}
		resp := g.joined(m)
		switch {
		case refusal != code.None:
			resp.ErrorCode, resp.MemberID, resp.LeaderID, resp.Members = refusal, "", oldLeader, nil
			m.answerJoin(resp)
			g.rename(m, oldID)
			m.terms = oldTerms
			g.renewSession(m)
			return
		case j.Version >= 9:
			resp.SkipAssignment = m == g.leader
		default: // it must not think that it leads, for nobody would take its assignment
			resp.LeaderID, resp.Members = oldLeader, nil
		}
		m.answerJoin(resp)
	})
}

func (g *classic) rename(m *member, id string) {
	g.c.host.Note(g.id, id+" takes the place of "+m.id)
	m.dismiss(code.FencedInstanceID, m.id)
	m.id, m.connections, m.isNew, m.owesSync = id, nil, false, false
}

// joined returns the answer to a successful join.
func (g *classic) joined(m *member) *kmsg.JoinGroupResponse {
	resp := &kmsg.JoinGroupResponse{
		Generation: g.generation, ProtocolType: new(g.protocolType), Protocol: new(g.protocol), LeaderID: g.leader.id,
		MemberID: m.id,
	}
	if m == g.leader {
		for _, other := range g.members {
			resp.Members = append(resp.Members, kmsg.JoinGroupResponseMember{
				MemberID: other.id, InstanceID: other.instanceID, ProtocolMetadata: other.metadata(g.protocol),
			})
		}
	}
	return resp
}
