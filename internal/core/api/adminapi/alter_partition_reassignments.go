package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var alterPartitionAssignmentsAPI = &frontend.API{
	Key:        kmsg.AlterPartitionAssignments,
	Versions:   frontend.Versions(0, 1),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition"}},
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(alterPartitionReassignments),
}

func alterPartitionReassignments(p *node.Process, r *frontend.Request, req *kmsg.AlterPartitionAssignmentsRequest) {
	keepFactor := req.Version >= 1 && !req.AllowReplicationFactorChange
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp := &kmsg.AlterPartitionAssignmentsResponse{AllowReplicationFactorChange: !keepFactor}
		for _, t := range req.Topics {
			result := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: t.Topic}
			for _, target := range t.Partitions {
				outcome := kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: target.Partition}
				if target.Replicas == nil {
					outcome.ErrorCode, outcome.ErrorMessage = c.CancelReassignment(t.Topic, target.Partition).Wire()
				} else {
					outcome.ErrorCode, outcome.ErrorMessage =
						c.Reassign(t.Topic, target.Partition, target.Replicas, keepFactor).Wire()
				}
				result.Partitions = append(result.Partitions, outcome)
			}
			resp.Topics = append(resp.Topics, result)
		}
		return resp
	})
}
