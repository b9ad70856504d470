package service

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// The functions of this file keep the history. They run with both locks held, but for noteDelivery.

func topicName(c *core.Cluster, name string, id [16]byte) string {
	if topic := c.Metadata().TopicByID(id); name == "" && topic != nil {
		return topic.Name
	}
	return name
}

func (h *Harness) noteRequest(c *core.Cluster, e *exchange) {
	p := e.process
	if p.connected.IsZero() {
		if p.connected = time.Now(); h.Connected != nil {
			h.Connected()
		}
	}
	switch r := e.request.(type) {
	case *kmsg.ProduceRequest:
		h.noteWrite(c, e, r)
	case *kmsg.FetchRequest:
		h.noteFetch(c, e, r)
	case *kmsg.OffsetCommitRequest:
		e.group, e.offsets = r.Group, map[partition]int64{}
		for _, t := range r.Topics {
			for _, part := range t.Partitions {
				e.offsets[partition{topicName(c, t.Topic, t.TopicID), part.Partition}] = part.Offset
			}
		}
	case *kmsg.TxnOffsetCommitRequest:
		e.group, e.transaction, e.offsets = r.Group, r.TransactionalID, map[partition]int64{}
		for _, t := range r.Topics {
			for _, part := range t.Partitions {
				e.offsets[partition{topicName(c, t.Topic, t.TopicID), part.Partition}] = part.Offset
			}
		}
	case *kmsg.JoinGroupRequest:
		e.group = r.Group
	case *kmsg.ConsumerGroupHeartbeatRequest:
		e.group = r.Group
	case *kmsg.StreamsGroupHeartbeatRequest:
		e.group = r.Group
	case *kmsg.DeleteRecordsRequest:
		for _, t := range r.Topics {
			h.history.trimmed[t.Topic] = true
		}
	}
	h.noteShareRequest(c, e)
	if e.group != "" {
		h.history.groups[e.group] = true
	}
	if (e.api == kmsg.Produce || e.isCommit()) && len(h.history.exchanges) < mostExchanges {
		h.history.exchanges = append(h.history.exchanges, e)
	}
	if e.api != kmsg.Produce {
		h.count(Point{API: e.api})
	}
}

func (h *Harness) count(point Point) {
	if h.history.requests[point] == nil {
		h.history.requests[point] = map[int]int{}
	}
	h.history.requests[point][h.fed]++
}

func (h *Harness) noteWrite(c *core.Cluster, e *exchange, r *kmsg.ProduceRequest) {
	for i, t := range r.Topics {
		name := topicName(c, t.Topic, t.TopicID)
		e.topics, h.history.written[name] = append(e.topics, name), true
		h.count(Point{kmsg.Produce, name})
		for j, part := range t.Partitions {
			for _, record := range e.batches[i][j] {
				e.records = append(e.records, recordOf(c.Codec(), partition{name, part.Partition}, record))
			}
		}
	}
	e.batches = nil
}

func (h *Harness) noteFetch(c *core.Cluster, e *exchange, r *kmsg.FetchRequest) {
	p, in := e.process, &h.instances[e.process.instance]
	for _, t := range r.Topics {
		name := topicName(c, t.Topic, t.TopicID)
		e.topics, h.history.read[name] = append(e.topics, name), true
		h.history.readDirty[name] = h.history.readDirty[name] || r.IsolationLevel == 0
		for _, part := range t.Partitions {
			at := partition{name, part.Partition}
			if _, known := p.from[at]; !known {
				p.from[at] = part.FetchOffset
			}
			p.position[at] = part.FetchOffset
			if part.FetchOffset > p.reached[at] {
				h.history.leaps[at] = max(h.history.leaps[at], part.FetchOffset)
			}
			if p.ended.IsZero() && !p.outside {
				in.polled[at] = true
			}
		}
	}
}

// notePassing is the last look at a request before the broker has it.
func (h *Harness) notePassing(c *core.Cluster, e *exchange) {
	if e.passed = time.Now(); e.silent {
		e.answered = e.passed
	}
	switch r := e.request.(type) {
	case *kmsg.OffsetCommitRequest:
		e.rewinds = h.rewindsOf(c, e, r.MemberID)
		for at, offset := range e.offsets {
			e.process.offered[at] = max(e.process.offered[at], offset)
		}
	case *kmsg.EndTxnRequest:
		e.transaction, e.aborted = r.TransactionalID, !r.Commit
	case *kmsg.InitProducerIDRequest:
		if r.TransactionalID != nil {
			e.transaction, e.aborted = *r.TransactionalID, true
		}
	}
}

