package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var createPartitionsAPI = &frontend.API{
	Key:        kmsg.CreatePartitions,
	Versions:   frontend.Versions(0, 3),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}},
	Permission: frontend.Needs(frontend.OnTopics(frontend.OpAlter)).AtController().Amended(frontend.DropMessage),
	Handler:    frontend.Handle(createPartitions),
	Quota:      frontend.CountsMutations(3),
}

func createPartitions(p *node.Process, r *frontend.Request, req *kmsg.CreatePartitionsRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		mentions, added := map[string]int{}, 0
		for _, t := range req.Topics {
			mentions[t.Topic]++
			if topic := c.Image().Topic(t.Topic); topic != nil {
				added += max(0, int(t.Count)-len(topic.Partitions))
			}
		}
		if added > controller.MaxPartitionsPerRequest {
			return r.Refusal(code.Errorf(code.PolicyViolation, "one request may add %d partitions, not %d",
				controller.MaxPartitionsPerRequest, added))
		}
		resp, mutations := kmsg.NewPtrCreatePartitionsResponse(), r.Mutations(c)
		for _, t := range req.Topics {
			if n := mentions[t.Topic]; n > 0 {
				result := kmsg.CreatePartitionsResponseTopic{Topic: t.Topic}
				result.ErrorCode, result.ErrorMessage = addPartitions(c, mutations, t, n, req.ValidateOnly).Wire()
				resp.Topics, mentions[t.Topic] = append(resp.Topics, result), 0
			}
		}
		return resp
	})
}

func addPartitions(
	c *controller.Controller, mutations *controller.Mutations, t kmsg.CreatePartitionsRequestTopic,
	mentions int, dryRun bool,
) *code.Error {
	topic := c.Image().Topic(t.Topic)
	switch {
	case mentions > 1:
		return code.Errorf(code.InvalidRequest, "the request names the topic more than once")
	case topic == nil:
		return &code.Error{Code: code.UnknownTopicOrPartition}
	case t.Assignment == nil:
		return mutations.AddPartitions(c, topic, t.Count, nil, dryRun)
	}
	assignment := make([][]int32, len(t.Assignment))
	for i, a := range t.Assignment {
		assignment[i] = a.Replicas
	}
	return mutations.AddPartitions(c, topic, t.Count, assignment, dryRun)
}
