package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/controller"
)

func init() { serve(kmsg.AlterPartitionAssignments, 0, 1, (*process).alterPartitionReassignments) }

func (p *process) alterPartitionReassignments(r *Request, req *kmsg.AlterPartitionAssignmentsRequest) {
	keepFactor := req.Version >= 1 && !req.AllowReplicationFactorChange
	relay(r, func(c *controller.Controller) kmsg.Response {
		resp := &kmsg.AlterPartitionAssignmentsResponse{AllowReplicationFactorChange: !keepFactor}
		for _, t := range req.Topics {
			result := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: t.Topic}
			for _, target := range t.Partitions {
				outcome := kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: target.Partition}
				if target.Replicas == nil {
					outcome.ErrorCode, outcome.ErrorMessage = c.CancelReassignment(t.Topic, target.Partition).Wire()
				} else {
					outcome.ErrorCode, outcome.ErrorMessage = c.Reassign(t.Topic, target.Partition, target.Replicas, keepFactor).Wire()
				}
				result.Partitions = append(result.Partitions, outcome)
			}
			resp.Topics = append(resp.Topics, result)
		}
		return resp
	})
}
