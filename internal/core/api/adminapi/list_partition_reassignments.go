package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var listPartitionReassignmentsAPI = &frontend.API{
	Key:        kmsg.ListPartitionReassignments,
	Versions:   frontend.Versions(0, 0),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition", "Partitions"}},
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribe)).AtController().Amended(echoPartitions),
	Handler:    frontend.Handle(listPartitionReassignments),
}

func listPartitionReassignments(p *node.Process, r *frontend.Request, req *kmsg.ListPartitionReassignmentsRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		topics := req.Topics
		if topics == nil {
			for _, topic := range c.Image().Topics() {
				topics = append(topics, kmsg.ListPartitionReassignmentsRequestTopic{
					Topic: topic.Name, Partitions: partitionIndexes(topic),
				})
			}
		}
		resp := kmsg.NewPtrListPartitionReassignmentsResponse()
		for _, t := range topics {
			result := kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.Topic}
			for _, index := range t.Partitions {
				if state := c.Image().Topic(t.Topic).Partition(index); state != nil &&
					len(state.Adding)+len(state.Removing) > 0 {
					result.Partitions = append(result.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
						Partition: index, Replicas: state.Replicas, AddingReplicas: state.Adding,
						RemovingReplicas: state.Removing,
					})
				}
			}
			if len(result.Partitions) > 0 {
				resp.Topics = append(resp.Topics, result)
			}
		}
		return resp
	})
}

func echoPartitions(e protocol.Entry, request kmsg.Request) {
	resp, ok := e.Addr().Interface().(*kmsg.ListPartitionReassignmentsResponse)
	if !ok {
		return
	}
	for _, asked := range request.(*kmsg.ListPartitionReassignmentsRequest).Topics {
		topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: asked.Topic}
		for _, partition := range asked.Partitions {
			topic.Partitions = append(topic.Partitions,
				kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: partition})
		}
		resp.Topics = append(resp.Topics, topic)
	}
}
