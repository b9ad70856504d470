package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

type group struct {
	name        string
	coordinator int32
}

func (s *session) group(suffix string) group {
	return group{name: s.Name(suffix), coordinator: s.Coordinator(observe.Group, s.Name(suffix))}
}

// another returns a broker other than the given one.
func another(broker int32) int32 { return broker%3 + 1 }

// member is a member of a classic group, or of a KIP-848 group with the generation as its epoch.
type member struct {
	group
	id         string
	instance   *string
	generation int32
}

// subscription is the metadata of a classic consumer.
func subscription(topics ...string) []byte {
	return (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)
}

func (m member) join() *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: 9, Group: m.name, MemberID: m.id, InstanceID: m.instance, SessionTimeoutMillis: 300_000, RebalanceTimeoutMillis: 300_000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription()}},
	}
}

// sync gives each of the members an assignment that is its place in the list.
func (m member) sync(members ...member) *kmsg.SyncGroupRequest {
	request := &kmsg.SyncGroupRequest{
		Version: 5, Group: m.name, Generation: m.generation, MemberID: m.id, InstanceID: m.instance, ProtocolType: new("consumer"), Protocol: new("range"),
	}
	for i, other := range members {
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: other.id, MemberAssignment: []byte{'1' + byte(i)}})
	}
	return request
}

func (m member) heartbeat() *kmsg.HeartbeatRequest {
	return &kmsg.HeartbeatRequest{Version: 4, Group: m.name, Generation: m.generation, MemberID: m.id, InstanceID: m.instance}
}

func (m member) leave() *kmsg.LeaveGroupRequest {
	return &kmsg.LeaveGroupRequest{Version: 5, Group: m.name, MemberID: m.id, Members: []kmsg.LeaveGroupRequestMember{{MemberID: m.id, InstanceID: m.instance}}}
}

func (m member) inGeneration(generation int32) member {
	m.generation = generation
	return m
}

func (m member) commit(t topic, offset int64) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{
		Version: 8, Group: m.name, Generation: m.generation, MemberID: m.id, InstanceID: m.instance, RetentionTimeMillis: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: []kmsg.OffsetCommitRequestTopicPartition{
			{Offset: offset, Timestamp: -1, LeaderEpoch: -1},
		}}},
	}
}

// commit is a commit from outside the group.
func (g group) commit(t topic, offset int64) *kmsg.OffsetCommitRequest {
	return member{group: g, generation: -1}.commit(t, offset)
}

func (g group) offsets(t topic, partitions ...int32) *kmsg.OffsetFetchRequest {
	request := g.allOffsets()
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: t.name, Partitions: partitions}}
	request.Groups[0].Topics = []kmsg.OffsetFetchRequestGroupTopic{{Topic: t.name, TopicID: t.id, Partitions: partitions}}
	return request
}

func (g group) allOffsets() *kmsg.OffsetFetchRequest {
	return &kmsg.OffsetFetchRequest{Version: 8, Group: g.name, Groups: []kmsg.OffsetFetchRequestGroup{{Group: g.name, MemberEpoch: -1}}}
}

func (g group) deleteOffset(t topic) *kmsg.OffsetDeleteRequest {
	return &kmsg.OffsetDeleteRequest{Group: g.name, Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: t.name, Partitions: make([]kmsg.OffsetDeleteRequestTopicPartition, 1)}}}
}

func (g group) describe() *kmsg.DescribeGroupsRequest {
	return &kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{g.name}}
}

func (g group) delete() *kmsg.DeleteGroupsRequest {
	return &kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{g.name}}
}

// candidate asks for a member id.
func (s *session) candidate(g group) member {
	m := member{group: g}
	m.id = do(s, g.coordinator, m.join()).MemberID
	return m
}

// showGroup describes a new group. Kafka answers a first join before the group is stored, and describes only what is.
func (s *session) showGroup(g group) {
	await(s, g.coordinator, g.describe(), func(r *kmsg.DescribeGroupsResponse) bool { return r.Groups[0].State != "Dead" })
	do(s, g.coordinator, g.describe())
}

// joined returns the member after a join that needs no other member.
func (s *session) joined(m member) member {
	answer := do(s, m.coordinator, m.join())
	m.id, m.generation = answer.MemberID, answer.Generation
	return m
}

// synced returns the group's only member, after its join and sync.
func (s *session) synced(m member) member {
	m = s.joined(m)
	do(s, m.coordinator, m.sync(m))
	return m
}

func (s *session) stableMember(g group) member { return s.synced(s.candidate(g)) }

// joinAndWait sends a join that waits for the other members.
func (s *session) joinAndWait(m member) *observe.Pending[*kmsg.JoinGroupResponse] {
	pending := send(s, m.coordinator, m.join())
	await(s, m.coordinator, m.describe(), func(r *kmsg.DescribeGroupsResponse) bool { return r.Groups[0].State == "PreparingRebalance" })
	return pending
}

// joinedPair returns the leader and follower of a group that waits for the leader's sync.
func (s *session) joinedPair(g group) (leader, follower member) {
	leader = s.stableMember(g)
	follower = s.candidate(g)
	pending := s.joinAndWait(follower)
	leader = s.joined(leader)
	return leader, follower.inGeneration(pending.Wait().Generation)
}

func (s *session) stablePair(g group) (leader, follower member) {
	leader, follower = s.joinedPair(g)
	do(s, g.coordinator, leader.sync(leader, follower))
	do(s, g.coordinator, follower.sync())
	return leader, follower
}
