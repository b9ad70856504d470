package shareapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharegroup"
	"github.com/ksim/ksim/internal/sharestate"
)

var describeShareGroupOffsetsAPI = &frontend.API{
	Key:      kmsg.DescribeShareGroupOffsets,
	Versions: frontend.Versions(0, 1),
	Shape:    topicsByName("Partition", "Partitions"),
	Permission: frontend.Censored(
		frontend.Needs(frontend.OnGroups(frontend.OpDescribe), frontend.OnTopics(frontend.OpDescribe)), censorOffsets,
	).Terse(0).Amended(withoutOffset),
	Handler: frontend.Handle(describeOffsets),
}

var alterShareGroupOffsetsAPI = &frontend.API{
	Key:        kmsg.AlterShareGroupOffsets,
	Versions:   frontend.Versions(0, 0),
	Shape:      topicsByName("Partition"),
	Permission: mayConsume,
	Handler:    frontend.Handle(alterOffsets),
	Refusals: frontend.Refusals{Finish: func(r *frontend.Request, _ *frontend.Refusal, reply *protocol.Reply) {
		topics := reply.Body.(*kmsg.AlterShareGroupOffsetsResponse).Topics
		for i := range topics { // even those that are refused have their ids
			if topic := r.Conn.Proc.Image.Topic(topics[i].Topic); topic != nil {
				topics[i].TopicID = topic.ID
			}
		}
	}},
}

var deleteShareGroupOffsetsAPI = &frontend.API{
	Key:        kmsg.DeleteShareGroupOffsets,
	Versions:   frontend.Versions(0, 0),
	Shape:      topicsByName(),
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpDelete), frontend.OnTopics(frontend.OpRead)).Terse(0),
	Handler:    frontend.Handle(deleteOffsets),
	Refusals: frontend.Refusals{
		NeedsHandler: unlessWhole,
		Finish: func(_ *frontend.Request, _ *frontend.Refusal, reply *protocol.Reply) {
			if resp := reply.Body.(*kmsg.DeleteShareGroupOffsetsResponse); resp.ErrorCode != code.None {
				resp.Topics = nil
			}
		},
	},
}

func topicsByName(partition ...string) *protocol.Shape {
	return &protocol.Shape{Group: protocol.Fields{"GroupID"}, Topic: protocol.Fields{"Topic"}, Partition: partition}
}

type (
	askedTopic      = kmsg.DescribeShareGroupOffsetsRequestGroupTopic
	describedTopic  = kmsg.DescribeShareGroupOffsetsResponseGroupTopic
	describedOffset = kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition
)

func describeOffsets(p *node.Process, r *frontend.Request, req *kmsg.DescribeShareGroupOffsetsRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	resp, count := kmsg.NewPtrDescribeShareGroupOffsetsResponse(), 0
	for _, asked := range req.Groups {
		group := kmsg.DescribeShareGroupOffsetsResponseGroup{GroupID: asked.GroupID}
		if asked.Topics == nil {
			var err *code.Error
			asked.Topics, err = initializedOf(p, asked.GroupID)
			group.ErrorCode, group.ErrorMessage = err.Wire()
		} else if asked.GroupID == "" {
			asked.Topics, group.ErrorCode = nil, code.InvalidGroupID
		}
		for _, t := range asked.Topics {
			described := describedTopic{Topic: t.Topic}
			for _, index := range t.Partitions {
				unknown := describedOffset{Partition: index, StartOffset: -1, Lag: -1}
				described.Partitions = append(described.Partitions, unknown)
			}
			if topic := p.Image.Topic(t.Topic); topic != nil {
				described.TopicID, count = topic.ID, count+len(t.Partitions)
			}
			if group.Topics = append(group.Topics, described); !r.Affords(len(t.Partitions), len(t.Topic)) {
				return
			}
		}
		resp.Groups = append(resp.Groups, group)
	}
	finishOne := node.AfterAll(count, func() { r.Answer(resp) })
	for _, group := range resp.Groups {
		for _, t := range group.Topics {
			for i := 0; i < len(t.Partitions) && t.TopicID != (metadata.TopicID{}); i++ {
				key := sharestate.Key{Group: group.GroupID, Topic: t.TopicID, Index: t.Partitions[i].Partition}
				describeOffset(p, key, &t.Partitions[i], finishOne)
			}
		}
	}
}

// initializedOf lists what a request for all of a group's partitions asks about.
func initializedOf(p *node.Process, group string) (all []askedTopic, _ *code.Error) {
	g, err := findGroup(p, group, false)
	if err != nil {
		if err.Code == code.GroupIDNotFound {
			return nil, nil
		}
		return nil, err
	}
	for _, id := range g.Topics() {
		if topic := p.Image.TopicByID(id); topic != nil {
			all = append(all, askedTopic{Topic: topic.Name, Partitions: g.Initialized(id)})
		}
	}
	return all, nil
}

