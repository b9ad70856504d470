package groupapi

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var offsetCommitAPI = &frontend.API{
	Key:      kmsg.OffsetCommit,
	Versions: frontend.Versions(2, 10),
	Shape: &protocol.Shape{
		Group:     protocol.Fields{"Group"},
		Topic:     protocol.Fields{"Topic"},
		TopicID:   protocol.Fields{"TopicID"},
		Partition: protocol.Fields{"Partition"},
	},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead), frontend.OnTopics(frontend.OpRead)),
	Handler:    frontend.Handle(offsetCommit),
	Screen:     refuseForZooKeeper,
	OlderForm:  asOldCoordinator,
}

var offsetDeleteAPI = &frontend.API{
	Key:      kmsg.OffsetDelete,
	Versions: frontend.Versions(0, 0),
	Shape: &protocol.Shape{
		Group: protocol.Fields{"Group"}, Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition"},
	},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpDelete), frontend.OnTopics(frontend.OpRead)).Terse(0),
	Handler:    frontend.Handle(offsetDelete),
	OlderForm:  asOldCoordinator,
	// Without any topic, it still looks for the group.
	Refusals: frontend.Refusals{NeedsHandler: func(refusedAsWhole bool) bool { return !refusedAsWhole }},
}

// offsetsByTopicID is the first version of OffsetCommit and OffsetFetch that names topics by id.
const offsetsByTopicID = 10

func offsetCommit(p *node.Process, r *frontend.Request, req *kmsg.OffsetCommitRequest) {
	resp, commits := sortCommits(p, req)
	done := func(refusal int16) {
		refuseCommits(commits, refusal)
		r.Answer(tidyCommitted(p, resp, len(commits)))
	}
	if c, refusal := coordinator.Groups.Find(p, req.Group); c == nil || len(commits) == 0 {
		done(refusal)
	} else {
		c.CommitOffsets(r.GroupCaller(), req, commits, done)
	}
}

func refuseCommits(commits []groups.Commit, refusal int16) {
	if refusal != code.None {
		for _, commit := range commits {
			*commit.Outcome = refusal
		}
	}
}

func tidyCommitted(p *node.Process, resp *kmsg.OffsetCommitResponse, passed int) *kmsg.OffsetCommitResponse {
	resp.Topics = tidyOffsets(p.Image, resp.Topics, passed, openCommitted)
	return resp
}

func openCommitted(
	t *kmsg.OffsetCommitResponseTopic,
) (protocol.PartitionRef, *[]kmsg.OffsetCommitResponseTopicPartition) {
	return protocol.PartitionRef{Topic: t.Topic, TopicID: t.TopicID}, &t.Partitions
}

func openDeleted(
	t *kmsg.OffsetDeleteResponseTopic,
) (protocol.PartitionRef, *[]kmsg.OffsetDeleteResponseTopicPartition) {
	return protocol.PartitionRef{Topic: t.Topic}, &t.Partitions
}

// sortCommits refuses the partitions that this broker does not know, and returns the others.
func sortCommits(
	p *node.Process, req *kmsg.OffsetCommitRequest,
) (resp *kmsg.OffsetCommitResponse, commits []groups.Commit) {
	resp = kmsg.NewPtrOffsetCommitResponse()
	for _, t := range req.Topics {
		topic := p.Image.Topic(t.Topic)
		if req.Version >= offsetsByTopicID {
			topic = p.Image.TopicByID(t.TopicID)
		}
		outcomes := make([]kmsg.OffsetCommitResponseTopicPartition, len(t.Partitions))
		for i, asked := range t.Partitions {
			outcomes[i].Partition = asked.Partition
			switch {
			case topic == nil && req.Version >= offsetsByTopicID:
				outcomes[i].ErrorCode = code.UnknownTopicID
			case topic.Partition(asked.Partition) == nil:
				outcomes[i].ErrorCode = code.UnknownTopicOrPartition
			default:
				commit := groups.Commit{
					Partition: groups.Partition{Topic: topic.Name, Index: asked.Partition}, TopicID: topic.ID,
					Offset: asked.Offset, LeaderEpoch: asked.LeaderEpoch, Outcome: &outcomes[i].ErrorCode,
				}
				if asked.Metadata != nil {
					commit.Metadata = *asked.Metadata
				}
				commits = append(commits, commit)
			}
		}
		resp.Topics = append(resp.Topics, kmsg.OffsetCommitResponseTopic{
			Topic: t.Topic, TopicID: t.TopicID, Partitions: outcomes,
		})
	}
	return resp, commits
}

func offsetDelete(p *node.Process, r *frontend.Request, req *kmsg.OffsetDeleteRequest) {
	topics, passed := make([]kmsg.OffsetDeleteResponseTopic, len(req.Topics)), 0
	for i, t := range req.Topics {
		topics[i].Topic = t.Topic
		for _, asked := range t.Partitions {
			outcome := kmsg.OffsetDeleteResponseTopicPartition{Partition: asked.Partition}
			if p.Image.Topic(t.Topic).Partition(asked.Partition) == nil {
				outcome.ErrorCode = code.UnknownTopicOrPartition
			} else {
				passed++
			}
			topics[i].Partitions = append(topics[i].Partitions, outcome)
		}
	}
	done := func(refusal int16) {
		resp := &kmsg.OffsetDeleteResponse{ErrorCode: refusal}
		if refusal == code.None {
			resp.Topics = tidyOffsets(p.Image, topics, passed, openDeleted)
		}
		r.Answer(resp)
	}
	if c, refusal := coordinator.OfNamedGroup(p, req.Group); c == nil {
		done(refusal)
	} else {
		c.DeleteOffsets(req.Group, topics, done)
	}
}

// tidyOffsets shapes an answer about offsets, of whose partitions some number were passed to the
// coordinator. Known topics without partitions are left out. Kafka joins repeated topics only if it
// has errors of the broker's own to merge in.
func tidyOffsets[T, P any](image *metadata.Image, topics []T, passed int, open protocol.TopicEntry[T, P]) (tidy []T) {
	listed := 0
	for _, t := range topics {
		if name, partitions := open(&t); len(*partitions) > 0 ||
			cmp.Or(image.Topic(name.Topic), image.TopicByID(name.TopicID)) == nil {
			tidy, listed = append(tidy, t), listed+max(len(*partitions), 1)
		}
	}
	if listed > passed {
		return protocol.JoinTopics(tidy, open)
	}
	return tidy
}
