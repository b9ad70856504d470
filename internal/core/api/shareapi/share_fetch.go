package shareapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/core/shareleader"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharepartition"
)

var shareFetchAPI = &frontend.API{
	Key:        kmsg.ShareFetch,
	Versions:   frontend.Versions(1, 2),
	Shape:      partitionsByID("AcknowledgementBatches", "AcquiredRecords", "ForgottenTopicsData", "NodeEndpoints"),
	Permission: mayConsume,
	Handler:    frontend.Handle(shareFetch),
	Refusals:   shareFetchRefusals,
	Quota:      frontend.CountsReply(nil),
}

// recordLimit is the mode of acquiring in which MaxRecords is exact.
const recordLimit = 1

// fetching is a ShareFetch in progress. Its acknowledgements and its fetch go side by side, and it is answered when all
// are done.
type fetching struct {
	proc    *node.Process
	request *frontend.Request
	body    *kmsg.ShareFetchRequest
	session *session
	entries []*entry
	// reads are the entries that may give records, in the order in which they get their turn.
	reads   []*entry
	waiting int
}

// entry is one partition's part of a ShareFetch.
type entry struct {
	key       node.Key
	inSession *sessionPartition // nil if it is only acknowledged
	share     *shareleader.Partition
	result    kmsg.ShareFetchResponseTopicPartition
	records   protocol.Records
	// served says that its share partition was ready at the last look.
	acked, served bool
}

func hasAcks(req *kmsg.ShareFetchRequest) bool {
	return slices.ContainsFunc(req.Topics, func(t kmsg.ShareFetchRequestTopic) bool {
		return slices.ContainsFunc(t.Partitions, func(p kmsg.ShareFetchRequestTopicPartition) bool {
			return len(p.AcknowledgementBatches) > 0
		})
	})
}

func shareFetch(p *node.Process, r *frontend.Request, req *kmsg.ShareFetchRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	s, err := findSession(p, r, req)
	if err != nil {
		resp := kmsg.NewPtrShareFetchResponse()
		resp.ErrorCode = withoutMessage(r, err).Code
		r.Answer(resp)
		return
	}
	f := &fetching{proc: p, request: r, body: req, session: s, waiting: 1}
	if req.ShareSessionEpoch != closeEpoch {
		s.partitions = after(s.partitions, req)
	}
	if req.ShareSessionEpoch != closeEpoch && !req.IsRenewAck {
		for _, kept := range s.partitions {
			f.entries = append(f.entries, &entry{key: kept.Key, inSession: kept})
		}
	}
	f.acknowledge()
	urgent := f.openReads()
	if urgent && f.try(true) || f.try(false) {
		return
	}
	replicas := make([]*node.Replica, len(f.reads))
	for i, e := range f.reads {
		replicas[i] = e.share.Replica
	}
	r.Park(replicas, clock.Millis(max(req.MaxWaitMillis, 0)), f.try)
}

func findSession(p *node.Process, r *frontend.Request, req *kmsg.ShareFetchRequest) (*session, *code.Error) {
	who, err := identify(req.GroupID, req.MemberID)
	switch err = cmp.Or(r.Withheld(r.Reader().Root()), err); {
	case err != nil:
		return nil, err
	case req.IsRenewAck && (req.MaxWaitMillis != 0 || req.MinBytes != 0 || req.MaxBytes != 0 || req.MaxRecords != 0):
		return nil, code.Errorf(code.InvalidRequest, "a request that renews locks cannot wait or fetch")
	case req.ShareSessionEpoch != openEpoch:
		return sessionsOf(p).resume(who, req.ShareSessionEpoch)
	case hasAcks(req):
		return nil, code.Errorf(code.InvalidRequest, "the request that opens a session cannot acknowledge")
	}
	return sessionsOf(p).open(who, r.Conn)
}

func (f *fetching) withheld(key node.Key) *code.Error {
	return f.request.Withheld(protocol.BarePartition, subjectOf(f.session.group, key, f.request.Reader().TopicName))
}

func (f *fetching) acknowledge() {
	if !hasAcks(f.body) {
		return
	}
	byKey := make(map[node.Key]*entry, len(f.entries))
	for _, e := range f.entries {
		byKey[e.key] = e
	}
	for _, t := range f.body.Topics {
		for _, asked := range t.Partitions {
			if len(asked.AcknowledgementBatches) == 0 {
				continue
			}
			key := node.Key{TopicID: t.TopicID, Index: asked.Partition}
			if byKey[key] == nil {
				byKey[key] = &entry{key: key}
				f.entries = append(f.entries, byKey[key])
			}
			e := byKey[key]
			e.acked, f.waiting = true, f.waiting+1
			done := func(err *code.Error) {
				if err != nil {
					e.result.AcknowledgeErrorCode, e.result.AcknowledgeErrorMessage = err.Wire()
				}
				f.finishOne()
			}
			if err := f.withheld(key); err != nil {
				done(err)
			} else {
				acknowledge(f.request, f.session.sharer, key, acksOf(asked.AcknowledgementBatches), f.body.IsRenewAck, done)
			}
		}
	}
}

