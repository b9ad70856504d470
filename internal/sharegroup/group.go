// Package sharegroup is the membership of share groups (KIP-932), as a guest of the group coordinator.
package sharegroup

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/sharestate"
)

// TypeName is the type of a share group, and its protocol type.
const TypeName = "share"

const (
	assignorName = "simple"
	// firstEpoch is that of a group which nobody has joined yet.
	firstEpoch = 1
)

// Type makes share groups known to a coordinator.
var Type = &groups.GuestType{
	Decode:   decode,
	NewState: func() any { return newState() },
	New: func(seat *groups.Seat) groups.Guest {
		return &Group{seat: seat, sessions: map[string]*groups.Session{}, initializing: assignor.Set{}}
	},
}

// Host is what the coordinator's host must offer besides: the way to the share coordinators.
type Host interface {
	// InitializeShare begins a share partition. chosen says that an administrator has chosen the offset.
	InitializeShare(key sharestate.Key, stateEpoch int32, start int64, chosen bool, done func(refusal int16))
	DeleteShare(key sharestate.Key, done func(refusal int16))
}

// Group is one share group. All that a later coordinator needs is in the log.
type Group struct {
	seat     *groups.Seat
	sessions map[string]*groups.Session
	// initializing holds the partitions about which a share coordinator is being asked.
	initializing assignor.Set
	// assignedAt is when it last computed a target, or zero if the next need not wait.
	assignedAt groups.Moment
	closed     bool
}

// Find returns a share group. With create it may be a new one, which exists from its first record.
func Find(c *groups.Coordinator, id string, create bool) (*Group, *code.Error) {
	switch seat, taken := c.Seat(Type, id); {
	case taken:
		return nil, code.Errorf(code.GroupIDNotFound, "the group %.255q is not a share group", id)
	case !create && !seat.Exists():
		return nil, code.Errorf(code.GroupIDNotFound, "there is no share group %.255q", id)
	default:
		return seat.Guest.(*Group), nil
	}
}

func (g *Group) state() *state {
	if s, ok := g.seat.Latest().(*state); ok {
		return s
	}
	return newState()
}

func (g *Group) record(kind int16, member string, v value) groups.GuestRecord {
	return record{kind, g.seat.ID, member, v}
}

func (g *Group) note(what string) { g.seat.Host().Note(g.seat.ID, what) }

func (s *state) name() string {
	if len(s.profiles) == 0 {
		return groups.Empty
	}
	return groups.Stable
}

// Summary describes the group as it is now.
func (g *Group) Summary() groups.Summary {
	s := g.state()
	summary := groups.Summary{
		ID: g.seat.ID, Type: TypeName, State: s.name(), ProtocolType: TypeName, Protocol: assignorName,
		Generation: int32(s.epoch), Subscribed: slices.Sorted(maps.Keys(s.subscribers)),
	}
	for _, id := range s.initialized.topics() {
		if topic := g.seat.Image().TopicByID(id); topic != nil {
			summary.Subscribed = append(summary.Subscribed, topic.Name)
		}
	}
	for _, id := range s.members() {
		m := groups.MemberSummary{ID: id, ClientID: s.profiles[id].clientID, Host: s.profiles[id].host}
		for _, t := range assignor.WithNames(s.holding(id).partitions, g.seat.Image()) {
			for _, index := range t.Partitions {
				m.Assigned = append(m.Assigned, groups.Partition{Topic: t.Topic, Index: index})
			}
		}
		summary.Members = append(summary.Members, m)
	}
	return summary
}

