package groups

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// mayMigrate reports whether a group with members may "upgrade" or "downgrade".
func (c *Coordinator) mayMigrate(direction string) bool {
	policy := strings.ToLower(string(c.host.Setting("group.consumer.migration.policy")))
	return policy == direction || policy == "bidirectional"
}

// upgrade puts a KIP-848 group in the place of a classic one. Its members keep their partitions, and
// their generation becomes their epoch.
func (d *draft) upgrade(old *classic) *code.Error {
	refuse := func(why string) *code.Error {
		return code.Errorf(code.GroupIDNotFound, "the classic group %.255q cannot become a consumer group: %s", old.id, why)
	}
	d.records = old.tombstones()
	d.note("turns to the consumer protocol")
	switch {
	case old.isEmpty():
		return nil
	case !d.c.mayMigrate("upgrade"):
		return refuse("it has members, and group.consumer.migration.policy forbids that")
	case old.protocolType != consumerProtocol:
		return refuse("its members are not consumers")
	case len(old.members) > d.c.host.Setting("group.consumer.max.size").Count():
		return refuse("it has more members than group.consumer.max.size")
	}
	for _, m := range old.members { // those who wait are told to join again, even if the upgrade fails
		m.answerJoin(RefuseJoin(code.RebalanceInProgress, m.id))
		m.answerSync(&kmsg.SyncGroupResponse{ErrorCode: code.RebalanceInProgress})
	}
	epoch := max(old.generation, 1)
	for _, m := range old.members {
		var assignment kmsg.ConsumerMemberAssignment
		p, _, ok := d.classicProfile(profile{instanceID: m.instanceID, clientID: m.clientID, host: m.host}, m.terms, old.protocol)
		switch {
		case len(m.assignment) > 0 && assignment.ReadFrom(asVersionZero(m.assignment)) != nil:
			return refuse("a member's assignment is malformed")
		case len(assignment.UserData) > 0:
			return refuse("its assignor keeps data of its own, which would be lost")
		case m.position(old.protocol) < 0:
			return &code.Error{Code: code.UnknownServerError}
		case !ok:
			return refuse("a member's subscription is malformed")
		}
		assigned := share{}
		for _, t := range assignment.Topics {
			assigned.addNamed(d.c.image(), t.Topic, t.Partitions)
		}
		if assigned.overlaps(d.heldByOthers(m.id)) {
			return &code.Error{Code: code.UnknownServerError}
		}
		d.addMember(m.id, p, target{assigned}, holding{epoch: epoch, previousEpoch: epoch, assigned: assigned.heldSince(epoch)})
	}
	d.put(groupVersionKey, "", &groupVersion{epoch, d.hashTopics()})
	d.put(targetVersionKey, "", &targetVersion{epoch: epoch})
	return nil
}

// takeOver ends the classic group that was upgraded.
func (g *consumerGroup) takeOver(old *classic) {
	g.activate()
	for _, m := range old.members {
		if p := g.presence[m.id]; p != nil {
			p.contact = m.contact
			g.renewSession(m.id)
		}
	}
	old.close()
}

// classicProfile reads a classic member's subscription under a protocol.
func (d *draft) classicProfile(p profile, t terms, protocol string) (_ profile, owned share, ok bool) {
	var subscription kmsg.ConsumerMemberMetadata
	encoded := t.metadata(protocol)
	if subscription.ReadFrom(encoded) != nil {
		if subscription = (kmsg.ConsumerMemberMetadata{}); subscription.ReadFrom(asVersionZero(encoded)) != nil {
			return p, nil, false
		}
	}
	owned = share{}
	for _, topic := range subscription.OwnedPartitions {
		owned.addNamed(d.c.image(), topic.Topic, topic.Partitions)
	}
	if text(subscription.Rack) != "" {
		p.rack = subscription.Rack
	}
	p.topics, p.regex, p.rebalanceMillis = sortedSet(subscription.Topics), "", int32(t.rebalanceTimeout.Milliseconds())
	p.classic = &classicProfile{int32(t.sessionTimeout.Milliseconds()), t.protocols}
	return p, owned, true
}

func (s *consumerState) allClassic() bool {
	return !slices.ContainsFunc(s.order, func(id string) bool { return s.profiles[id].classic == nil })
}

func (d *draft) mayDowngrade() bool {
	return len(d.order) > 0 && len(d.order) <= d.c.maxSize && d.allClassic() && d.c.mayMigrate("downgrade")
}

// downgrade stores the draft as a stable classic group, whose generation is the group's epoch. The first
// member in the order leads.
func (d *draft) downgrade(order []string, rebalance bool) (refusal int16) {
	c := d.c
	g := &classic{c: c, id: d.g.id, state: Stable, since: c.nowMillis(), generation: d.g.state().version.epoch, protocolType: consumerProtocol}
	for _, id := range order {
		p := d.profiles[id]
		m := &member{
			id: id, instanceID: p.instanceID, clientID: p.clientID, host: p.host, contact: contactAt(p.host),
			terms: newTerms(p.classic.protocols, p.classic.sessionMillis, p.rebalanceMillis), assignment: c.classicAssignment(p, d.targets[id].share),
		}
		if known := d.g.presence[id]; known != nil {
			m.contact = known.contact
		}
		g.members = append(g.members, m)
	}
	if !g.agrees() {
		return code.UnknownServerError
	}
	g.leader, g.protocol = g.members[0], g.vote()
	g.subscribed = g.readSubscriptions()
	d.records = append(d.g.tombstones(), g.record(func(m *member) []byte { return m.assignment }))
	d.note("turns to the classic protocol")
	if refusal = d.append(); refusal != code.None {
		return refusal
	}
	d.g.close()
	c.groups[g.id] = g
	if g.activate(); rebalance {
		g.rebalance("its last member of the consumer protocol is gone")
	}
	c.watchExpiry(g.id)
	return code.None
}

// newestAssignment is the highest version of a classic consumer's assignment.
const newestAssignment = 3

// classicAssignment encodes partitions in the version of a classic member's subscription.
func (c *Coordinator) classicAssignment(p profile, s share) []byte {
	var assignment kmsg.ConsumerMemberAssignment
	if encoded := p.classic.protocols[0].Metadata; len(encoded) >= 2 {
		assignment.Version = int16(min(binary.BigEndian.Uint16(encoded), newestAssignment))
	}
	for _, t := range s.named(c.image()) {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	slices.SortFunc(assignment.Topics, func(a, b kmsg.ConsumerMemberAssignmentTopic) int { return cmp.Compare(a.Topic, b.Topic) })
	return assignment.AppendTo(nil)
}