// openReads reports whether there is nothing to wait for.
func (f *fetching) openReads() (urgent bool) {
	for _, e := range f.entries {
		if e.inSession == nil {
			continue
		}
		if err := cmp.Or(f.withheld(e.key), checkExists(f.proc, e.key)); err != nil {
			e.result.ErrorCode = err.Code
			continue
		}
		e.share, e.result.ErrorCode = shareleader.Open(f.proc, f.session.group, e.key, f.request.ShareObserver())
		if e.share != nil {
			f.reads = append(f.reads, e)
		}
	}
	if len(f.reads) == 0 {
		return true
	}
	// Each request begins with another partition, so that a busy one cannot starve the rest.
	first := int(f.body.ShareSessionEpoch) % len(f.reads)
	f.reads = slices.Concat(f.reads[first:], f.reads[:first])
	return f.body.MaxRecords <= 0
}

// try acquires records if there are enough, and reports whether the fetch is done. As in Kafka, a share partition that
// is dropped once it has loaded gives no error before the next request. Kafka waits the fetch out, which would hold a
// client for good on a frozen clock.
func (f *fetching) try(expired bool) bool {
	var ready []*entry
	dropped, size, enough := false, 0, int(f.body.MinBytes)
	for _, e := range f.reads {
		why := e.share.Failure()
		switch e.served = why == code.None && e.share.Window != nil; {
		case why != code.None:
			if dropped = true; e.share.Window == nil {
				e.result.ErrorCode = why
			}
		case e.served:
			if batches := e.share.Readable(2 * enough); len(batches) > 0 {
				ready, size = append(ready, e), size+batch.Size(batches)
			}
		}
	}
	if !expired && !dropped && (len(ready) == 0 || size < enough) {
		return false
	}
	f.acquire(ready)
	f.finishOne()
	return true
}

func (f *fetching) acquire(ready []*entry) {
	d := sharepartition.Demand{
		Holder: holder(f.request, f.session.sharer), MaxRecords: int64(f.body.MaxRecords),
		Exact: f.body.ShareAcquireMode == recordLimit, BatchSize: int64(f.body.BatchSize),
	}
	budget := min(int(f.body.MaxBytes), f.proc.Setting("fetch.max.bytes").Count(), f.request.Burst())
	for i, e := range ready {
		if i > 0 && batch.Size(e.share.Readable(0)) > budget {
			continue // only the first batch of an answer may exceed the limit
		}
		taken, batches := e.share.Acquire(d, budget/(len(ready)-i))
		e.records.Batches, budget = batches, budget-batch.Size(batches)
		for _, s := range taken {
			d.MaxRecords -= s.Size()
			acquired := kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{
				FirstOffset: s.First, LastOffset: s.Last, DeliveryCount: s.Count,
			}
			e.result.AcquiredRecords = append(e.result.AcquiredRecords, acquired)
		}
	}
}

func (f *fetching) finishOne() {
	if f.waiting--; f.waiting > 0 {
		return
	}
	resp := &kmsg.ShareFetchResponse{AcquisitionLockTimeoutMillis: lockMillis(f.proc, f.session.sharer)}
	var hints leaderHints
	var records [][]protocol.Records
	position := map[metadata.TopicID]int{}
	for _, e := range f.entries {
		if !e.isNews() {
			continue
		}
		i, listed := position[e.key.TopicID]
		if !listed {
			i, position[e.key.TopicID] = len(resp.Topics), len(resp.Topics)
			resp.Topics = append(resp.Topics, kmsg.ShareFetchResponseTopic{TopicID: e.key.TopicID})
			records = append(records, nil)
		}
		if e.result.Partition, e.result.Records = e.key.Index, []byte{}; e.result.ErrorCode == code.NotLeaderOrFollower {
			e.result.CurrentLeader.LeaderID, e.result.CurrentLeader.LeaderEpoch = hints.add(f.proc, e.key)
		}
		resp.Topics[i].Partitions = append(resp.Topics[i].Partitions, e.result)
		records[i] = append(records[i], e.records)
	}
	resp.NodeEndpoints = hints.endpoints(f.request)
	if f.body.ShareSessionEpoch == closeEpoch {
		sessionsOf(f.proc).end(f.session)
	}
	f.request.AnswerWith(protocol.Reply{Body: resp, Records: slices.Concat(records...)})
}

// isNews reports whether the answer lists the partition. After an error the next one does too, to say that it is over.
func (e *entry) isNews() bool {
	failed := e.result.ErrorCode != code.None
	news := e.acked || failed || len(e.result.AcquiredRecords) > 0
	if kept := e.inSession; kept != nil && (failed || e.served) {
		news, kept.unreported = news || kept.unreported, failed
	}
	return news
}
