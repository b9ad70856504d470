package groupapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var offsetFetchAPI = &frontend.API{
	Key:      kmsg.OffsetFetch,
	Versions: frontend.Versions(1, 10),
	Shape: &protocol.Shape{
		Group:     protocol.Fields{"Group", "Groups"},
		Topic:     protocol.Fields{"Topic"},
		TopicID:   protocol.Fields{"TopicID"},
		Partition: protocol.Fields{"Partition", "Partitions"},
	},
	Permission: frontend.Censored(
		frontend.Needs(frontend.OnGroups(frontend.OpDescribe), frontend.OnTopics(frontend.OpDescribe)), censorOffsets,
	).Terse(2),
	Handler:   frontend.Handle(offsetFetch),
	Screen:    refuseForZooKeeper,
	OlderForm: asOldCoordinator,
	Refusals:  frontend.Refusals{OnTopics: isAboutPartitions},
}

func offsetFetch(p *node.Process, r *frontend.Request, req *kmsg.OffsetFetchRequest) {
	asked := req.Groups
	if req.Version < 8 {
		asked = []kmsg.OffsetFetchRequestGroup{onlyGroup(req)}
	}
	resp := &kmsg.OffsetFetchResponse{Groups: make([]kmsg.OffsetFetchResponseGroup, len(asked))}
	finishOne := node.AfterAll(len(asked), func() {
		if req.Version < 8 {
			flattenOffsets(req, resp)
		}
		r.Answer(resp)
	})
	for i, g := range asked {
		answer := &resp.Groups[i]
		answer.Group = g.Group
		done := func(refusal int16) {
			if answer.ErrorCode = refusal; refusal != code.None {
				answer.Topics = nil
			}
			finishOne()
		}
		if c, refusal := coordinator.Groups.Find(p, g.Group); c == nil {
			done(refusal)
		} else if refusal := c.AdmitFetch(g, req.RequireStable); refusal != code.None {
			done(refusal)
		} else {
			read := func(offsets groups.Offsets) {
				unstable := func(p groups.Partition) bool { return req.RequireStable && c.Pending(g.Group, p) }
				answer.Topics = readOffsets(p, offsets, unstable, g.Topics, req.Version >= offsetsByTopicID)
			}
			if c.FetchOffsets(g.Group, req.RequireStable, read, done); !affordsOffsets(r, answer.Topics) {
				return
			}
		}
	}
}

// readOffsets looks up the asked partitions, or with nil all that have an offset.
func readOffsets(
	p *node.Process, offsets groups.Offsets, unstable func(groups.Partition) bool,
	asked []kmsg.OffsetFetchRequestGroupTopic, byID bool,
) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	if asked == nil {
		asked = topicsWithOffsets(p, offsets, byID)
	}
	for _, t := range asked {
		refusal := code.None
		if topic := p.Image.TopicByID(t.TopicID); byID && topic == nil {
			refusal = code.UnknownTopicID
		} else if byID {
			t.Topic = topic.Name
		}
		answer := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, index := range t.Partitions {
			found, partition := noOffset(index, refusal), groups.Partition{Topic: t.Topic, Index: index}
			if unstable(partition) {
				found.ErrorCode = code.UnstableOffsetCommit
			} else if o := offsets[partition]; o != nil &&
				(!byID || o.TopicID == t.TopicID || o.TopicID == metadata.TopicID{}) {
				found.Offset, found.LeaderEpoch, found.Metadata = o.Offset, o.LeaderEpoch, &o.Metadata
			}
			answer.Partitions = append(answer.Partitions, found)
		}
		topics = append(topics, answer)
	}
	return topics
}

func noOffset(index int32, refusal int16) kmsg.OffsetFetchResponseGroupTopicPartition {
	return kmsg.OffsetFetchResponseGroupTopicPartition{
		Partition: index, Offset: -1, LeaderEpoch: -1, Metadata: new(""), ErrorCode: refusal,
	}
}

func topicsWithOffsets(
	p *node.Process, offsets groups.Offsets, byID bool,
) (topics []kmsg.OffsetFetchRequestGroupTopic) {
	for _, partition := range offsets.Partitions() {
		t := kmsg.OffsetFetchRequestGroupTopic{Topic: partition.Topic}
		if topic := p.Image.Topic(t.Topic); topic != nil {
			t.TopicID = topic.ID
		} else if byID {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != t.Topic {
			topics = append(topics, t)
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, partition.Index)
	}
	return topics
}

// onlyGroup puts a request from before version 8 in the later form.
func onlyGroup(req *kmsg.OffsetFetchRequest) kmsg.OffsetFetchRequestGroup {
	g := kmsg.OffsetFetchRequestGroup{Group: req.Group, MemberEpoch: -1}
	if req.Topics != nil {
		g.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(req.Topics))
	}
	for i, t := range req.Topics {
		g.Topics[i].Topic, g.Topics[i].Partitions = t.Topic, t.Partitions
	}
	return g
}

// flattenOffsets puts the answer for one group in the form from before version 8.
func flattenOffsets(req *kmsg.OffsetFetchRequest, resp *kmsg.OffsetFetchResponse) {
	g := resp.Groups[0]
	if resp.ErrorCode = g.ErrorCode; req.Version < 2 && g.ErrorCode != code.None { // only partitions can carry it
		for _, t := range req.Topics {
			refused := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic}
			for _, index := range t.Partitions {
				refused.Partitions = append(refused.Partitions, noOffset(index, g.ErrorCode))
			}
			g.Topics = append(g.Topics, refused)
		}
	}
	for _, t := range g.Topics {
		flat := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, found := range t.Partitions {
			flat.Partitions = append(flat.Partitions, kmsg.OffsetFetchResponseTopicPartition(found))
		}
		resp.Topics = append(resp.Topics, flat)
	}
}

func censorOffsets(g *frontend.Guard, resp *kmsg.OffsetFetchResponse) {
	resp.Topics = frontend.Visible(g, resp.Topics, func(t kmsg.OffsetFetchResponseTopic) acl.Resource {
		return acl.Topic(t.Topic)
	})
	for i := range resp.Groups {
		resp.Groups[i].Topics = slices.DeleteFunc(resp.Groups[i].Topics,
			func(t kmsg.OffsetFetchResponseGroupTopic) bool {
				name := g.Request.Reader().TopicName(t.Topic, t.TopicID)
				return name != "" && !g.Allows(frontend.OpDescribe, acl.Topic(name))
			})
	}
}

func isAboutPartitions(refusal int16) bool {
	return refusal == code.UnstableOffsetCommit || refusal == code.UnknownTopicOrPartition ||
		refusal == code.UnknownTopicID || refusal == code.TopicAuthorizationFailed
}
