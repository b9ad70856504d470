//go:build differential

package differential

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

type subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// thread is the state of a member of a streams group.
type thread struct {
	active, standby []kmsg.TaskIDs
	endpointEpoch   int32
}

// pickTopology has standing topics stand in for internal ones, so that Kafka creates none in the background.
func (w *world) pickTopology(d *dice) []subtopology {
	wide, narrow := standingTopics[0], standingTopics[1]
	stateful := subtopology{SubtopologyID: "1", SourceTopics: []string{narrow}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: narrow}}}
	repartitioned := func(count int32) []subtopology {
		return []subtopology{
			{SubtopologyID: "0", SourceTopics: []string{wide}, RepartitionSinkTopics: []string{narrow}},
			{SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: narrow, NumPartitions: count}}},
		}
	}
	joined := subtopology{
		SubtopologyID: "0", SourceTopics: []string{w.own.name, narrow},
		CopartitionGroups: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup{{SourceTopics: []int16{0, 1}}},
	}
	return pick(d,
		[]subtopology{stateful}, []subtopology{stateful},
		[]subtopology{{SubtopologyID: "0", SourceTopics: []string{wide}}, stateful},
		[]subtopology{{SubtopologyID: "0", SourceTopics: []string{w.own.name}}, stateful},
		[]subtopology{joined}, repartitioned(2), repartitioned(0))
}

// streamsNext does what KIP-1071 asks of a member.
func streamsNext(w *world, d *dice) call { return w.threadBeat(w.member(d), d) }

// streamsChange has a member say something new about itself, or restart.
func streamsChange(w *world, d *dice) call {
	m := w.member(d)
	if d.oneIn(4) {
		m.restart(w, d)
	}
	c := w.threadBeat(m, d)
	switch request := c.request.(*kmsg.StreamsGroupHeartbeatRequest); d.roll(5) {
	case 0:
		request.RackID = new(twist(d, "rack", ""))
	case 1:
		request.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: pick(d, "here", "there"), Port: 80}
	case 2:
		request.ClientTags = []kmsg.StreamsGroupHeartbeatRequestClientTag{{Key: "zone", Value: pick(d, "a", "b")}}
	case 3:
		request.TaskOffsets = []kmsg.TaskOffset{{SubtopologyID: "1", Partition: int32(d.roll(2)), Offset: int64(d.roll(9))}}
	case 4:
		request.ShutdownApplication = true
	}
	return c
}

func streamsLeave(w *world, d *dice) call {
	m := w.member(d)
	c := w.threadBeat(m, d)
	request := c.request.(*kmsg.StreamsGroupHeartbeatRequest)
	if request.MemberEpoch = twist[int32](d, -1, -2, -3); m.instanceID != nil && !d.oneIn(3) {
		request.MemberEpoch = -2
	}
	request.Topology, request.ShutdownApplication = nil, d.oneIn(6)
	return c
}

func (w *world) threadBeat(m *member, d *dice) call {
	if m.thread == nil {
		m.restart(w, d)
		m.thread, m.generation, m.id = &thread{}, 0, m.client+pick(d, "a", "b", "c")
	}
	if w.topology == nil {
		w.topology = w.pickTopology(d)
	}
	request, none := kmsg.NewPtrStreamsGroupHeartbeatRequest(), []kmsg.TaskIDs{}
	request.Version, request.Group = d.version(0, 1), w.groupID(d)
	request.MemberID, request.InstanceID, request.MemberEpoch = w.credentials(m, d)
	request.EndpointInformationEpoch = m.thread.endpointEpoch
	joins := m.generation == 0
	if joins {
		request.RebalanceTimeoutMillis, request.ProcessID = twist[int32](d, longMillis, -1), new(pick(d, m.client, m.client, "client0"))
		request.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
			Epoch: twist[int32](d, 1, 0, 2), Subtopologies: twist(d, w.topology, w.pickTopology(d)),
		}
	} else if d.oneIn(8) {
		request.MemberEpoch = m.previousEpoch // it has missed an answer
	}
	if joins || !d.oneIn(3) {
		both := []kmsg.TaskIDs{{SubtopologyID: "1", Partitions: []int32{0, 1}}}
		request.ActiveTasks = twist(d, append(none, m.thread.active...), nil, none, both, []kmsg.TaskIDs{{SubtopologyID: "odd"}})
		request.StandbyTasks, request.WarmupTasks = twist(d, append(none, m.thread.standby...), none, both), twist(d, none, both)
	}
	c := call{to: toCoordinator(d, groupCoordinator), client: m.client, request: request}
	return learning(c, func(r *kmsg.StreamsGroupHeartbeatResponse) {
		m.heardAsThread(r)
		w.noteUpset(request, r)
	})
}

