package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

func init() { serve(kmsg.OffsetForLeaderEpoch, 2, 4, (*process).offsetForLeaderEpoch) }

func (p *process) offsetForLeaderEpoch(r *Request, req *kmsg.OffsetForLeaderEpochRequest) {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, t := range req.Topics {
		topic := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			part, refusal := p.leading(p.image.Topic(t.Topic), asked.Partition, asked.CurrentLeaderEpoch)
			result := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
			result.Partition, result.ErrorCode = asked.Partition, refusal
			if refusal == code.None {
				end := part.log.EndOfEpoch(asked.LeaderEpoch)
				result.LeaderEpoch, result.EndOffset = end.Epoch, end.End
			}
			topic.Partitions = append(topic.Partitions, result)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	r.answer(resp)
}
