package observe

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/core/shareleader"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/retries"
	"github.com/ksim/ksim/internal/shareaudit"
	"github.com/ksim/ksim/internal/sharepartition"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/internal/trace"
)

// observedShare is one leader's term with a share partition.
type observedShare struct {
	*shareaudit.Term
	observer    *Observer
	group, name string
	at          trace.Partition
}

// ShareReset follows an administrator's choice.
func (o *Observer) ShareReset(key sharestate.Key) { o.Shares.Reset(key) }

// ShareLoaded begins to watch a share partition.
func (o *Observer) ShareLoaded(
	key sharestate.Key, on *node.Replica, stored sharestate.State, start int64,
) shareleader.Watch {
	leader := shareaudit.Leader{Broker: on.Proc.ID, Epoch: on.State.LeaderEpoch, Log: on.Log}
	s := &observedShare{
		Term: o.Shares.Loaded(key, on.Topic, leader, stored, start), observer: o, group: key.Group,
		name: fmt.Sprintf("%s/%d", on.Topic, key.Index), at: trace.Partition{Topic: on.Topic, Index: key.Index},
	}
	o.Act(trace.Act{Verb: trace.Share, Actor: trace.Actor{Group: key.Group}, Partition: s.at, Offset: start})
	if stored.Start == sharestate.Unset {
		s.note("starts %s at offset %d, by share.auto.offset.reset", s.name, start)
	} else {
		s.note("resumes %s from offset %d", s.name, start)
	}
	return s
}

func (s *observedShare) note(format string, args ...any) {
	coordinators{s.observer}.CoordinatorActed(s.Broker, s.group, fmt.Sprintf(format, args...))
}

func (s *observedShare) records(span sharestate.Span) string {
	return s.name + " " + trace.Offsets(span.First, span.Last+1)
}

func (s *observedShare) settled(span sharestate.Span, fate string) {
	s.observer.Act(trace.Act{
		Verb: trace.Settle, Actor: trace.Actor{Group: s.group}, Partition: s.at, Offset: span.First, End: span.Last + 1,
		Note: fate,
	})
}

func (s *observedShare) Deciding(span sharestate.Span, fate sharepartition.Fate) {
	if fate != sharepartition.Gap {
		s.Judged(span)
	}
}

func (s *observedShare) Ended(span sharestate.Span, fate sharepartition.Fate) {
	switch fate {
	case sharepartition.Accepted:
		s.Accepted(span)
		s.settled(span, "accepted")
	case sharepartition.Rejected:
		s.settled(span, "rejected")
	case sharepartition.Exhausted:
		s.Exhausted(span)
		s.settled(span, "archived")
		s.note("gives up on %s after %d deliveries", s.records(span), span.Count)
	case sharepartition.DeadLettered:
		s.note("has written the dead letters of %s", s.records(span))
	}
}

func (s *observedShare) Expired(member string, span sharestate.Span) {
	s.settled(span, "unlocked")
	s.note("takes %s from %s: its lock has run out", s.records(span), member)
}

// forNoGroup keeps a share consumer's reads from being taken for those of a group that commits offsets.
var forNoGroup = &retries.Origin{}

// auditShareFetch counts only the records that were acquired, of the batches that were sent.
func (r *observedRequest) auditShareFetch(reply protocol.Reply) {
	by := ledger.Fetcher{Client: r.request.ClientID, Origin: forNoGroup}
	reply.EachShare(func(id [16]byte, p *kmsg.ShareFetchResponseTopicPartition, batches []*batch.Batch) {
		account := r.account("", id, p.Partition)
		if account == nil {
			return
		}
		for _, acquired := range p.AcquiredRecords {
			var parts []*batch.Batch
			for len(batches) > 0 && batches[0].Last < acquired.FirstOffset {
				batches = batches[1:]
			}
			for i := 0; i < len(batches) && batches[i].Base <= acquired.LastOffset; i++ {
				part := batches[i]
				if part.Base < acquired.FirstOffset || part.Last > acquired.LastOffset {
					part = new(*part)
					part.Base, part.Last = max(part.Base, acquired.FirstOffset), min(part.Last, acquired.LastOffset)
				}
				parts = append(parts, part)
			}
			account.Read(by, parts)
		}
	})
}
