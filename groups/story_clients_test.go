package groups

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/story"
)

const storyRebalanceMillis = 60_000

// storyClient is a real client, whose connection stays open.
type storyClient struct {
	name, memberID string
	instanceID     *string
	// generation is a member epoch too. It is -1 until the client has joined.
	generation int32
}

func (*storyClient) Open() bool { return true }

func (k *storyClient) caller() Caller {
	return Caller{ClientID: k.name, Host: "localhost", Connection: k, MaySee: func(string) bool { return true }}
}

// client takes a client's name. One that the story has not named before knows nothing of the group.
func (h *storyHost) client(l *story.Line) *storyClient {
	name := l.Word()
	if h.clients[name] == nil {
		h.clients[name] = &storyClient{name: name, generation: -1, instanceID: optional(l, "static")}
	}
	return h.clients[name]
}

func optional(l *story.Line, name string) *string {
	if value := l.Option(name, ""); value != "" {
		return &value
	}
	return nil
}

func number(l *story.Line, name string, fallback int32) int32 {
	return l.Int(l.Option(name, fmt.Sprint(fallback)))
}

func answerCode(l *story.Line) func(int16) {
	return func(outcome int16) { l.Answer("%s", code.Name(outcome)) }
}

// join is of version 3 by default, the last in which a new member is not first sent back with an id.
func (h *storyHost) join(l *story.Line) {
	k := h.client(l)
	req := &kmsg.JoinGroupRequest{
		Version: int16(number(l, "v", 3)), Group: storyGroup, MemberID: k.memberID, InstanceID: k.instanceID,
		ProtocolType: consumerProtocol, RebalanceTimeoutMillis: storyRebalanceMillis,
		SessionTimeoutMillis: int32(l.Duration(l.Option("session", "45s")).Milliseconds()),
	}
	subscription := kmsg.ConsumerMemberMetadata{Topics: strings.Split(l.Option("topics", "t"), ",")}
	for name := range strings.SplitSeq(l.Option("protocols", "range"), ",") {
		protocol := kmsg.JoinGroupRequestProtocol{Name: name, Metadata: subscription.AppendTo(nil)}
		req.Protocols = append(req.Protocols, protocol)
	}
	h.c.Join(k.caller(), req, func(resp *kmsg.JoinGroupResponse) {
		h.numberIDs(resp.MemberID)
		if k.memberID = resp.MemberID; resp.ErrorCode != code.None {
			l.Answer("%s %s", code.Name(resp.ErrorCode), resp.MemberID)
			return
		}
		k.generation = resp.Generation
		answer := fmt.Sprintf("%s in generation %d, %s", resp.MemberID, resp.Generation, *resp.Protocol)
		if resp.LeaderID != "" {
			answer += ", leader " + resp.LeaderID
		}
		if len(resp.Members) > 0 {
			answer += ", members"
		}
		for _, m := range resp.Members {
			answer += " " + m.MemberID
		}
		if resp.SkipAssignment {
			answer += ", must not assign"
		}
		l.Answer("%s", answer)
	})
}

func (h *storyHost) sync(l *story.Line) {
	k := h.client(l)
	req := &kmsg.SyncGroupRequest{
		Group: storyGroup, MemberID: k.memberID, InstanceID: k.instanceID, Generation: k.generation,
	}
	for _, word := range l.Rest() {
		name, partitions, _ := strings.Cut(word, "=")
		var given kmsg.ConsumerMemberAssignment
		for _, t := range h.readPartitions(l, partitions) {
			given.Topics = append(given.Topics,
				kmsg.ConsumerMemberAssignmentTopic{Topic: t.Topic, Partitions: t.Partitions})
		}
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{
			MemberID: h.clients[name].memberID, MemberAssignment: given.AppendTo(nil),
		})
	}
	h.c.Sync(k.caller(), req, func(resp *kmsg.SyncGroupResponse) {
		if resp.ErrorCode != code.None {
			answerCode(l)(resp.ErrorCode)
			return
		}
		l.Answer("gets %s", spellPartitions((&member{assignment: resp.MemberAssignment}).assignedPartitions()))
	})
}

func (h *storyHost) heartbeat(l *story.Line) {
	k := h.client(l)
	h.c.Heartbeat(k.caller(), &kmsg.HeartbeatRequest{
		Group: storyGroup, MemberID: k.memberID, InstanceID: k.instanceID,
		Generation: number(l, "generation", k.generation),
	}, answerCode(l))
}

func (h *storyHost) leave(l *story.Line) {
	k := h.client(l)
	leavers := []kmsg.LeaveGroupResponseMember{{MemberID: k.memberID, InstanceID: k.instanceID}}
	h.c.Leave(storyGroup, leavers, func(refusal int16) { answerCode(l)(cmp.Or(refusal, leavers[0].ErrorCode)) })
}