func (h *Harness) rewindsOf(c *core.Cluster, e *exchange, member string) (rewinds []rewind) {
	group, _ := c.Group(e.group) // one that does not exist has no members
	i := slices.IndexFunc(group.Members, func(m core.MemberView) bool { return m.ID == member })
	if i < 0 {
		return nil
	}
	for _, o := range group.Offsets {
		at := partition{o.Topic, o.Partition}
		to, named := e.offsets[at]
		last := h.history.committers[e.group][at]
		if named && to < o.Committed && last != nil && last.instance != e.process.instance &&
			!slices.Contains(group.Members[i].Assigned[o.Topic], o.Partition) {
			rewinds = append(rewinds, rewind{at, e.process, last, o.Committed, to, e.process.offered[at] >= to})
		}
	}
	return rewinds
}

func (h *Harness) noteReply(c *core.Cluster, e *exchange, reply core.Reply) {
	h.noteShareReply(c, e, reply)
	switch r := reply.Body.(type) {
	case *kmsg.ProduceResponse:
		for _, t := range r.Topics {
			for _, part := range t.Partitions {
				e.refusal = cmp.Or(e.refusal, part.ErrorCode)
			}
		}
	case *kmsg.FetchResponse:
		h.noteFetched(c, e, r, reply.Records)
	case *kmsg.OffsetCommitResponse:
		for _, t := range r.Topics {
			for _, part := range t.Partitions {
				e.refusal = cmp.Or(e.refusal, part.ErrorCode)
			}
		}
		h.noteCommitted(e)
	case *kmsg.TxnOffsetCommitResponse:
		for _, t := range r.Topics {
			for _, part := range t.Partitions {
				e.refusal = cmp.Or(e.refusal, part.ErrorCode)
			}
		}
	case *kmsg.EndTxnResponse:
		h.noteTransactionEnd(e, r.ErrorCode)
	case *kmsg.InitProducerIDResponse:
		h.noteTransactionEnd(e, r.ErrorCode)
	case *kmsg.JoinGroupResponse:
		e.process.joined(e.group, r.MemberID)
	case *kmsg.SyncGroupResponse:
		e.process.outside = e.process.outside && r.ErrorCode != code.None
	case *kmsg.ConsumerGroupHeartbeatResponse:
		e.process.outside = e.process.outside && r.Assignment == nil
		if r.MemberID != nil {
			e.process.joined(e.group, *r.MemberID)
		}
	case *kmsg.StreamsGroupHeartbeatResponse:
		e.process.outside = e.process.outside && r.ActiveTasks == nil
		e.process.joined(e.group, r.MemberID)
	case *kmsg.MetadataResponse:
		for _, t := range r.Topics {
			if t.Topic != nil && t.ErrorCode == code.UnknownTopicOrPartition {
				h.history.unknown[*t.Topic]++
			}
		}
	}
	e.request = nil
}

func (p *process) joined(group, member string) {
	if member != "" {
		p.members[[2]string{group, member}] = true
	}
}

func (h *Harness) noteFetched(c *core.Cluster, e *exchange, r *kmsg.FetchResponse, records []core.Records) {
	e.topics, e.brought = nil, map[partition]int64{}
	i := 0
	for _, t := range r.Topics {
		for _, part := range t.Partitions {
			if i < len(records) && len(records[i].Batches) > 0 {
				at, last := partition{topicName(c, t.Topic, t.TopicID), part.Partition},
					records[i].Batches[len(records[i].Batches)-1].Last
				e.topics, e.brought[at], e.delivery = append(e.topics, at.topic), last+1,
					fmt.Sprintf("%v up to offset %d", at, last)
			}
			i++
		}
	}
}

func (h *Harness) noteCommitted(e *exchange) {
	if e.refusal != 0 {
		return
	}
	for _, r := range e.rewinds {
		if r.kept {
			h.history.rewinds = append(h.history.rewinds, r)
		} else {
			h.history.lateCommits++
		}
	}
	if h.history.committers[e.group] == nil {
		h.history.committers[e.group] = map[partition]*process{}
	}
	for at := range e.offsets {
		h.history.committers[e.group][at] = e.process
	}
}

// noteTransactionEnd settles the open writes and commits of a transactional id.
func (h *Harness) noteTransactionEnd(end *exchange, refusal int16) {
	if refusal != 0 || end.transaction == "" {
		return
	}
	for _, e := range slices.Backward(h.history.exchanges) {
		switch {
		case e.transaction != end.transaction:
		case e.aborted || !e.committedAt.IsZero():
			return
		case end.aborted || e.process != end.process:
			e.aborted = true
		default:
			e.committedAt = end.passed
		}
	}
}

func (h *Harness) noteDelivery(e *exchange) {
	if e.answered = time.Now(); e.is(kmsg.Fetch) {
		for at, next := range e.brought {
			e.process.position[at], e.process.reached[at] = next, max(e.process.reached[at], next)
		}
	}
}
