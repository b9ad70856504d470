package dataapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var offsetForLeaderEpochAPI = &frontend.API{
	Key:        kmsg.OffsetForLeaderEpoch,
	Versions:   frontend.Versions(2, 4),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition"}},
	Permission: frontend.Needs(frontend.Unless(frontend.OpClusterAction, frontend.OnTopics(frontend.OpDescribe))),
	Handler:    frontend.Handle(offsetForLeaderEpoch),
}

func offsetForLeaderEpoch(p *node.Process, r *frontend.Request, req *kmsg.OffsetForLeaderEpochRequest) {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, t := range req.Topics {
		topic := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			part, refusal := p.Leading(p.Image.Topic(t.Topic), asked.Partition, asked.CurrentLeaderEpoch)
			result := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
			result.Partition, result.ErrorCode = asked.Partition, refusal
			if refusal == code.None {
				end := part.Log.EndOfEpoch(asked.LeaderEpoch)
				result.LeaderEpoch, result.EndOffset = end.Epoch, end.End
			}
			topic.Partitions = append(topic.Partitions, result)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	r.Answer(resp)
}
