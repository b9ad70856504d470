package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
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
