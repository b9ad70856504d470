package groups

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// consumerProtocol is the one protocol type whose metadata the coordinator understands.
const consumerProtocol = "consumer"

// classic is a group whose members join, and then sync with the assignment of their leader. Only a
// completed rebalance is stored, so a new coordinator finds it either Stable or Empty.
//
// Invariants, between calls:
//   - It is Empty only without members. While it has any, leader is one of them.
//   - No two members have the same id or instance id, and no invited client is a member.
//   - generation rises when a round of joins ends, and never falls. A new coordinator has the last one that was stored.
//   - It becomes Stable only once its leader's assignment is committed, or by a downgrade or a reload.
type classic struct {
	c          *Coordinator
	id         string
	state      string
	since      int64 // when it entered the state, in milliseconds, or -1
	generation int32
	// protocolType is empty if it never had a member, and protocol while no generation has members.
	protocolType, protocol string

	members []*member // oldest first
	invited []*member // were given an id, and have not joined with it yet
	leader  *member

	// deadline ends the wait for joins, and after that the wait for syncs.
	deadline *clock.Timer
	// gathering holds during the delay of a first rebalance, which each newcomer extends.
	gathering, newcomer bool
	closed, deadlocked  bool
	// subscribed tells the topics of the last generation's members. It is nil if no consumers have had one.
	subscribed func(topic string) bool
}

// classic returns a classic group, or nil.
func (c *Coordinator) classic(id string) *classic {
	g, _ := c.groups[id].(*classic)
	return g
}

// restoreClassic returns a group as it was stored, or with nil one that never had members.
func (c *Coordinator) restoreClassic(id string, stored *kmsg.GroupMetadataValue) *classic {
	g := &classic{c: c, id: id, state: Empty, since: -1}
	if stored == nil {
		return g
	}
	g.since, g.generation, g.protocolType = stored.CurrentStateTimestamp, stored.Generation, stored.ProtocolType
	if stored.Protocol != nil {
		g.protocol = *stored.Protocol
	}
	for _, s := range stored.Members {
		protocols := []kmsg.JoinGroupRequestProtocol{{Name: g.protocol, Metadata: s.Subscription}}
		m := &member{
			id: s.MemberID, instanceID: s.InstanceID, clientID: s.ClientID, host: s.ClientHost,
			contact: contactAt(s.ClientHost),
			terms:   newTerms(protocols, s.SessionTimeoutMillis, s.RebalanceTimeoutMillis), assignment: s.Assignment,
		}
		g.state, g.members = Stable, append(g.members, m)
		if g.leader == nil || stored.Leader != nil && *stored.Leader == m.id {
			g.leader = m
		}
	}
	g.subscribed = g.readSubscriptions()
	return g
}

// record returns the group as it is stored.
func (g *classic) record(assignmentOf func(*member) []byte) record {
	v := &kmsg.GroupMetadataValue{
		Version: classicValue, ProtocolType: g.protocolType, Generation: g.generation, CurrentStateTimestamp: g.since,
	}
	if len(g.members) > 0 {
		v.Protocol, v.Leader = new(g.protocol), new(g.leader.id)
	}
	for _, m := range g.members {
		v.Members = append(v.Members, kmsg.GroupMetadataValueMember{
			MemberID: m.id, InstanceID: m.instanceID, ClientID: m.clientID, ClientHost: m.host,
			RebalanceTimeoutMillis: int32(m.rebalanceTimeout.Milliseconds()),
			SessionTimeoutMillis:   int32(m.sessionTimeout.Milliseconds()),
			Subscription:           m.metadata(g.protocol), Assignment: assignmentOf(m),
		})
	}
	return classicRecord{g.id, v}
}

// store appends the group as it is.
func (g *classic) store() (refusal int16) {
	return g.c.append(g.record(func(m *member) []byte { return m.assignment }))
}

func (g *classic) tombstones() []record { return []record{classicRecord{group: g.id}} }

func (g *classic) activate() {
	for _, m := range g.members {
		g.renewSession(m)
	}
	if len(g.members) > g.c.maxSize {
		g.rebalance("it has more members than group.max.size")
	}
}

