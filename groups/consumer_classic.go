package groups

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/consumergroup"
)

// join serves a classic member of a KIP-848 group. It is answered at once, and nobody leads.
func (g *consumerGroup) join(j joining) {
	d, id := g.draft(), j.MemberID
	if id == "" {
		id = g.c.newConsumerID()
	}
	holder, replaces := d.Static(j.InstanceID)
	replacesModern, mayMatch := replaces && d.Profiles.Get(holder).Classic == nil, d.mayMatch(j.from)
	switch refusal := d.seatClassic(id, j); refusal {
	case code.None:
	case code.MemberIDRequired:
		j.reply(RefuseJoin(refusal, id))
		return
	default:
		j.reply(RefuseJoin(refusal, ""))
		return
	}
	p, owned, ok := d.classicProfile(d.Profiles.Get(id), termsOf(j.JoinGroupRequest), j.Protocols[0].Name)
	if !ok {
		refusal := code.InconsistentGroupProtocol
		if g.c.env.Kafka.EarlyConsumerGroups {
			refusal = code.UnknownServerError
		}
		j.reply(RefuseJoin(refusal, ""))
		return
	}
	p.InstanceID = cmp.Or(j.InstanceID, p.InstanceID)
	resubscribes := d.hear(j.from, id, p)
	downgrades := replacesModern && d.mayDowngrade()
	if !downgrades || d.Version.Epoch == d.TargetVersion.Epoch { // otherwise the classic group rebalances
		d.pursue(j.from, id, owned, resubscribes)
	}
	resp := &kmsg.JoinGroupResponse{
		Generation: d.Holdings.Get(id).Epoch, ProtocolType: new(consumerProtocol), Protocol: new(j.Protocols[0].Name),
		MemberID: id,
	}
	var appended int16
	if downgrades {
		others := slices.DeleteFunc(d.Members(), func(other string) bool { return other == id })
		appended = d.downgrade(append(others, id), d.Version.Epoch > d.TargetVersion.Epoch)
	} else if appended = d.store(); appended == code.None {
		g.heardFrom(id, j.from)
		g.presence[id].owesJoin = false
		g.setDeadline(id, "sync")
	}
	g.c.await(appended, func(refusal int16) {
		if refusal != code.None {
			resp = RefuseJoin(refusal, "")
		}
		j.reply(resp)
	})
	if mayMatch && !downgrades {
		g.matchTopics(j.from)
	}
}

func (d *draft) seatClassic(id string, j joining) (refusal int16) {
	holder, taken := d.Static(j.InstanceID)
	switch {
	case !d.c.mayMigrate("upgrade") && !d.c.mayMigrate("downgrade") && !d.c.env.Kafka.EarlyConsumerGroups:
		return code.InconsistentGroupProtocol
	case d.admit(id, j.InstanceID) != nil:
		return code.GroupMaxSizeReached
	case j.ProtocolType != consumerProtocol || !d.accepts(j.Protocols):
		return code.InconsistentGroupProtocol
	case j.MemberID == "" && j.InstanceID == nil && j.Version >= 4:
		return code.MemberIDRequired
	case j.MemberID == "" && taken:
		d.succeed(holder, id)
	case j.MemberID != "" && j.InstanceID != nil:
		refusal, _ = d.Identify(id, j.InstanceID).Wire()
	}
	return refusal
}

// accepts reports whether all classic members offer one of the protocols.
func (d *draft) accepts(protocols []kmsg.JoinGroupRequestProtocol) bool {
	var peers classic
	for _, id := range d.Members() {
		if profile := d.Profiles.Get(id).Classic; profile != nil {
			peers.members = append(peers.members, &member{terms: terms{protocols: profile.Protocols}})
		}
	}
	return slices.ContainsFunc(protocols, peers.allSupport)
}

func (g *consumerGroup) sync(from Caller, req *kmsg.SyncGroupRequest, reply func(*kmsg.SyncGroupResponse)) {
	s, id := g.state(), req.MemberID
	p, h, refusal := s.Profiles.Get(id), s.Holdings.Get(id), s.CurrentClassic(id, req.InstanceID, req.Generation)
	resp := &kmsg.SyncGroupResponse{ProtocolType: req.ProtocolType, Protocol: req.Protocol}
	switch {
	case refusal != code.None:
	case req.ProtocolType != nil && *req.ProtocolType != consumerProtocol,
		req.Protocol != nil && *req.Protocol != p.Classic.Protocols[0].Name:
		refusal = code.InconsistentGroupProtocol
	case g.isBehind(id) && h.Progress != consumergroup.Revoking:
		refusal = g.demandJoin(id)
	default:
		g.heardFrom(id, from)
		if !g.presence[id].owesJoin {
			g.presence[id].deadline.Stop()
		}
		resp.MemberAssignment = g.c.classicAssignment(p, h.Assigned)
	}
	g.c.await(refusal, func(refusal int16) {
		if refusal != code.None {
			resp = &kmsg.SyncGroupResponse{ErrorCode: refusal}
		}
		reply(resp)
	})
}

// heartbeat calls a classic member back whenever a join would take it further.
func (g *consumerGroup) heartbeat(from Caller, req *kmsg.HeartbeatRequest, done func(outcome int16)) {
	s, id := g.state(), req.MemberID
	outcome := s.CurrentClassic(id, req.InstanceID, req.Generation)
	if outcome != code.None {
		done(outcome)
		return
	}
	g.heardFrom(id, from)
	h := s.Holdings.Get(id)
	if g.isBehind(id) || h.Progress == consumergroup.Revoking ||
		h.Progress == consumergroup.Awaiting && len(s.HeldByOthers(id, s.Targets.Get(id).Set)) == 0 {
		outcome = g.demandJoin(id)
	}
	g.c.host.AfterCommit(func(refusal int16) { done(cmp.Or(refusal, outcome)) })
}

// isBehind reports whether a classic member has a newer epoch to join. It waits for the target, which
// only another member's request computes.
func (g *consumerGroup) isBehind(member string) bool {
	s := g.state()
	if g.c.env.Kafka.EarlyConsumerGroups {
		return s.Holdings.Get(member).Epoch < s.Version.Epoch
	}
	return s.Holdings.Get(member).Epoch < s.TargetVersion.Epoch
}

func (g *consumerGroup) demandJoin(member string) (outcome int16) {
	if p := g.presence[member]; !p.owesJoin {
		p.owesJoin = true
		g.setDeadline(member, "join")
	}
	return code.RebalanceInProgress
}

// leave serves LeaveGroup, with which tools remove members of either protocol.
func (g *consumerGroup) leave(leavers []kmsg.LeaveGroupResponseMember, done func(refusal int16)) {
	var gone []string
	for i, l := range leavers {
		if holder, found := g.state().Static(l.InstanceID); found && l.MemberID == "" {
			l.MemberID = holder
		}
		leavers[i].ErrorCode, _ = g.state().Identify(l.MemberID, l.InstanceID).Wire()
		if leavers[i].ErrorCode == code.None {
			gone = append(gone, l.MemberID)
		}
	}
	g.c.await(g.remove("it leaves", sortedSet(gone)...), done)
}