// Describe fills in the description, if the group's creation is committed.
func (g *Group) Describe(d *kmsg.ShareGroupDescribeResponseGroup) (found bool) {
	s, found := g.seat.Committed().(*state)
	if !found {
		return false
	}
	d.GroupState, d.Assignor = s.name(), assignorName
	d.GroupEpoch, d.AssignmentEpoch = int32(s.epoch), int32(s.targetEpoch)
	for _, id := range s.members() {
		p, h := s.profiles[id], s.holding(id)
		m := kmsg.ShareGroupDescribeResponseGroupMember{
			MemberID: id, RackID: p.rack, MemberEpoch: int32(h.epoch), ClientID: p.clientID, ClientHost: p.host,
			SubscribedTopicNames: p.topics,
		}
		for _, t := range assignor.WithNames(h.partitions, g.seat.Image()) {
			m.Assignment.TopicPartitions = append(m.Assignment.TopicPartitions,
				kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition{
					TopicID: t.TopicID, Topic: t.Topic, Partitions: t.Partitions,
				})
		}
		d.Members = append(d.Members, m)
	}
	return true
}

// IsEmpty reports whether it has no members.
func (g *Group) IsEmpty() bool { return len(g.state().profiles) == 0 }

// A share group has no committed offsets, and stays until it is deleted.
func (*Group) AdmitCommit(groups.Caller, *kmsg.OffsetCommitRequest) int16 {
	return code.GroupIDNotFound
}
func (*Group) AdmitOffsetDelete() int16        { return code.GroupIDNotFound }
func (*Group) Subscription() func(string) bool { return func(string) bool { return false } }
func (*Group) Expires() bool                   { return false }

// Tombstones deletes a group without members.
func (g *Group) Tombstones() []groups.GuestRecord {
	return []groups.GuestRecord{
		g.record(targetEpochKey, "", nil), g.record(initializedKey, "", nil), g.record(groupKey, "", nil),
	}
}

// Rebalance gives the group a new epoch.
func (g *Group) Rebalance(why string) {
	s := g.state()
	if g.seat.Append(g.record(groupKey, "", &epochs{s.epoch + 1, s.hash})) == code.None {
		g.note("gets a new epoch: " + why)
	}
}

// Evict removes the chosen members.
func (g *Group) Evict(why string, chosen func(id string, connected bool) bool) {
	for _, id := range g.state().members() {
		if chosen(id, g.sessions[id].IsConnected()) {
			g.remove(id, why)
		}
	}
}

// Activate starts every member's session afresh.
func (g *Group) Activate() {
	s := g.state()
	for _, id := range s.members() {
		g.sessions[id] = g.seat.NewSession(s.profiles[id].host)
		g.renewSession(id)
	}
}

// Close ends its timers.
func (g *Group) Close() {
	g.closed = true
	for _, s := range g.sessions {
		s.End()
	}
}

// IsClosed reports whether it was deleted, or its coordinator has resigned.
func (g *Group) IsClosed() bool { return g.closed }

func (g *Group) heardFrom(id string, from groups.Caller) {
	if g.sessions[id] == nil {
		g.sessions[id] = g.seat.NewSession(from.StoredHost())
	}
	g.sessions[id].HeardFrom(from)
	g.renewSession(id)
}

func (g *Group) renewSession(id string) {
	g.sessions[id].Renew(g.setting("share.session.timeout.ms").Millis(), func() {
		if g.remove(id, "its session timed out") != code.None {
			g.renewSession(id)
		}
	})
}

func (g *Group) remove(id, why string) (refusal int16) {
	s := g.state()
	next := &epochs{s.epoch + 1, g.hashOf(s, s.subscribersAfter(id, nil))}
	records := []groups.GuestRecord{
		g.record(holdingKey, id, nil), g.record(targetKey, id, nil), g.record(profileKey, id, nil),
		g.record(groupKey, "", next),
	}
	if len(s.profiles) == 1 { // nobody is left to ask for an assignment
		records, g.assignedAt = append(records, g.record(targetEpochKey, "", &next.epoch)), groups.Moment{}
	}
	if refusal = g.seat.Append(records...); refusal == code.None {
		g.sessions[id].End()
		delete(g.sessions, id)
		g.note("loses " + id + ": " + why)
	}
	return refusal
}