func (g *classic) close() {
	g.closed = true
	g.deadline.Stop()
	for _, m := range slices.Concat(g.members, g.invited) {
		m.dismiss(code.NotCoordinator, m.id)
	}
}

func (g *classic) enter(state string) {
	g.state, g.since = state, g.c.nowMillis()
	if state == Empty || state == Stable {
		g.c.watchExpiry(g.id)
	}
}

func (g *classic) isEmpty() bool { return g.state == Empty }

func withID(members []*member, id string) *member {
	for _, m := range members {
		if m.id == id {
			return m
		}
	}
	return nil
}

// static returns the member with an instance id, or nil.
func (g *classic) static(instanceID *string) *member {
	for _, m := range g.members {
		if instanceID != nil && m.instanceID != nil && *m.instanceID == *instanceID {
			return m
		}
	}
	return nil
}

// identify finds the member that a request speaks for. The group may be nil.
func (g *classic) identify(id string, instanceID *string) (*member, int16) {
	if g == nil {
		return nil, code.UnknownMemberID
	}
	m := withID(g.members, id)
	if instanceID != nil {
		m = g.static(instanceID)
	}
	switch {
	case m == nil:
		return nil, code.UnknownMemberID
	case m.id != id:
		return nil, code.FencedInstanceID
	}
	return m, code.None
}

// current is identify for a request that must be of the present generation.
func (g *classic) current(from Caller, id string, instanceID *string, generation int32) (*member, int16) {
	m, refusal := g.identify(id, instanceID)
	if m == nil {
		return nil, refusal
	}
	if m.heardFrom(from); generation != g.generation {
		return nil, code.IllegalGeneration
	}
	return m, code.None
}

func (g *classic) admitCommit(from Caller, req *kmsg.OffsetCommitRequest) (refusal int16) {
	if req.Generation < 0 && g.state == Empty {
		return code.None
	}
	m, refusal := g.current(from, req.MemberID, req.InstanceID, req.Generation)
	switch {
	case m == nil:
		return refusal
	case g.state == CompletingRebalance:
		return code.RebalanceInProgress
	}
	g.renewSession(m)
	return code.None
}

func (g *classic) admitOffsetDelete() (refusal int16) {
	if g.state != Empty && g.protocolType != consumerProtocol {
		return code.NonEmptyGroup
	}
	return code.None
}

func (g *classic) subscription() func(topic string) bool {
	if g.subscribed == nil {
		return func(string) bool { return g.state != Empty }
	}
	return g.subscribed
}

func (g *classic) readSubscriptions() func(topic string) bool {
	if g.protocolType != consumerProtocol {
		return nil
	}
	topics := map[string]bool{}
	for _, m := range g.members {
		var subscription kmsg.ConsumerMemberMetadata
		if subscription.ReadFrom(asVersionZero(m.metadata(g.protocol))) != nil {
			return func(string) bool { return true }
		}
		for _, topic := range subscription.Topics {
			topics[topic] = true
		}
	}
	return func(topic string) bool { return topics[topic] }
}

func (g *classic) retainedSince(o Offset) (millis int64, begun bool) {
	if g.state == Empty && g.protocolType != "" && g.since != -1 {
		return g.since, true
	}
	return o.CommitTimestamp, g.state == Empty || g.state == Stable
}

func (g *classic) summary() Summary {
	s := Summary{
		ID: g.id, Type: "classic", State: g.state, ProtocolType: g.protocolType, Protocol: g.protocol,
		Generation: g.generation,
	}
	for _, m := range g.members {
		summary := MemberSummary{ID: m.id, ClientID: m.clientID, Host: m.host, Leader: m == g.leader}
		if m.instanceID != nil {
			summary.InstanceID = *m.instanceID
		}
		if g.protocolType == consumerProtocol {
			summary.Assigned = m.assignedPartitions()
			s.Subscribed = append(s.Subscribed, m.subscribedTopics()...)
		}
		s.Members = append(s.Members, summary)
	}
	return s
}
