package simclient

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// shareSession is a share consumer's session with one broker.
type shareSession struct {
	sharer *sharer
	link   *link
	// epoch is that of the next request, so 0 while no session is open.
	epoch int32
	busy  bool
	retry backoff
	// partitions are those in the session, and served those among them that were last answered without an error.
	partitions, served []int32
	// drained says that the last request was a fetch, which brought nothing.
	drained bool
	unsent  []verdict
	// held is the records whose locks it renews, the next time at renewAt.
	held    map[place]bool
	renewAt clock.Time
}

type place struct {
	partition int32
	offset    int64
}

// verdict is the acknowledgement of consecutive offsets.
type verdict struct {
	partition   int32
	first, last int64
	kind        Ack
}

func (on *shareSession) note(partition int32, first, last int64, kind Ack) {
	on.drained = false
	if n := len(on.unsent); n > 0 {
		if v := &on.unsent[n-1]; v.partition == partition && v.kind == kind && v.last+1 == first {
			v.last = last
			return
		}
	}
	on.unsent = append(on.unsent, verdict{partition, first, last, kind})
}

func (on *shareSession) isDrained(partition int32) bool {
	return on.drained && slices.Contains(on.served, partition)
}

// answered counts the epoch up, or gives the session up after an error.
func (on *shareSession) answered(refusal int16) {
	if on.busy = false; refusal == code.None {
		on.epoch++
		return
	}
	on.epoch, on.partitions, on.served = 0, nil, nil
	on.stumble(refusal)
}

func (on *shareSession) stumble(refusal int16) {
	s := on.sharer
	if s.stale = true; refusal == code.UnknownServerError {
		s.obstacle = refusal // the group has no state for the partition, as far as this broker knows
	} else {
		s.stumble(refusal)
	}
	on.retry.fail(s.now(), retryBackoff)
}

func (on *shareSession) fetch(partitions []int32) {
	s := on.sharer
	asked := kmsg.ShareFetchRequestTopic{TopicID: s.source.id}
	for _, p := range partitions {
		asked.Partitions = append(asked.Partitions, kmsg.ShareFetchRequestTopicPartition{Partition: p})
	}
	isWanted := func(p int32) bool { return slices.Contains(partitions, p) }
	forgotten := slices.DeleteFunc(on.partitions, isWanted)
	on.served = slices.DeleteFunc(on.served, func(p int32) bool { return !isWanted(p) })
	on.partitions, on.busy = partitions, true
	on.link.send(&kmsg.ShareFetchRequest{
		Version: 2, GroupID: &s.Group, MemberID: &s.MemberID, ShareSessionEpoch: on.epoch,
		MaxWaitMillis: int32(fetchWait.Milliseconds()), MinBytes: 1, MaxBytes: partitionMaxBytes,
		MaxRecords: int32(s.wanted), BatchSize: int32(s.wanted), ShareAcquireMode: recordLimit,
		Topics:              []kmsg.ShareFetchRequestTopic{asked},
		ForgottenTopicsData: []kmsg.ShareFetchRequestForgottenTopicsData{{TopicID: s.source.id, Partitions: forgotten}},
	}, s.requestTimeout, onReply(on.fetched))
}

// recordLimit is the mode of acquiring that takes no more records than were asked for.
const recordLimit = 1

func (on *shareSession) fetched(reply core.Reply, failure int16) {
	response, _ := reply.Body.(*kmsg.ShareFetchResponse)
	if failure == code.None {
		failure = response.ErrorCode
	}
	if on.answered(failure); failure != code.None {
		return
	}
	on.drained = len(on.unsent) == 0
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			on.served = slices.DeleteFunc(on.served, func(index int32) bool { return index == p.Partition })
			if p.ErrorCode != code.None {
				on.stumble(p.ErrorCode)
			} else {
				on.served = append(on.served, p.Partition)
			}
		}
	}
	reply.EachShare(func(_ [16]byte, p *kmsg.ShareFetchResponseTopicPartition, batches []*batch.Batch) {
		on.drained, on.retry = false, backoff{}
		for _, acquired := range p.AcquiredRecords {
			if on.sharer.fatal != code.CorruptMessage {
				on.take(p.Partition, acquired.FirstOffset, acquired.LastOffset, batches)
			}
		}
	})
}

