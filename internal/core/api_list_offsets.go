package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/replication"
)

func init() { serve(kmsg.ListOffsets, 1, 11, (*process).listOffsets) }

// The timestamps that stand for something else. Those of tiered storage find nothing.
const (
	latestOffset        = -1
	earliestOffset      = -2
	maxTimestampOffset  = -3
	earliestLocalOffset = -4
)

// firstVersionKnowing is indexed by a negated special timestamp.
var firstVersionKnowing = [...]int16{1: 0, 2: 0, 3: 7, 4: 8, 5: 9, 6: 11}

func (p *process) listOffsets(r *Request, req *kmsg.ListOffsetsRequest) {
	if req.IsolationLevel < 0 || req.IsolationLevel > readCommitted {
		r.refuseWhole(&code.Error{Code: code.UnknownServerError})
		return
	}
	mentions := map[partitionRef]int{}
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			mentions[partitionRef{topic: t.Topic, index: asked.Partition}]++
		}
	}
	resp := kmsg.NewPtrListOffsetsResponse()
	for _, t := range req.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			result := kmsg.NewListOffsetsResponseTopicPartition()
			result.Partition = asked.Partition
			switch name := (partitionRef{topic: t.Topic, index: asked.Partition}); {
			case mentions[name] == 0:
				continue
			case mentions[name] > 1 && p.cluster.release.RepeatsRepeatedPartitions:
				result.ErrorCode = code.InvalidRequest
			case mentions[name] > 1:
				result.ErrorCode, mentions[name] = code.InvalidRequest, 0
			default:
				var found replication.Found
				found, result.ErrorCode = p.listOffset(req, t.Topic, asked)
				result.Offset, result.Timestamp, result.LeaderEpoch = found.Offset, found.Timestamp, found.LeaderEpoch
			}
			if req.Version == 0 && result.ErrorCode == code.None {
				result.OldStyleOffsets = p.oldStyleOffsets(t.Topic, asked, result.Offset)
			}
			topic.Partitions = append(topic.Partitions, result)
		}
		if len(topic.Partitions) > 0 {
			resp.Topics = append(resp.Topics, topic)
		}
	}
	r.answer(resp)
}

func (p *process) listOffset(req *kmsg.ListOffsetsRequest, topic string, asked kmsg.ListOffsetsRequestTopicPartition) (replication.Found, int16) {
	nothing := replication.Found{Offset: -1, Timestamp: -1, LeaderEpoch: -1}
	lax := p.cluster.release.AnySpecialTimestamp
	if t := asked.Timestamp; t < 0 && !lax && (t <= -int64(len(firstVersionKnowing)) || req.Version < firstVersionKnowing[-t]) {
		return nothing, code.UnsupportedVersion
	}
	find := p.leading
	if req.ReplicaID == debugReplica {
		find = p.replica
	}
	part, refusal := find(p.image.Topic(topic), asked.Partition, asked.CurrentLeaderEpoch)
	if refusal != code.None {
		return nothing, refusal
	}

	log := part.log
	limit, unsure := log.End(), code.None
	if req.ReplicaID == -1 {
		limit = log.HighWatermark()
		// Until it commits in its own epoch, a leader may know a lower high watermark than its predecessor gave out.
		if limit < part.leader.EpochStart {
			unsure = code.OffsetNotAvailable
			if req.Version < 5 {
				unsure = code.LeaderNotAvailable
			}
		}
		if req.IsolationLevel == readCommitted {
			limit = log.LastStable()
		}
	}
	found, ok := nothing, false
	switch t := asked.Timestamp; {
	case t == earliestOffset || t == earliestLocalOffset:
		return replication.Found{Offset: log.Start(), Timestamp: -1, LeaderEpoch: log.EpochAt(log.Start())}, code.None
	case t == latestOffset && unsure == code.None:
		return replication.Found{Offset: limit, Timestamp: -1, LeaderEpoch: part.state.LeaderEpoch}, code.None
	case t == maxTimestampOffset:
		found, ok = log.Latest(p.cluster.release.TrustsHighestTimestamp)
	case t >= 0, lax && t < earliestLocalOffset:
		found, ok = log.FirstAtOrAfter(t)
	}
	if !ok || found.Offset >= limit {
		return nothing, unsure
	}
	return found, code.None
}

// oldStyleOffsets answers ListOffsets v0, which lists places to start from, latest first: the
// offset that was found or else the high watermark, and the log start.
func (p *process) oldStyleOffsets(topic string, asked kmsg.ListOffsetsRequestTopicPartition, found int64) []int64 {
	part, _ := p.replica(p.image.Topic(topic), asked.Partition, anyEpoch)
	if found < 0 {
		found = part.log.HighWatermark()
	}
	offsets := slices.Compact([]int64{found, part.log.Start()})
	return offsets[:min(len(offsets), max(0, int(asked.MaxNumOffsets)))]
}
