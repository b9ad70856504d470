package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var electLeadersAPI = &frontend.API{
	Key:        kmsg.ElectLeaders,
	Versions:   frontend.Versions(0, 2),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition", "Partitions"}},
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(electLeaders),
}

// elections is indexed by the election type of the request.
var elections = [...]func(*controller.Controller, string, int32) *code.Error{
	(*controller.Controller).ElectPreferred,
	(*controller.Controller).ElectUnclean,
}

func electLeaders(p *node.Process, r *frontend.Request, req *kmsg.ElectLeadersRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		if req.ElectionType < 0 || int(req.ElectionType) >= len(elections) {
			return r.Refusal(code.Errorf(code.InvalidRequest,
				"the election type must be 0 (preferred) or 1 (unclean), not %d", req.ElectionType))
		}
		topics, all := req.Topics, req.Topics == nil
		if all {
			for _, topic := range c.Image().Topics() {
				topics = append(topics, kmsg.ElectLeadersRequestTopic{
					Topic: topic.Name, Partitions: partitionIndexes(topic),
				})
			}
		}
		resp, elected := kmsg.NewPtrElectLeadersResponse(), map[protocol.PartitionRef]bool{}
		for _, t := range topics {
			result := kmsg.ElectLeadersResponseTopic{Topic: t.Topic}
			for _, index := range t.Partitions {
				outcome := kmsg.ElectLeadersResponseTopicPartition{Partition: index}
				if name := (protocol.PartitionRef{Topic: t.Topic, Index: index}); elected[name] {
					c.Reelect(t.Topic, index) // Kafka judges each mention by the state before the request
				} else {
					outcome.ErrorCode, outcome.ErrorMessage = elections[req.ElectionType](c, t.Topic, index).Wire()
					elected[name] = outcome.ErrorCode == code.None
				}
				if !all || outcome.ErrorCode != code.ElectionNotNeeded {
					result.Partitions = append(result.Partitions, outcome)
				}
			}
			resp.Topics = append(resp.Topics, result)
		}
		return resp
	})
}

func partitionIndexes(topic *metadata.Topic) []int32 {
	indexes := make([]int32, len(topic.Partitions))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}