// take buffers the records of an acquired range, and calls its other offsets gaps.
func (on *shareSession) take(partition int32, next, last int64, batches []*batch.Batch) {
	for _, b := range batches {
		if b.IsControl() || b.Last < next || b.Base > last {
			continue
		}
		if !b.PassesChecksum() { // as Java's does, it rejects the batch, and its poll throws
			if b.Base > next {
				on.note(partition, next, b.Base-1, gap)
			}
			on.note(partition, max(next, b.Base), min(last, b.Last), Reject)
			on.sharer.fatal = code.CorruptMessage
			return
		}
		for _, r := range b.RecordsFrom(next) {
			if r.Offset > last {
				break
			}
			if r.Offset > next {
				on.note(partition, next, r.Offset-1, gap)
			}
			record := Record{Record: r, Partition: partition, LeaderEpoch: b.LeaderEpoch(), from: on}
			on.sharer.buffer, next = append(on.sharer.buffer, record), r.Offset+1
			on.hold(place{partition, r.Offset})
		}
	}
	if next <= last {
		on.note(partition, next, last, gap)
	}
}

func (on *shareSession) hold(record place) {
	s := on.sharer
	if s.Renew == 0 {
		return
	}
	if len(on.held) == 0 {
		on.held, on.renewAt = map[place]bool{}, s.now()+s.Renew
	}
	on.held[record] = true
}

// renew has a request to itself, since one lock that has run out would fail the partition's verdicts too.
func (on *shareSession) renew() {
	for _, p := range slices.SortedFunc(maps.Keys(on.held), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	}) {
		on.note(p.partition, p.offset, p.offset, renew)
	}
	on.renewAt = on.sharer.now() + on.sharer.Renew
	on.acknowledge(on.epoch)
}

// close reports whether the session is still open.
func (on *shareSession) close() (open bool) {
	if !on.busy && (on.epoch > 0 || len(on.unsent) > 0) {
		on.acknowledge(-1)
	}
	return on.busy
}

// acknowledge sends all that is unsent. Without a session that fails at once.
func (on *shareSession) acknowledge(epoch int32) {
	s, sent := on.sharer, on.unsent
	on.unsent = nil
	if on.epoch == 0 || on.link.conn == nil {
		on.answered(code.ShareSessionNotFound)
		on.settle(sent, code.ShareSessionNotFound, nil)
		return
	}
	slices.SortStableFunc(sent, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.first, b.first))
	})
	asked := kmsg.ShareAcknowledgeRequestTopic{TopicID: s.source.id}
	for _, v := range sent {
		if n := len(asked.Partitions); n == 0 || asked.Partitions[n-1].Partition != v.partition {
			next := kmsg.ShareAcknowledgeRequestTopicPartition{Partition: v.partition}
			asked.Partitions = append(asked.Partitions, next)
		}
		batches := &asked.Partitions[len(asked.Partitions)-1].AcknowledgementBatches
		*batches = append(*batches, kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{
			FirstOffset: v.first, LastOffset: v.last, AcknowledgeTypes: []int8{int8(v.kind)},
		})
	}
	on.busy = true
	ask(on.link, &kmsg.ShareAcknowledgeRequest{
		Version: 2, GroupID: &s.Group, MemberID: &s.MemberID, ShareSessionEpoch: epoch,
		IsRenewAck: len(sent) > 0 && sent[0].kind == renew,
		Topics:     []kmsg.ShareAcknowledgeRequestTopic{asked},
	}, func(r *kmsg.ShareAcknowledgeResponse, failure int16) {
		refusals := map[int32]int16{}
		if failure == code.None {
			failure = r.ErrorCode
			for _, t := range r.Topics {
				for _, p := range t.Partitions {
					refusals[p.Partition] = p.ErrorCode
				}
			}
		}
		if on.answered(failure); epoch < 0 {
			on.epoch = 0
		}
		on.settle(sent, failure, refusals)
	})
}

func (on *shareSession) settle(sent []verdict, failure int16, refusals map[int32]int16) {
	s := on.sharer
	for _, v := range sent {
		switch refusal, n := cmp.Or(failure, refusals[v.partition]), int(v.last-v.first+1); {
		case v.kind == gap, v.kind == renew && refusal == code.None:
		case v.kind == renew:
			for offset := v.first; offset <= v.last; offset++ {
				delete(on.held, place{v.partition, offset})
			}
		case refusal == code.None:
			s.acks.Stored += n
		default:
			s.acks.Failed, s.acks.LastError = s.acks.Failed+n, refusal
		}
	}
	s.wake()
}
