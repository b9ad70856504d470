package groups

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/consumergroup"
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
		return code.Errorf(code.GroupIDNotFound, "the classic group %.255q cannot become a consumer group: %s",
			old.id, why)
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
		p := consumergroup.Profile{InstanceID: m.instanceID, ClientID: m.clientID, Host: m.host}
		p, _, ok := d.classicProfile(p, m.terms, old.protocol)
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
		assigned := assignor.Set{}
		for _, t := range assignment.Topics {
			assignor.AddNamed(assigned, d.c.image(), t.Topic, t.Partitions)
		}
		if len(d.HeldByOthers(m.id, assigned)) > 0 {
			return &code.Error{Code: code.UnknownServerError}
		}
		d.addMember(m.id, p, consumergroup.Target{Set: assigned}, consumergroup.Holding{
			Epoch: epoch, PreviousEpoch: epoch, Assigned: assigned.HeldSince(epoch),
		})
	}
	d.put(consumergroup.GroupVersionKey, "", &consumergroup.GroupVersion{Epoch: epoch, TopicsHash: d.hashTopics()})
	d.put(consumergroup.TargetVersionKey, "", &consumergroup.TargetVersion{Epoch: epoch})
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
func (d *draft) classicProfile(
	p consumergroup.Profile, t terms, protocol string,
) (_ consumergroup.Profile, owned assignor.Set, ok bool) {
	var subscription kmsg.ConsumerMemberMetadata
	encoded := t.metadata(protocol)
	if subscription.ReadFrom(encoded) != nil {
		if subscription = (kmsg.ConsumerMemberMetadata{}); subscription.ReadFrom(asVersionZero(encoded)) != nil {
			return p, nil, false
		}
	}
	owned = assignor.Set{}
	for _, topic := range subscription.OwnedPartitions {
		assignor.AddNamed(owned, d.c.image(), topic.Topic, topic.Partitions)
	}
	if text(subscription.Rack) != "" {
		p.Rack = subscription.Rack
	}
	p.Topics, p.Regex, p.RebalanceMillis = sortedSet(subscription.Topics), "", int32(t.rebalanceTimeout.Milliseconds())
	p.Classic = &consumergroup.ClassicProfile{
		SessionMillis: int32(t.sessionTimeout.Milliseconds()), Protocols: t.protocols,
	}
	return p, owned, true
}

func (d *draft) mayDowngrade() bool {
	return d.Size() > 0 && d.Size() <= d.c.maxSize && d.AllClassic() && d.c.mayMigrate("downgrade")
}

// downgrade stores the draft as a stable classic group, whose generation is the group's epoch. The first
// member in the order leads.
func (d *draft) downgrade(order []string, rebalance bool) (refusal int16) {
	c := d.c
	g := &classic{
		c: c, id: d.g.id, state: Stable, since: c.nowMillis(), generation: d.g.state().Version.Epoch,
		protocolType: consumerProtocol,
	}
	for _, id := range order {
		p := d.Profiles.Get(id)
		m := &member{
			id: id, instanceID: p.InstanceID, clientID: p.ClientID, host: p.Host, contact: contactAt(p.Host),
			terms:      newTerms(p.Classic.Protocols, p.Classic.SessionMillis, p.RebalanceMillis),
			assignment: c.classicAssignment(p, d.Targets.Get(id).Set),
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
func (c *Coordinator) classicAssignment(p consumergroup.Profile, s assignor.Set) []byte {
	var assignment kmsg.ConsumerMemberAssignment
	if encoded := p.Classic.Protocols[0].Metadata; len(encoded) >= 2 {
		assignment.Version = int16(min(binary.BigEndian.Uint16(encoded), newestAssignment))
	}
	for _, t := range assignor.WithNames(s, c.image()) {
		assignment.Topics = append(assignment.Topics,
			kmsg.ConsumerMemberAssignmentTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	slices.SortFunc(assignment.Topics, func(a, b kmsg.ConsumerMemberAssignmentTopic) int {
		return cmp.Compare(a.Topic, b.Topic)
	})
	return assignment.AppendTo(nil)
}
