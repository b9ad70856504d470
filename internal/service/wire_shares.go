package service

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/sharepartition"
)

// In a share group, to accept or reject a record is to commit it. A ShareFetch can do so too, and is then both a fetch
// and a commit.

// stretch is consecutive offsets, both ends included.
type stretch struct {
	partition
	first, last int64
}

// is reports whether the request does the work of an API.
func (e *exchange) is(api kmsg.Key) bool {
	switch api {
	case kmsg.Fetch:
		return e.api == api || e.api == kmsg.ShareFetch
	case kmsg.ShareAcknowledge:
		return len(e.verdicts) > 0
	default:
		return e.api == api
	}
}

func (e *exchange) noteVerdicts(at partition, first, last int64, types []int8) {
	for i, kind := range types {
		if kind != sharepartition.AckAccept && kind != sharepartition.AckReject {
			continue
		}
		v := stretch{at, first, last}
		if len(types) > 1 {
			v.first, v.last = first+int64(i), first+int64(i)
		}
		if e.offsets == nil {
			e.offsets = map[partition]int64{}
		}
		e.verdicts, e.offsets[at] = append(e.verdicts, v), max(e.offsets[at], v.last+1)
	}
}

func (h *Harness) noteShareRequest(c *core.Cluster, e *exchange) {
	switch r := e.request.(type) {
	case *kmsg.ShareGroupHeartbeatRequest:
		e.group = r.GroupID
	case *kmsg.ShareFetchRequest:
		for _, t := range r.Topics {
			name := topicName(c, "", t.TopicID)
			e.topics, h.history.read[name] = append(e.topics, name), true
			for _, p := range t.Partitions {
				for _, b := range p.AcknowledgementBatches {
					e.noteVerdicts(partition{name, p.Partition}, b.FirstOffset, b.LastOffset, b.AcknowledgeTypes)
				}
			}
		}
	case *kmsg.ShareAcknowledgeRequest:
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				at := partition{topicName(c, "", t.TopicID), p.Partition}
				for _, b := range p.AcknowledgementBatches {
					e.noteVerdicts(at, b.FirstOffset, b.LastOffset, b.AcknowledgeTypes)
				}
			}
		}
	}
	if e.api == kmsg.ShareFetch && e.is(kmsg.ShareAcknowledge) {
		h.count(Point{API: kmsg.ShareAcknowledge})
	}
}

func (h *Harness) noteShareReply(c *core.Cluster, e *exchange, reply core.Reply) {
	p := e.process
	switch r := reply.Body.(type) {
	case *kmsg.ShareGroupHeartbeatResponse:
		p.outside = p.outside && r.Assignment == nil
		p.joined(e.group, *cmp.Or(r.MemberID, new("")))
	case *kmsg.ShareAcknowledgeResponse:
		e.refusal = r.ErrorCode
		for _, t := range r.Topics {
			for _, part := range t.Partitions {
				e.refusal = cmp.Or(e.refusal, part.ErrorCode)
			}
		}
	case *kmsg.ShareFetchResponse:
		e.refusal, e.topics, e.brought = r.ErrorCode, nil, map[partition]int64{}
		for _, t := range r.Topics {
			for i, part := range t.Partitions {
				if e.refusal = cmp.Or(e.refusal, part.AcknowledgeErrorCode); part.ErrorCode == code.None {
					e.noteAcquired(partition{topicName(c, "", t.TopicID), part.Partition}, &t.Partitions[i])
				}
			}
		}
		// Only an answer shows that the leader has chosen where the group starts, so that input may come.
		for _, at := range p.shared {
			if p.ended.IsZero() && !p.outside {
				h.instances[p.instance].polled[at] = true
			}
		}
	}
}

func (e *exchange) noteAcquired(at partition, part *kmsg.ShareFetchResponseTopicPartition) {
	p := e.process
	if !slices.Contains(p.shared, at) {
		p.shared = append(p.shared, at)
	}
	for _, r := range part.AcquiredRecords {
		p.acquired = append(p.acquired, stretch{at, r.FirstOffset, r.LastOffset})
		e.topics, e.brought[at] = append(e.topics, at.topic), max(p.position[at], r.LastOffset+1)
		e.delivery = fmt.Sprintf("%v up to offset %d", at, r.LastOffset)
	}
}

func (v stretch) has(in input) bool {
	return v.partition == in.partition && v.first <= in.offset && in.offset <= v.last
}

func anyHas(ranges []stretch, in input) bool {
	return slices.ContainsFunc(ranges, func(v stretch) bool { return v.has(in) })
}

func (e *exchange) describeVerdicts() string {
	first, last := e.verdicts[0], e.verdicts[len(e.verdicts)-1]
	if first.partition != last.partition {
		return fmt.Sprintf("%s that acknowledges records of %v and %v", withArticle(e.api.Name()), first.partition,
			last.partition)
	}
	return fmt.Sprintf("%s that acknowledges %v up to offset %d", withArticle(e.api.Name()), last.partition, last.last)
}
