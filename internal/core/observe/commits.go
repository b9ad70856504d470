package observe

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
)

// takeReceipt marks, as a commit is answered, how much of the coordinator's log the answer vouches for.
func (r *observedRequest) takeReceipt(group string) {
	p := r.request.Conn.Proc
	topic := p.Image.Topic(metadata.OffsetsTopic)
	if topic == nil {
		return
	}
	part, refusal := p.Leading(topic, coordinator.PartitionOf(topic, group), node.AnyEpoch)
	if refusal == code.None && part.Log.HighWatermark() > 0 {
		r.receipt = new(observed(part).account().Receipt(part.Log, part.Log.HighWatermark()))
	}
}

func (r *observedRequest) auditCommit(resp *kmsg.OffsetCommitResponse) {
	req, ok := r.request.Body.(*kmsg.OffsetCommitRequest)
	if !ok || r.receipt == nil {
		return
	}
	accepted := map[*ledger.Partition]bool{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			accepted[r.account(t.Topic, t.TopicID, p.Partition)] = p.ErrorCode == code.None
		}
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if account := r.account(t.Topic, t.TopicID, p.Partition); account != nil && accepted[account] {
				account.Committed(req.Group, r.request.ClientID, p.Offset, *r.receipt, req.MemberID == "")
			}
		}
	}
}

func (r *observedRequest) Committing(
	home *node.Replica, req *kmsg.TxnOffsetCommitRequest, commits []groups.Commit,
) func(int16) {
	end := home.Log.End()
	return func(refusal int16) {
		var offsets []ledger.Offset
		for _, c := range commits {
			account := r.account("", c.TopicID, c.Index)
			if account != nil && refusal == code.None && *c.Outcome == code.None {
				offsets = append(offsets, ledger.Offset{Partition: account, Offset: c.Offset})
			}
		}
		if stored := home.Log.From(end); len(offsets) > 0 && len(stored) > 0 {
			t := r.conn.Ledger.TransactionOf(req.ProducerID, req.ProducerEpoch, r.sent)
			if t.IsDecided() && r.conn.account.IsClosed() {
				return // its client gave this attempt up, and the transaction ended without it
			}
			t.PendingCommit(req.Group, r.request.ClientID, observed(home).account(), stored[0], offsets)
		}
	}
}
