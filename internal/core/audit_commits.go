package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
)

// auditAnswered marks, as a commit is answered, how much of the coordinator's log the answer vouches for.
func (r *Request) auditAnswered() {
	req, ok := r.Body.(*kmsg.OffsetCommitRequest)
	if !ok {
		return
	}
	p := r.conn.proc
	topic := p.image.Topic(metadata.OffsetsTopic)
	if topic == nil {
		return
	}
	if part, refusal := p.leading(topic, coordinatorIndex(topic, req.Group), anyEpoch); refusal == code.None && part.log.HighWatermark() > 0 {
		receipt := part.account().Receipt(part.log, part.log.HighWatermark())
		r.receipt = &receipt
	}
}

func (r *Request) auditCommit(resp *kmsg.OffsetCommitResponse) {
	req, ok := r.Body.(*kmsg.OffsetCommitRequest)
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
				account.Committed(req.Group, r.ClientID, p.Offset, *r.receipt)
			}
		}
	}
}