// noteUpset watches for what makes Kafka mislay a static member's tasks: another's heartbeat that is refused for
// bearing its instance id, and its own return under the same member id.
func (w *world) noteUpset(request *kmsg.StreamsGroupHeartbeatRequest, r *kmsg.StreamsGroupHeartbeatResponse) {
	switch {
	case request.InstanceID == nil:
	case r.ErrorCode == code.None && request.MemberEpoch == -2:
		w.away = append(w.away, request.MemberID)
	case r.ErrorCode == code.UnreleasedInstanceID, r.ErrorCode == code.FencedInstanceID,
		r.ErrorCode == code.None && request.MemberEpoch == 0 && slices.Contains(w.away, request.MemberID):
		w.upset = append(w.upset, *request.InstanceID, request.MemberID)
	}
}

func (w *world) isUpset(request kmsg.Request) bool {
	beat, ok := request.(*kmsg.StreamsGroupHeartbeatRequest)
	return ok && (slices.Contains(w.upset, beat.MemberID) ||
		beat.InstanceID != nil && slices.Contains(w.upset, *beat.InstanceID))
}

func (m *member) heardAsThread(r *kmsg.StreamsGroupHeartbeatResponse) {
	switch {
	case m.thread == nil:
	case r.ErrorCode == code.FencedMemberEpoch, r.ErrorCode == code.UnknownMemberID, r.ErrorCode == code.GroupIDNotFound:
		m.generation, m.thread = 0, &thread{}
	case r.ErrorCode != code.None:
	case r.MemberEpoch < 0:
		m.thread = nil
	default:
		if m.thread.endpointEpoch = r.EndpointInformationEpoch; r.MemberEpoch != m.generation {
			m.previousEpoch, m.generation = m.generation, r.MemberEpoch
		}
		if r.ActiveTasks != nil {
			m.thread.active, m.thread.standby = r.ActiveTasks, r.StandbyTasks
		}
	}
}

func streamsGroupDescribe(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.StreamsGroupDescribeRequest{
		Version: d.version(0, 1), Groups: w.groupIDs(d), IncludeAuthorizedOperations: d.oneIn(2), IncludeTopologyDescription: d.oneIn(2),
	}}
}

func (w *world) probeStreams() call {
	return call{to: groupCoordinator, request: &kmsg.StreamsGroupDescribeRequest{Version: 1, Groups: []string{w.group(), w.prefix + "other"}}}
}

// otherTasks reports two descriptions of a streams group in which the same tasks are spread as evenly, but differently.
func otherTasks(a, b answer) bool {
	one, ok := a.response.(*kmsg.StreamsGroupDescribeResponse)
	other, alike := b.response.(*kmsg.StreamsGroupDescribeResponse)
	if !ok || !alike || len(one.Groups) != len(other.Groups) {
		return false
	}
	for i := range one.Groups {
		x, y := taskSpreadOf(one.Groups[i]), taskSpreadOf(other.Groups[i])
		if slices.Equal(x.partitions, y.partitions) && slices.Equal(x.loads, y.loads) && !slices.Equal(x.owners, y.owners) {
			return true
		}
	}
	return false
}

func taskSpreadOf(g kmsg.StreamsGroupDescribeResponseGroup) (s spread) {
	for _, m := range g.Members {
		active := 0
		for role, lists := range [][]kmsg.TaskIDs{m.TargetAssignment.ActiveTasks, m.TargetAssignment.StandbyTasks} {
			for _, list := range lists {
				for _, index := range list.Partitions {
					task := fmt.Sprint(role, " ", list.SubtopologyID, "/", index)
					s.partitions, s.owners, active = append(s.partitions, task), append(s.owners, task+" "+m.MemberID), active+1-role
				}
			}
		}
		s.loads = append(s.loads, active)
	}
	slices.Sort(s.partitions)
	slices.Sort(s.owners)
	slices.Sort(s.loads)
	return s
}

// emptyStreamsGroups makes all their members leave.
func (k *reference) emptyStreamsGroups(w *world) {
	for _, g := range k.ask(w.probeStreams()).Response.(*kmsg.StreamsGroupDescribeResponse).Groups {
		for _, m := range g.Members {
			k.ask(call{to: groupCoordinator, request: &kmsg.StreamsGroupHeartbeatRequest{Group: g.Group, MemberID: m.MemberID, MemberEpoch: -1}})
		}
	}
}
