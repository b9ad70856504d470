package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

const (
	groupSession   = 10 * time.Second
	groupRebalance = 25 * time.Second
)

// groupLab is a cluster whose offsets topic has one partition, led by broker 1.
type groupLab struct{ *lab }

func newGroupLab(t *testing.T, brokerSettings ...string) groupLab {
	l := newLab(t, brokerSettings...)
	l.topic(metadata.OffsetsTopic)
	return groupLab{l}
}

// groupMember is a client of the group "g". It sends each request on a new connection.
type groupMember struct {
	groupLab
	who        core.Client
	broker     int32
	id         string
	instanceID *string
	generation int32
	protocols  []string
	topics     []string
	clients    []*client
}

func (l groupLab) newMember() *groupMember {
	who := core.Client{Host: groups.SimulatedHost, Simulated: true}
	return &groupMember{groupLab: l, who: who, broker: 1, generation: -1, protocols: []string{"range"}, topics: []string{"t"}}
}

func (l groupLab) newStatic(instanceID string) *groupMember {
	m := l.newMember()
	m.instanceID = &instanceID
	return m
}

func (m *groupMember) send(req kmsg.Request) *call {
	m.t.Helper()
	m.clients = append(m.clients, m.dialAs(m.broker, m.who))
	return m.clients[len(m.clients)-1].send(req)
}

func (m *groupMember) joinRequest() *kmsg.JoinGroupRequest {
	req := &kmsg.JoinGroupRequest{
		Version: 9, Group: "g", MemberID: m.id, InstanceID: m.instanceID, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(groupSession.Milliseconds()), RebalanceTimeoutMillis: int32(groupRebalance.Milliseconds()),
	}
	for _, name := range m.protocols {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: (&kmsg.ConsumerMemberMetadata{Topics: m.topics}).AppendTo(nil)})
	}
	return req
}

func (m *groupMember) getID() {
	m.t.Helper()
	resp := answerTo[*kmsg.JoinGroupResponse](m.lab, m.send(m.joinRequest()))
	m.wantCode(resp.ErrorCode, code.MemberIDRequired)
	m.id = resp.MemberID
}

// join gets an id first, if it needs one.
func (m *groupMember) join() *call {
	m.t.Helper()
	if m.id == "" && m.instanceID == nil {
		m.getID()
	}
	return m.send(m.joinRequest())
}

func (m *groupMember) joined(c *call) *kmsg.JoinGroupResponse {
	m.t.Helper()
	m.wantOutcome(c, code.None)
	resp := c.response.(*kmsg.JoinGroupResponse)
	m.id, m.generation = resp.MemberID, resp.Generation
	return resp
}

func assignmentOf(partition int32) []byte {
	return (&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "t", Partitions: []int32{partition}}}}).AppendTo(nil)
}

// sync gives each of the members the partition of "t" that has its position.
func (m *groupMember) sync(members ...*groupMember) *call {
	req := &kmsg.SyncGroupRequest{Version: 4, Group: "g", Generation: m.generation, MemberID: m.id, InstanceID: m.instanceID}
	for i, other := range members {
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: other.id, MemberAssignment: assignmentOf(int32(i))})
	}
	return m.send(req)
}

func (m *groupMember) heartbeat() *call {
	return m.send(&kmsg.HeartbeatRequest{Version: 4, Group: "g", Generation: m.generation, MemberID: m.id, InstanceID: m.instanceID})
}

func (m *groupMember) leave() *call {
	return m.send(&kmsg.LeaveGroupRequest{Version: 2, Group: "g", MemberID: m.id})
}

func (m *groupMember) commitRequest(topic string, offset int64) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{
		Version: 9, Group: "g", Generation: m.generation, MemberID: m.id, InstanceID: m.instanceID, RetentionTimeMillis: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}},
	}
}

func (m *groupMember) commit(offset int64) *call { return m.send(m.commitRequest("t", offset)) }

func (m *groupMember) fetchOffset(topic string, stable bool) *call {
	return m.send(&kmsg.OffsetFetchRequest{Version: 7, Group: "g", RequireStable: stable, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}})
}

func (m *groupMember) wantOffset(topic string, want int64) {
	m.t.Helper()
	c := m.fetchOffset(topic, false)
	m.wantOutcome(c, code.None)
	m.equal("committed offset", c.response.(*kmsg.OffsetFetchResponse).Topics[0].Partitions[0].Offset, want)
}

// wantOutcome checks the error code of any answer from a group coordinator.
func (l groupLab) wantOutcome(c *call, want int16) {
	l.t.Helper()
	var got int16
	switch resp := answerTo[kmsg.Response](l.lab, c).(type) {
	case *kmsg.JoinGroupResponse:
		got = resp.ErrorCode
	case *kmsg.SyncGroupResponse:
		got = resp.ErrorCode
	case *kmsg.HeartbeatResponse:
		got = resp.ErrorCode
	case *kmsg.LeaveGroupResponse:
		got = resp.ErrorCode
	case *kmsg.OffsetCommitResponse:
		got = resp.Topics[0].Partitions[0].ErrorCode
	case *kmsg.OffsetFetchResponse:
		got = resp.ErrorCode
	case *kmsg.ListGroupsResponse:
		got = resp.ErrorCode
	case *kmsg.DeleteGroupsResponse:
		got = resp.Groups[0].ErrorCode
	default:
		l.t.Fatalf("%T is no answer from a group coordinator", resp)
	}
	l.wantCode(got, want)
}

// gather takes new members, of which the first leads, up to where they must sync.
func (l groupLab) gather(members ...*groupMember) {
	l.t.Helper()
	leader, followers := members[0], members[1:]
	leader.joined(leader.join())
	var joins []*call
	for _, m := range followers {
		joins = append(joins, m.join())
	}
	leader.joined(leader.join())
	for i, m := range followers {
		m.joined(joins[i])
	}
}

// form makes a stable group of new members.
func (l groupLab) form(members ...*groupMember) {
	l.t.Helper()
	l.gather(members...)
	for _, m := range members {
		l.wantOutcome(m.sync(members...), code.None)
	}
}

// pair makes a stable group of two, in generation 2.
func (l groupLab) pair() (leader, follower *groupMember) {
	l.t.Helper()
	leader, follower = l.newMember(), l.newMember()
	l.form(leader, follower)
	return leader, follower
}

// live skips time while members heartbeat.
func (l groupLab) live(d time.Duration, members ...*groupMember) {
	for ; d > 0; d -= groupSession / 2 {
		for _, m := range members {
			m.heartbeat()
		}
		l.skip(min(d, groupSession/2))
	}
}

func (l groupLab) group() core.GroupView {
	l.t.Helper()
	view, err := l.Group("g")
	l.must(err)
	return view
}

func (l groupLab) wantGroup(state string, generation int32, members ...*groupMember) {
	l.t.Helper()
	g := l.group()
	got, want := []any{g.State, g.Generation}, []any{state, generation}
	for _, m := range g.Members {
		got = append(got, m.ID)
	}
	for _, m := range members {
		want = append(want, m.id)
	}
	l.equal("state, generation and members", got, want)
}
