//go:build differential

package differential

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// member is a client of the group, in either protocol.
type member struct {
	client, id string
	instanceID *string
	generation int32 // or its member epoch
	topics     []string

	// The state of a classic member.
	next      kmsg.Key // 0 stands for JoinGroup
	waiting   bool
	protocols []string
	protocol  *string
	led       []string // the members that it has to assign to
	owned     []kmsg.ConsumerMemberMetadataOwnedPartition

	// The state of a KIP-848 member.
	modern        bool
	previousEpoch int32
	assigned      []kmsg.ConsumerGroupHeartbeatRequestTopic

	// thread is nil unless it is a member of a streams group.
	thread *thread
}

// member prefers the first ones, and those whose last request has been answered.
func (w *world) member(d *dice) *member {
	first := pick(d, 0, 1, 0, 1, 2, 0, 1, 2, 3)
	for i := range w.members {
		if m := w.members[(first+i)%len(w.members)]; !m.waiting || i == 0 && d.oneIn(8) {
			return m
		}
	}
	return w.members[first]
}

// credentials are how a request identifies its member.
func (w *world) credentials(m *member, d *dice) (id string, instanceID *string, generation int32) {
	other := w.member(d)
	return twist(d, m.id, "", "stranger", other.id),
		twist(d, m.instanceID, nil, new("stranger"), other.instanceID),
		twist(d, m.generation, m.generation-1, m.generation+1, -1, 0)
}

// restart makes it a new process, which is static or not.
func (m *member) restart(w *world, d *dice) {
	if m.instanceID == nil && d.oneIn(3) {
		m.instanceID = new(pick(d, "static-"+m.client, "static-client0"))
	}
	*m = member{client: m.client, instanceID: m.instanceID, generation: -1, protocols: pickProtocols(d), topics: w.subscription(d)}
}

func pickProtocols(d *dice) []string {
	return pick(d, []string{"range"}, []string{"range", "sticky"}, []string{"range"}, []string{"sticky", "range"}, []string{"sticky"})
}

func (w *world) subscription(d *dice) []string {
	return some(d, 2, func() string { return w.anyTopic(d).name })
}

// classicNext does what the classic protocol asks of a member.
func classicNext(w *world, d *dice) call {
	switch m := w.member(d); {
	case m.modern:
		return w.beatAs(m, d)
	case m.next == kmsg.SyncGroup:
		return w.syncAs(m, d)
	case m.next == kmsg.Heartbeat:
		return w.heartbeatAs(m, d)
	default:
		return w.joinAs(m, d)
	}
}

// joinGroup joins out of turn: unchanged, with other metadata, or after a restart.
func joinGroup(w *world, d *dice) call {
	m := w.member(d)
	switch d.roll(4) {
	case 1:
		m.topics = w.subscription(d)
	case 2:
		m.protocols = pickProtocols(d)
	case 3:
		m.restart(w, d)
	}
	return w.joinAs(m, d)
}

func (w *world) joinAs(m *member, d *dice) call {
	if m.protocols == nil {
		m.restart(w, d)
	}
	request := &kmsg.JoinGroupRequest{
		Version: d.version(0, 9), Group: w.groupID(d), SessionTimeoutMillis: twist[int32](d, longMillis, 1, 1<<30),
		RebalanceTimeoutMillis: longMillis, ProtocolType: twist(d, "consumer", "connect", ""), Reason: pick(d, nil, new("why")),
	}
	if request.MemberID, request.InstanceID, _ = w.credentials(m, d); m.instanceID != nil {
		request.Version = max(request.Version, 5)
	}
	subscription := kmsg.ConsumerMemberMetadata{Version: twist[int16](d, 1, 0, 2, 3, 9), Topics: m.topics, OwnedPartitions: m.owned, Generation: m.generation}
	encoded := twist(d, subscription.AppendTo(nil), []byte{}, []byte("junk"))
	for _, name := range twist(d, m.protocols, nil, []string{"odd"}, []string{"range", "range"}) {
		request.Protocols = append(request.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: encoded})
	}
	m.waiting, m.modern = true, false
	return learning(call{to: toCoordinator(d, groupCoordinator), client: m.client, request: request}, func(r *kmsg.JoinGroupResponse) {
		switch m.answered(r.ErrorCode, kmsg.SyncGroup); r.ErrorCode {
		case code.MemberIDRequired:
			m.id = r.MemberID
		case code.None:
			m.id, m.generation, m.protocol, m.led = r.MemberID, r.Generation, r.Protocol, nil
			for _, other := range r.Members {
				m.led = append(m.led, other.MemberID)
			}
		}
	})
}

