package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/controller"
)

func init() { serve(kmsg.ListPartitionReassignments, 0, 0, (*process).listPartitionReassignments) }

func (p *process) listPartitionReassignments(r *Request, req *kmsg.ListPartitionReassignmentsRequest) {
	relay(r, func(c *controller.Controller) kmsg.Response {
		topics := req.Topics
		if topics == nil {
			for _, topic := range c.Image().Topics() {
				topics = append(topics, kmsg.ListPartitionReassignmentsRequestTopic{Topic: topic.Name, Partitions: partitionIndexes(topic)})
			}
		}
		resp := kmsg.NewPtrListPartitionReassignmentsResponse()
		for _, t := range topics {
			result := kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.Topic}
			for _, index := range t.Partitions {
				if state := c.Image().Topic(t.Topic).Partition(index); state != nil && len(state.Adding)+len(state.Removing) > 0 {
					result.Partitions = append(result.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
						Partition: index, Replicas: state.Replicas, AddingReplicas: state.Adding, RemovingReplicas: state.Removing,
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
