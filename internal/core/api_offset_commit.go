package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

func init() {
	serve(kmsg.OffsetCommit, 2, 10, (*process).offsetCommit)
	serve(kmsg.OffsetDelete, 0, 0, (*process).offsetDelete)
}

// offsetsByTopicID is the first version of OffsetCommit and OffsetFetch that names topics by id.
const offsetsByTopicID = 10

func (p *process) offsetCommit(r *Request, req *kmsg.OffsetCommitRequest) {
	resp, commits := p.sortCommits(req)
	done := func(refusal int16) {
		refuseCommits(commits, refusal)
		r.answer(p.tidyCommitted(resp, len(commits)))
	}
	if c, refusal := p.groupCoordinator(req.Group); c == nil || len(commits) == 0 {
		done(refusal)
	} else {
		c.CommitOffsets(r.groupCaller(), req, commits, done)
	}
}

func refuseCommits(commits []groups.Commit, refusal int16) {
	if refusal != code.None {
		for _, commit := range commits {
			*commit.Outcome = refusal
		}
	}
}

func (p *process) tidyCommitted(resp *kmsg.OffsetCommitResponse, passed int) *kmsg.OffsetCommitResponse {
	resp.Topics = tidyOffsets(p.image, resp.Topics, passed, openCommitted)
	return resp
}

func openCommitted(t *kmsg.OffsetCommitResponseTopic) (partitionRef, *[]kmsg.OffsetCommitResponseTopicPartition) {
	return partitionRef{topic: t.Topic, topicID: t.TopicID}, &t.Partitions
}

func openDeleted(t *kmsg.OffsetDeleteResponseTopic) (partitionRef, *[]kmsg.OffsetDeleteResponseTopicPartition) {
	return partitionRef{topic: t.Topic}, &t.Partitions
}

// sortCommits refuses the partitions that this broker does not know, and returns the others.
func (p *process) sortCommits(req *kmsg.OffsetCommitRequest) (resp *kmsg.OffsetCommitResponse, commits []groups.Commit) {
	resp = kmsg.NewPtrOffsetCommitResponse()
	for _, t := range req.Topics {
		topic := p.image.Topic(t.Topic)
		if req.Version >= offsetsByTopicID {
			topic = p.image.TopicByID(t.TopicID)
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
		resp.Topics = append(resp.Topics, kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: outcomes})
	}
	return resp, commits
}

func (p *process) offsetDelete(r *Request, req *kmsg.OffsetDeleteRequest) {
	topics, passed := make([]kmsg.OffsetDeleteResponseTopic, len(req.Topics)), 0
	for i, t := range req.Topics {
		topics[i].Topic = t.Topic
		for _, asked := range t.Partitions {
			outcome := kmsg.OffsetDeleteResponseTopicPartition{Partition: asked.Partition}
			if p.image.Topic(t.Topic).Partition(asked.Partition) == nil {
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
			resp.Topics = tidyOffsets(p.image, topics, passed, openDeleted)
		}
		r.answer(resp)
	}
	if c, refusal := p.namedGroupCoordinator(req.Group); c == nil {
		done(refusal)
	} else {
		c.DeleteOffsets(req.Group, topics, done)
	}
}