func (m *member) answered(errorCode int16, next kmsg.Key) {
	switch m.waiting, m.next = false, 0; errorCode {
	case code.None:
		m.next = next
	case code.UnknownMemberID, code.FencedInstanceID, code.GroupMaxSizeReached:
		m.id = ""
	case code.InconsistentGroupProtocol:
		m.protocols = []string{"range", "sticky"}
	}
}

func syncGroup(w *world, d *dice) call { return w.syncAs(w.member(d), d) }

func (w *world) syncAs(m *member, d *dice) call {
	request := &kmsg.SyncGroupRequest{
		Version: d.version(0, 5), Group: w.groupID(d),
		ProtocolType: twist(d, new("consumer"), nil, new("connect")), Protocol: twist(d, m.protocol, nil, new("odd")),
	}
	request.MemberID, request.InstanceID, request.Generation = w.credentials(m, d)
	for i, other := range w.members { // not in the order of m.led, which is an accident
		assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: w.standing[0].name, Partitions: []int32{int32(i)}}}}
		assignment.UserData = twist(d, nil, []byte("data"))
		given := kmsg.SyncGroupRequestGroupAssignment{MemberID: other.id, MemberAssignment: twist(d, assignment.AppendTo(nil), []byte{}, []byte("junk"))}
		if len(m.led) > 0 && other.id != "" {
			request.GroupAssignment = append(request.GroupAssignment, given)
		}
	}
	m.waiting = true
	return learning(call{to: toCoordinator(d, groupCoordinator), client: m.client, request: request}, func(r *kmsg.SyncGroupResponse) {
		var assignment kmsg.ConsumerMemberAssignment
		if m.answered(r.ErrorCode, kmsg.Heartbeat); assignment.ReadFrom(r.MemberAssignment) == nil {
			m.owned = nil
			for _, t := range assignment.Topics {
				m.owned = append(m.owned, kmsg.ConsumerMemberMetadataOwnedPartition(t))
			}
			slices.SortFunc(m.owned, func(a, b kmsg.ConsumerMemberMetadataOwnedPartition) int { return strings.Compare(a.Topic, b.Topic) })
		}
	})
}

func heartbeat(w *world, d *dice) call { return w.heartbeatAs(w.member(d), d) }

func (w *world) heartbeatAs(m *member, d *dice) call {
	request := &kmsg.HeartbeatRequest{Version: d.version(0, 4), Group: w.groupID(d)}
	request.MemberID, request.InstanceID, request.Generation = w.credentials(m, d)
	return learning(call{to: toCoordinator(d, groupCoordinator), client: m.client, request: request}, func(r *kmsg.HeartbeatResponse) {
		if r.ErrorCode == code.RebalanceInProgress || r.ErrorCode == code.UnknownMemberID {
			m.answered(r.ErrorCode, 0)
		}
	})
}

func leaveGroup(w *world, d *dice) call {
	request := &kmsg.LeaveGroupRequest{Version: d.version(0, 5), Group: w.groupID(d)}
	request.Members = some(d, 2, func() (leaver kmsg.LeaveGroupRequestMember) {
		leaver.MemberID, leaver.InstanceID, _ = w.credentials(w.member(d), d)
		if request.MemberID = leaver.MemberID; leaver.InstanceID != nil && d.oneIn(2) {
			leaver.MemberID = ""
		}
		return leaver
	})
	return call{to: toCoordinator(d, groupCoordinator), request: request}
}
