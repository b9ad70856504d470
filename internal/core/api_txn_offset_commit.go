package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

func init() { serve(kmsg.TxnOffsetCommit, 0, 6, (*process).txnOffsetCommit) }

func (p *process) txnOffsetCommit(r *Request, req *kmsg.TxnOffsetCommitRequest) {
	plain := asPlainCommit(req)
	resp, commits := p.sortCommits(plain)
	done := func(refusal int16) {
		refuseCommits(commits, spellForTxnCommit(refusal, req.Version))
		r.answer(asTxnCommitResponse(p.tidyCommitted(resp, len(commits))))
	}
	if c, refusal := p.namedGroupCoordinator(req.Group); c == nil || len(commits) == 0 {
		done(refusal)
		return
	}
	from := r.txnCaller(req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Version >= 5)
	p.verifyCommit(from, req, func(h *groupHost, refusal int16) {
		if refusal != code.None {
			done(refusal)
			return
		}
		producer := batch.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}
		h.groups.CommitInTransaction(r.groupCaller(), plain, producer, commits, r.auditPendingCommit(h.part, req, commits, done))
	})
}

// verifyCommit does for the group's partition of the offsets topic what a Produce does for its own.
func (p *process) verifyCommit(from txn.Caller, req *kmsg.TxnOffsetCommitRequest, done func(*groupHost, int16)) {
	topic := p.image.Topic(metadata.OffsetsTopic)
	part := p.replicas.get(partitionKey{topic.ID, coordinatorIndex(topic, req.Group)})
	h, leader := part.groupHost(), part.leader
	permit, err := leader.RequestPermit(batch.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, from.Version == txn.Version2)
	if permit == nil || !p.verifies(from) || p.cluster.release.EarlyVerification {
		refusal, _ := err.Wire()
		done(h, refusal)
		return
	}
	p.askTxnCoordinator(from, []txn.Partition{{Topic: topic.Name, Index: part.key.index}}, req.Version >= 4, func(refusals []int16) {
		refusal := refusals[0]
		switch {
		case h.resigned:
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
	plain := &kmsg.OffsetCommitRequest{Version: offsetsByTopicID - 1, Group: req.Group, Generation: req.Generation, MemberID: req.MemberID, InstanceID: req.InstanceID}
	if req.Version >= 6 {
		plain.Version = offsetsByTopicID
	}
	for _, t := range req.Topics {
		topic := kmsg.OffsetCommitRequestTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: p.Partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata})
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

// writeMarker goes through the group coordinator, which keeps the transaction's offsets pending.
func (h *groupHost) writeMarker(m batch.Marker, done func(refusal int16)) {
	if h.loading != nil {
		done(code.NotLeaderOrFollower)
		return
	}
	if h.groups == nil {
		h.activate()
	}
	h.groups.EndTransaction(m, func(refusal int16) {
		if refusal == code.NotCoordinator || refusal == code.CoordinatorNotAvailable {
			refusal = code.NotLeaderOrFollower
		}
		done(refusal)
	})
}
