package dataapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var deleteRecordsAPI = &frontend.API{
	Key:        kmsg.DeleteRecords,
	Versions:   frontend.Versions(0, 2),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition"}},
	Permission: frontend.Needs(frontend.OnTopics(frontend.OpDelete)),
	Handler:    frontend.Handle(deleteRecords),
}

// trimming is one partition's share of a DeleteRecords, while it waits for the followers.
type trimming struct {
	part   *node.Replica
	offset int64
	result *kmsg.DeleteRecordsResponseTopicPartition
}

func deleteRecords(p *node.Process, r *frontend.Request, req *kmsg.DeleteRecordsRequest) {
	resp := kmsg.NewPtrDeleteRecordsResponse()
	var waiting []trimming
	var partitions []*node.Replica
	for _, t := range lastMentions(req.Topics) {
		results := make([]kmsg.DeleteRecordsResponseTopicPartition, len(t.Partitions))
		resp.Topics = append(resp.Topics, kmsg.DeleteRecordsResponseTopic{Topic: t.Topic, Partitions: results})
		for i, asked := range t.Partitions {
			results[i] = kmsg.DeleteRecordsResponseTopicPartition{Partition: asked.Partition, LowWatermark: -1}
			part, offset, err := p.Trim(p.Image.Topic(t.Topic), asked.Partition, asked.Offset)
			if err != nil {
				results[i].ErrorCode = err.Code
				continue
			}
			results[i].ErrorCode, results[i].LowWatermark = code.RequestTimedOut, part.LowWatermark()
			waiting, partitions = append(waiting, trimming{part, offset, &results[i]}), append(partitions, part)
		}
	}
	try := func(expired bool) bool {
		done := true
		for _, w := range waiting {
			done = w.settle() && done
		}
		if done || expired {
			r.Answer(resp)
		}
		return done || expired
	}
	if !try(req.TimeoutMillis <= 0) {
		r.Park(partitions, clock.Millis(req.TimeoutMillis), try)
	}
}

// lastMentions lists each topic and partition once, with the offset that the request gave last.
func lastMentions(topics []kmsg.DeleteRecordsRequestTopic) (merged []kmsg.DeleteRecordsRequestTopic) {
	topicAt, partitionAt := map[string]int{}, map[[2]int]int{}
	for _, t := range topics {
		for _, asked := range t.Partitions {
			i, known := topicAt[t.Topic]
			if !known {
				i, topicAt[t.Topic] = len(merged), len(merged)
				merged = append(merged, kmsg.DeleteRecordsRequestTopic{Topic: t.Topic})
			}
			key := [2]int{i, int(asked.Partition)}
			if j, known := partitionAt[key]; known {
				merged[i].Partitions[j] = asked
			} else {
				partitionAt[key] = len(merged[i].Partitions)
				merged[i].Partitions = append(merged[i].Partitions, asked)
			}
		}
	}
	return merged
}

func (w trimming) settle() (done bool) {
	if w.result.ErrorCode != code.RequestTimedOut {
		return true
	}
	refusal, low := w.part.CheckLeading(node.AnyEpoch), int64(-1)
	if w.part.State == nil {
		refusal = code.UnknownTopicOrPartition
	}
	if refusal == code.None {
		if low = w.part.LowWatermark(); low < w.offset {
			return false
		}
	}
	w.result.ErrorCode, w.result.LowWatermark = refusal, low
	return true
}
