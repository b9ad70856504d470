package dataapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/replication"
)

var listOffsetsAPI = &frontend.API{
	Key:        kmsg.ListOffsets,
	Versions:   frontend.Versions(1, 11),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition"}},
	Permission: frontend.Needs(frontend.OnTopics(frontend.OpDescribe)),
	Handler:    frontend.Handle(listOffsets),
}

// The timestamps that stand for something else. Those of tiered storage find nothing.
const (
	latestOffset        = -1
	earliestOffset      = -2
	maxTimestampOffset  = -3
	earliestLocalOffset = -4
)

// firstVersionKnowing is indexed by a negated special timestamp.
var firstVersionKnowing = [...]int16{1: 0, 2: 0, 3: 7, 4: 8, 5: 9, 6: 11}

func listOffsets(p *node.Process, r *frontend.Request, req *kmsg.ListOffsetsRequest) {
	if req.IsolationLevel < 0 || req.IsolationLevel > readCommitted {
		r.RefuseWhole(&code.Error{Code: code.UnknownServerError})
		return
	}
	mentions := map[protocol.PartitionRef]int{}
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			mentions[protocol.PartitionRef{Topic: t.Topic, Index: asked.Partition}]++
		}
	}
	resp := kmsg.NewPtrListOffsetsResponse()
	for _, t := range req.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			result := kmsg.NewListOffsetsResponseTopicPartition()
			result.Partition = asked.Partition
			switch name := (protocol.PartitionRef{Topic: t.Topic, Index: asked.Partition}); {
			case mentions[name] == 0:
				continue
			case mentions[name] > 1 && p.Kafka.RepeatsRepeatedPartitions:
				result.ErrorCode = code.InvalidRequest
			case mentions[name] > 1:
				result.ErrorCode, mentions[name] = code.InvalidRequest, 0
			default:
				var found replication.Found
				found, result.ErrorCode = listOffset(p, req, t.Topic, asked)
				result.Offset, result.Timestamp, result.LeaderEpoch = found.Offset, found.Timestamp, found.LeaderEpoch
			}
			if req.Version == 0 && result.ErrorCode == code.None {
				result.OldStyleOffsets = oldStyleOffsets(p, t.Topic, asked, result.Offset)
			}
			topic.Partitions = append(topic.Partitions, result)
		}
		if len(topic.Partitions) > 0 {
			resp.Topics = append(resp.Topics, topic)
		}
	}
	r.Answer(resp)
}

func listOffset(
	p *node.Process, req *kmsg.ListOffsetsRequest, topic string, asked kmsg.ListOffsetsRequestTopicPartition,
) (replication.Found, int16) {
	nothing := replication.Found{Offset: -1, Timestamp: -1, LeaderEpoch: -1}
	lax := p.Kafka.AnySpecialTimestamp
	if t := asked.Timestamp; t < 0 && !lax &&
		(t <= -int64(len(firstVersionKnowing)) || req.Version < firstVersionKnowing[-t]) {
		return nothing, code.UnsupportedVersion
	}
	find := p.Leading
	if req.ReplicaID == debugReplica {
		find = p.Replica
	}
	part, refusal := find(p.Image.Topic(topic), asked.Partition, asked.CurrentLeaderEpoch)
	if refusal != code.None {
		return nothing, refusal
	}

	log := part.Log
	limit, unsure := log.End(), code.None
	if req.ReplicaID == -1 {
		limit = log.HighWatermark()
		// Until it commits in its own epoch, a leader may know a lower high watermark than its predecessor gave out.
		if limit < part.Leader.EpochStart {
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
		return replication.Found{Offset: limit, Timestamp: -1, LeaderEpoch: part.State.LeaderEpoch}, code.None
	case t == maxTimestampOffset:
		found, ok = log.Latest(p.Kafka.TrustsHighestTimestamp)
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
func oldStyleOffsets(p *node.Process, topic string, asked kmsg.ListOffsetsRequestTopicPartition, found int64) []int64 {
	part, _ := p.Replica(p.Image.Topic(topic), asked.Partition, node.AnyEpoch)
	if found < 0 {
		found = part.Log.HighWatermark()
	}
	offsets := slices.Compact([]int64{found, part.Log.Start()})
	return offsets[:min(len(offsets), max(0, int(asked.MaxNumOffsets)))]
}
