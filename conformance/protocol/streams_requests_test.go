package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	streamsBeat   = kmsg.StreamsGroupHeartbeatRequest
	streamsAnswer = kmsg.StreamsGroupHeartbeatResponse
	subtopology   = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology
	copartitioned = kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup
)

// thread is a member of a streams group. It runs in a process of its own unless a case says otherwise.
type thread struct {
	member
	s        *session
	process  string
	topology []subtopology
	// active and standby are what it was last told to have.
	active, standby []kmsg.TaskIDs
}

// reads returns a subtopology without state.
func reads(id string, topics ...topic) subtopology {
	sub := subtopology{SubtopologyID: id}
	for _, t := range topics {
		sub.SourceTopics = append(sub.SourceTopics, t.name)
	}
	return sub
}

func tasks(subtopology string, partitions ...int32) []kmsg.TaskIDs {
	return []kmsg.TaskIDs{{SubtopologyID: subtopology, Partitions: partitions}}
}

func (th *thread) peer(id string) *thread {
	return &thread{member: member{group: th.group, id: id}, s: th.s, process: "p" + id, topology: th.topology}
}

// idle is a heartbeat that says nothing new.
func (th *thread) idle() *streamsBeat {
	return &streamsBeat{
		Version: 1, Group: th.name, MemberID: th.id, MemberEpoch: th.generation, InstanceID: th.instance,
		RebalanceTimeoutMillis: -1,
	}
}

func (th *thread) owns(active, standby []kmsg.TaskIDs) *streamsBeat {
	r, none := th.idle(), []kmsg.TaskIDs{}
	r.ActiveTasks, r.StandbyTasks, r.WarmupTasks = append([]kmsg.TaskIDs{}, active...), append([]kmsg.TaskIDs{}, standby...), none
	return r
}

func (th *thread) joining() *streamsBeat {
	r := th.owns(nil, nil)
	r.MemberEpoch, r.RebalanceTimeoutMillis, r.ProcessID = 0, 300_000, &th.process
	r.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: th.topology}
	return r
}

// say sends a heartbeat, and remembers the answer.
func (th *thread) say(r *streamsBeat, changes ...func(*streamsBeat)) *streamsAnswer {
	for _, change := range changes {
		change(r)
	}
	answer := do(th.s, th.coordinator, r)
	if answer.ErrorCode == 0 && answer.MemberEpoch > 0 {
		th.generation = answer.MemberEpoch
	}
	if answer.ActiveTasks != nil {
		th.active, th.standby = answer.ActiveTasks, answer.StandbyTasks
	}
	return answer
}

func (th *thread) enter(changes ...func(*streamsBeat)) *thread {
	th.say(th.joining(), changes...)
	return th
}

// obey reports that it has just what it was told to have.
func (th *thread) obey(changes ...func(*streamsBeat)) {
	th.say(th.owns(th.active, th.standby), changes...)
}

func withEpoch(epoch int32) func(*streamsBeat) { return func(r *streamsBeat) { r.MemberEpoch = epoch } }

func (g group) describeStreams() *kmsg.StreamsGroupDescribeRequest {
	return &kmsg.StreamsGroupDescribeRequest{Version: 1, Groups: []string{g.name}}
}

func (th *thread) show() { do(th.s, th.coordinator, th.describeStreams()) }

func (th *thread) set(name, value string) {
	quietly(th.s, 1, resource{kmsg.ConfigResourceTypeGroupConfig, th.name}.set(name, value))
	th.s.Sync()
}

// awaitTopics waits until every broker knows the topics, which the coordinator creates in the background.
func (s *session) awaitTopics(names ...string) {
	for _, name := range names {
		await(s, 1, metadataOf(name), func(r *kmsg.MetadataResponse) bool { return r.Topics[0].ErrorCode == 0 })
	}
	s.Sync()
}

// keepState gives its first subtopology a changelog, which exists.
func (th *thread) keepState() {
	changelog := th.s.placedTopic("changelog", [][]int32{onlyFirst, onlyFirst})
	th.topology[0].StateChangelogTopics = []kmsg.TopicInfo{{Topic: changelog.name}}
}

// addStreams adds a case that has a topic with two partitions, and a thread "a" that is to read it.
func (u *setup) addStreams(name string, talk func(*session, *thread, topic)) {
	u.add("streams-group/"+name, func(s *session) {
		s.need(&streamsBeat{})
		t := s.wideTopic()
		a := &thread{member: member{group: s.group("g"), id: "a"}, s: s, process: "pa"}
		a.topology = []subtopology{reads("0", t)}
		// Without this, a second assignment comes a second after the first at the earliest.
		a.set("streams.assignment.interval.ms", "0")
		talk(s, a, t)
	})
}