// describeOffset asks the share coordinator for the start, and then the leader for the end.
func describeOffset(p *node.Process, key sharestate.Key, result *describedOffset, done func()) {
	finish := func(refusal int16) {
		if refusal != code.None {
			result.StartOffset = -1
			result.ErrorCode, result.ErrorMessage = code.Errorf(refusal, "the offsets cannot be found").Wire()
		}
		done()
	}
	var stored sharestate.State
	coordinator.AskShares(p, key, func() bool { return true }, func(c *sharestate.Coordinator, answer func(int16)) {
		c.Summarize(key, func(s sharestate.State, refusal int16) {
			stored = s
			answer(refusal)
		})
	}, func(refusal int16) {
		result.StartOffset, result.LeaderEpoch = stored.Start, stored.LeaderEpoch
		state := p.Image.TopicByID(key.Topic).Partition(key.Index)
		if refusal != code.None || state == nil ||
			stored.Start == sharestate.Unset || stored.Complete == sharestate.Unset {
			finish(refusal)
			return
		}
		if p.Image.Unfenced(state.Leader) == nil {
			finish(code.LeaderNotAvailable)
			return
		}
		var end int64
		p.CallPeer(state.Leader, func(leader *node.Process, answer func(int16)) {
			part, refusal := leader.Leading(leader.Image.TopicByID(key.Topic), key.Index, node.AnyEpoch)
			if refusal == code.None {
				end = part.Log.HighWatermark()
			}
			answer(refusal)
		}, func(refusal int16) {
			if refusal == code.None {
				result.Lag = end - stored.Start - int64(stored.Complete)
			}
			finish(refusal)
		})
	})
}

func censorOffsets(g *frontend.Guard, resp *kmsg.DescribeShareGroupOffsetsResponse) {
	for i := range resp.Groups {
		resp.Groups[i].Topics = frontend.Visible(g, resp.Groups[i].Topics, func(t describedTopic) acl.Resource {
			return acl.Topic(t.Topic)
		})
	}
}

func withoutOffset(e protocol.Entry, _ kmsg.Request) {
	if p, ok := e.Addr().Interface().(*describedOffset); ok {
		p.StartOffset, p.LeaderEpoch = -1, 0
	} else {
		e.Clear("ErrorMessage")
	}
}

// findEmptyGroup is findGroup for what can only be done without members.
func findEmptyGroup(p *node.Process, id string, create bool) (*sharegroup.Group, *code.Error) {
	if id == "" {
		return nil, code.Errorf(code.InvalidGroupID, "the group's name is empty")
	}
	g, err := findGroup(p, id, create)
	if err == nil {
		err = g.CheckEmpty()
	}
	return g, err
}

var errUnknown = code.Errorf(code.UnknownTopicOrPartition, "there is no such topic or partition")

func alterOffsets(p *node.Process, r *frontend.Request, req *kmsg.AlterShareGroupOffsetsRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	resp := kmsg.NewPtrAlterShareGroupOffsetsResponse()
	g, err := findEmptyGroup(p, req.GroupID, true)
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = err.Wire()
		r.Answer(resp)
		return
	}
	var starts []sharegroup.Start
	anyExists := false
	for _, t := range req.Topics {
		topic := p.Image.Topic(t.Topic)
		altered := kmsg.AlterShareGroupOffsetsResponseTopic{
			Topic: t.Topic, Partitions: make([]kmsg.AlterShareGroupOffsetsResponseTopicPartition, len(t.Partitions)),
		}
		if topic != nil {
			altered.TopicID, anyExists = topic.ID, true
		}
		for i, asked := range t.Partitions {
			result := &altered.Partitions[i]
			if result.Partition = asked.Partition; topic.Partition(asked.Partition) == nil {
				result.ErrorCode, result.ErrorMessage = errUnknown.Wire()
				continue
			}
			starts = append(starts, sharegroup.Start{
				Partition: assignor.Partition{Topic: topic.ID, Index: asked.Partition},
				Offset:    max(asked.StartOffset, sharestate.Unset), Outcome: &result.ErrorCode,
			})
		}
		resp.Topics = append(resp.Topics, altered)
	}
	if !anyExists { // nothing is stored, so no group is created
		r.Answer(resp)
		return
	}
	g.AlterOffsets(starts, func(refusal int16) {
		if refusal != code.None {
			resp.ErrorCode, resp.Topics = refusal, nil
		}
		r.Answer(resp)
	})
}

func deleteOffsets(p *node.Process, r *frontend.Request, req *kmsg.DeleteShareGroupOffsetsRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	resp := kmsg.NewPtrDeleteShareGroupOffsetsResponse()
	g, err := findEmptyGroup(p, req.GroupID, false)
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = err.Wire()
		r.Answer(resp)
		return
	}
	var doomed []metadata.TopicID
	for _, t := range req.Topics {
		result := kmsg.DeleteShareGroupOffsetsResponseTopic{Topic: t.Topic}
		if topic := p.Image.Topic(t.Topic); topic == nil || len(g.Initialized(topic.ID)) == 0 {
			result.ErrorCode, result.ErrorMessage =
				code.Errorf(code.UnknownTopicOrPartition, "the group has no offsets of this topic").Wire()
		} else {
			result.TopicID, doomed = topic.ID, append(doomed, topic.ID)
		}
		resp.Topics = append(resp.Topics, result)
	}
	g.DeleteOffsets(doomed, func(refusal int16) {
		if refusal != code.None {
			resp.ErrorCode, resp.Topics = refusal, nil
		}
		r.Answer(resp)
	})
}
