package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
)

// auditPendingCommit wraps the answer to a commit that is about to be appended to home.
func (r *Request) auditPendingCommit(home *partition, req *kmsg.TxnOffsetCommitRequest, commits []groups.Commit, done func(refusal int16)) func(int16) {
	end := home.log.End()
	return func(refusal int16) {
		var offsets []ledger.Offset
		for _, c := range commits {
			if account := r.account("", c.TopicID, c.Index); account != nil && refusal == code.None && *c.Outcome == code.None {
				offsets = append(offsets, ledger.Offset{Partition: account, Offset: c.Offset})
			}
		}
		if stored := home.log.From(end); len(offsets) > 0 && len(stored) > 0 {
			r.conn.proc.cluster.ledger.TransactionOf(req.ProducerID, req.ProducerEpoch, r.sent).PendingCommit(req.Group, r.ClientID, home.account(), stored[0], offsets)
		}
		done(refusal)
	}
}

func (a *audited) Coordinated() ledger.Coordinated {
	c, known := (*Cluster)(a), ledger.Coordinated{Partitions: map[int64][]ledger.Key{}}
	image := c.controller.Image()
	if topic := image.Topic(metadata.TransactionsTopic); topic != nil {
		known.Partial = slices.ContainsFunc(topic.Partitions, func(state *metadata.Partition) bool { return !c.staysInOffice(state.Leader) })
	}
	for _, s := range c.allTransactions() {
		for _, p := range s.Partitions {
			if topic := image.Topic(p.Topic); topic != nil {
				known.Partitions[s.Producer.ID] = append(known.Partitions[s.Producer.ID], ledger.Key{TopicID: topic.ID, Index: p.Index})
			}
		}
	}
	return known
}
