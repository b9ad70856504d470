package groupapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/txn"
)

var txnOffsetCommitAPI = &frontend.API{
	Key:      kmsg.TxnOffsetCommit,
	Versions: frontend.Versions(0, 6),
	Shape: &protocol.Shape{
		Group:           protocol.Fields{"Group"},
		TransactionalID: protocol.Fields{"TransactionalID"},
		Topic:           protocol.Fields{"Topic"},
		TopicID:         protocol.Fields{"TopicID"},
		Partition:       protocol.Fields{"Partition"},
	},
	Permission: frontend.Needs(frontend.OnTransactions(frontend.OpWrite), frontend.OnGroups(frontend.OpRead),
		frontend.OnTopics(frontend.OpRead)),
	Handler: frontend.Handle(txnOffsetCommit),
}

func txnOffsetCommit(p *node.Process, r *frontend.Request, req *kmsg.TxnOffsetCommitRequest) {
	plain := asPlainCommit(req)
	resp, commits := sortCommits(p, plain)
	done := func(refusal int16) {
		refuseCommits(commits, spellForTxnCommit(refusal, req.Version))
		r.Answer(asTxnCommitResponse(tidyCommitted(p, resp, len(commits))))
	}
	if c, refusal := coordinator.OfNamedGroup(p, req.Group); c == nil || len(commits) == 0 {
		done(refusal)
		return
	}
	from := r.TxnCaller(req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Version >= 5)
	verifyCommit(p, from, req, func(h *coordinator.Host[groups.Coordinator], refusal int16) {
		if refusal != code.None {
			done(refusal)
			return
		}
		producer := batch.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}
		observed := r.Observer.Committing(h.Replica, req, commits)
		h.Machine.CommitInTransaction(r.GroupCaller(), plain, producer, commits, func(refusal int16) {
			observed(refusal)
			done(refusal)
		})
	})
}

// verifyCommit does for the group's partition of the offsets topic what a Produce does for its own.
func verifyCommit(
	p *node.Process, from txn.Caller, req *kmsg.TxnOffsetCommitRequest,
	done func(*coordinator.Host[groups.Coordinator], int16),
) {
	h := coordinator.Groups.HostOf(p, req.Group)
	leader := h.Replica.Leader
	permit, err := leader.RequestPermit(batch.Producer{
		ID: req.ProducerID, Epoch: req.ProducerEpoch,
	}, from.Version == txn.Version2)
	if permit == nil || !coordinator.Verifies(p, from) || p.Kafka.EarlyVerification {
		refusal, _ := err.Wire()
		done(h, refusal)
		return
	}
	coordinator.AskTxnCoordinator(p, from, []txn.Partition{{
		Topic: h.Replica.Topic, Index: h.Replica.Key.Index,
	}}, req.Version >= 4, func(refusals []int16) {
		refusal := refusals[0]
		switch {
		case h.Resigned:
			refusal = code.NotCoordinator
		case refusal == code.NetworkException:
			refusal = code.CoordinatorLoadInProgress // makes a client retry without a new look-up
		case refusal == code.UnknownTopicOrPartition:
			refusal = code.CoordinatorNotAvailable
		case refusal == code.None:
			refusal, _ = leader.CheckPermit(req.ProducerID, req.ProducerEpoch, permit).Wire()
		}
		done(h, refusal)
	})
}

// spellForTxnCommit replaces the errors that clients of a version do not expect.
func spellForTxnCommit(refusal, version int16) int16 {
	switch {
	case version < 2 && refusal == code.CoordinatorLoadInProgress:
		return code.CoordinatorNotAvailable
	case version < 6 && (refusal == code.GroupIDNotFound || refusal == code.StaleMemberEpoch):
		return code.IllegalGeneration
	}
	return refusal
}

func asPlainCommit(req *kmsg.TxnOffsetCommitRequest) *kmsg.OffsetCommitRequest {
	plain := &kmsg.OffsetCommitRequest{
		Version: offsetsByTopicID - 1, Group: req.Group, Generation: req.Generation, MemberID: req.MemberID,
		InstanceID: req.InstanceID,
	}
	if req.Version >= 6 {
		plain.Version = offsetsByTopicID
	}
	for _, t := range req.Topics {
		topic := kmsg.OffsetCommitRequestTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: p.Partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata,
			})
		}
		plain.Topics = append(plain.Topics, topic)
	}
	return plain
}

func asTxnCommitResponse(plain *kmsg.OffsetCommitResponse) *kmsg.TxnOffsetCommitResponse {
	resp := kmsg.NewPtrTxnOffsetCommitResponse()
	for _, t := range plain.Topics {
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}
