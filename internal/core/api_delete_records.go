package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

func init() { serve(kmsg.DeleteRecords, 0, 2, (*process).deleteRecords) }

// upToHighWatermark is the offset that asks to delete all that is committed.
const upToHighWatermark = -1

// trimming is one partition's share of a DeleteRecords, while it waits for the followers.
type trimming struct {
	part   *partition
	offset int64
	result *kmsg.DeleteRecordsResponseTopicPartition
}

func (p *process) deleteRecords(r *Request, req *kmsg.DeleteRecordsRequest) {
	resp := kmsg.NewPtrDeleteRecordsResponse()
	var waiting []trimming
	var partitions []*partition
	for _, t := range lastMentions(req.Topics) {
		results := make([]kmsg.DeleteRecordsResponseTopicPartition, len(t.Partitions))
		resp.Topics = append(resp.Topics, kmsg.DeleteRecordsResponseTopic{Topic: t.Topic, Partitions: results})
		for i, asked := range t.Partitions {
			results[i] = kmsg.DeleteRecordsResponseTopicPartition{Partition: asked.Partition, LowWatermark: -1}
			part, offset, err := p.trim(p.image.Topic(t.Topic), asked.Partition, asked.Offset)
			if err != nil {
				results[i].ErrorCode = err.Code
				continue
			}
			results[i].ErrorCode, results[i].LowWatermark = code.RequestTimedOut, part.lowWatermark()
			waiting, partitions = append(waiting, trimming{part, offset, &results[i]}), append(partitions, part)
		}
	}
	try := func(expired bool) bool {
		done := true
		for _, w := range waiting {
			done = w.settle() && done
		}
		if done || expired {
			r.answer(resp)
		}
		return done || expired
	}
	if !try(req.TimeoutMillis <= 0) {
		r.park(partitions, clock.Millis(req.TimeoutMillis), try)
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

// trim moves the log start of a partition that this broker leads, and returns the offset it aimed at.
func (p *process) trim(topic *metadata.Topic, index int32, offset int64) (*partition, int64, *code.Error) {
	if topic.Partition(index) != nil && metadata.IsInternal(topic.Name) {
		return nil, 0, code.Errorf(code.InvalidTopicException, "records of the internal topic %s cannot be deleted", topic.Name)
	}
	part, refusal := p.leading(topic, index, anyEpoch)
	if refusal != code.None {
		return nil, 0, code.Errorf(refusal, "broker %d does not serve the partition as its leader", p.id)
	}
	log := part.log
	if offset == upToHighWatermark {
		offset = log.HighWatermark()
	}
	switch {
	case log.Config.Compact && !log.Config.Delete:
		return nil, 0, code.Errorf(code.PolicyViolation, "the cleanup.policy of %s is compact, without delete", topic.Name)
	case offset < 0 || offset > log.HighWatermark():
		return nil, 0, code.Errorf(code.OffsetOutOfRange, "offset %d is not between 0 and the high watermark, %d", offset, log.HighWatermark())
	}
	part.moveStart("request", func() { log.AdvanceStart(offset) })
	part.hurryFollowers()
	return part, offset, nil
}

func (w trimming) settle() (done bool) {
	if w.result.ErrorCode != code.RequestTimedOut {
		return true
	}
	refusal, low := w.part.checkLeading(anyEpoch), int64(-1)
	if w.part.state == nil {
		refusal = code.UnknownTopicOrPartition
	}
	if refusal == code.None {
		if low = w.part.lowWatermark(); low < w.offset {
			return false
		}
	}
	w.result.ErrorCode, w.result.LowWatermark = refusal, low
	return true
}

// lowWatermark is the lowest log start that the leader knows on any unfenced broker, in sync or not.
func (part *partition) lowWatermark() int64 {
	low := part.log.Start()
	for _, f := range part.leader.Followers {
		switch {
		case part.proc.image.Unfenced(f.ID) == nil:
		case f.End == isr.Unknown:
			return isr.Unknown
		default:
			low = min(low, f.Start)
		}
	}
	return low
}