// beat joins if the epoch is 0, with the topic t unless the line subscribes otherwise. A later heartbeat has only the
// fields that its line gives. The member id is the client's name.
func (h *storyHost) beat(l *story.Line) {
	k := h.client(l)
	req := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: storyGroup, MemberID: k.name, MemberEpoch: number(l, "epoch", max(k.generation, 0)),
		InstanceID: k.instanceID, RebalanceTimeoutMillis: -1,
		SubscribedTopicRegex: optional(l, "regex"), ServerAssignor: optional(l, "assignor"),
	}
	topics, owns := optional(l, "topics"), optional(l, "owns")
	if req.MemberEpoch == joinEpoch {
		req.RebalanceTimeoutMillis, owns = storyRebalanceMillis, new("none")
		if topics == nil && req.SubscribedTopicRegex == nil {
			topics = new("t")
		}
	}
	if topics != nil {
		req.SubscribedTopicNames = strings.Split(*topics, ",")
	}
	if owns != nil {
		req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		for _, t := range h.readPartitions(l, *owns) {
			req.Topics = append(req.Topics,
				kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: t.TopicID, Partitions: t.Partitions})
		}
	}
	if err := CheckHeartbeat(req, h.Setting("group.consumer.assignors").List()); err != nil {
		answerCode(l)(err.Code)
		return
	}
	h.c.ConsumerHeartbeat(k.caller(), req, func(resp *kmsg.ConsumerGroupHeartbeatResponse) {
		if resp.ErrorCode != code.None {
			answerCode(l)(resp.ErrorCode)
			return
		}
		k.memberID, k.generation = k.name, resp.MemberEpoch
		l.Answer("epoch %d%s", resp.MemberEpoch, h.spellAssignment(resp.Assignment))
	})
}

func (h *storyHost) spellAssignment(assignment *kmsg.ConsumerGroupHeartbeatResponseAssignment) string {
	if assignment == nil {
		return ""
	}
	set := assignor.Set{}
	for _, t := range assignment.Topics {
		assignor.Add(set, t.TopicID, t.Partitions)
	}
	var partitions []Partition
	for _, t := range assignor.WithNames(set, h.image) {
		for _, index := range t.Partitions {
			partitions = append(partitions, Partition{t.Topic, index})
		}
	}
	return ", may have " + spellPartitions(partitions)
}

func (h *storyHost) commit(l *story.Line) {
	k := h.client(l)
	topic, index := l.Partition(l.Word())
	req := &kmsg.OffsetCommitRequest{
		Version: int16(number(l, "v", 9)), Group: storyGroup, MemberID: k.memberID, InstanceID: k.instanceID,
		Generation: number(l, "generation", k.generation), RetentionTimeMillis: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: index}}},
		},
	}
	commits := []Commit{{
		Partition: Partition{topic, index}, TopicID: h.topic(l, topic).ID, Offset: int64(l.Int(l.Word())),
		LeaderEpoch: -1, Outcome: new(int16),
	}}
	if producer := number(l, "producer", -1); producer >= 0 {
		h.c.CommitInTransaction(k.caller(), req, batch.Producer{ID: int64(producer)}, commits, answerCode(l))
	} else {
		h.c.CommitOffsets(k.caller(), req, commits, answerCode(l))
	}
}

func (h *storyHost) marker(l *story.Line) {
	m := batch.Marker{ProducerID: int64(l.Int(l.Word())), Commit: l.Word("commit", "abort") == "commit"}
	h.c.EndTransaction(m, answerCode(l))
}

// offsets also names the partitions for which a transaction is open.
func (h *storyHost) offsets(l *story.Line) {
	var words []string
	h.c.FetchOffsets(storyGroup, l.Flag("stable"), func(offsets Offsets) {
		for _, p := range offsets.Partitions() {
			words = append(words, fmt.Sprintf("%s/%d=%d", p.Topic, p.Index, offsets[p].Offset))
		}
		if len(words) == 0 {
			words = []string{"none"}
		}
		for _, topic := range h.image.Topics() {
			for index := range int32(len(topic.Partitions)) {
				if h.c.Pending(storyGroup, Partition{topic.Name, index}) {
					words = append(words, fmt.Sprintf("(%s/%d is pending)", topic.Name, index))
				}
			}
		}
	}, func(refusal int16) {
		if refusal != code.None {
			words = []string{code.Name(refusal)}
		}
		l.Answer("%s", strings.Join(words, " "))
	})
}

// deleteOffsets takes TOPIC/INDEX.
func (h *storyHost) deleteOffsets(l *story.Line) {
	topic, index := l.Partition(l.Word())
	partitions := []kmsg.OffsetDeleteResponseTopicPartition{{Partition: index}}
	topics := []kmsg.OffsetDeleteResponseTopic{{Topic: topic, Partitions: partitions}}
	h.c.DeleteOffsets(storyGroup, topics, func(refusal int16) {
		answerCode(l)(cmp.Or(refusal, partitions[0].ErrorCode))
	})
}
