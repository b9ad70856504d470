package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
)

var createTopicsAPI = &frontend.API{
	Key:      kmsg.CreateTopics,
	Versions: frontend.Versions(2, 7),
	Shape:    &protocol.Shape{Topic: protocol.Fields{"Topic"}, Other: protocol.Fields{"Partition"}},
	Permission: frontend.Censored(
		frontend.Needs(frontend.Unless(frontend.OpCreate, frontend.OnTopics(frontend.OpCreate))), censorNewTopics,
	).AtController(),
	Handler:  frontend.Handle(createTopics),
	Refusals: frontend.Refusals{NamesNewTopics: true},
	Quota:    frontend.CountsMutations(6),
}

func createTopics(p *node.Process, r *frontend.Request, req *kmsg.CreateTopicsRequest) {
	var resp *kmsg.CreateTopicsResponse
	p.Controller.Forward(
		func(c *controller.Controller) { resp = createAtController(c, r.Mutations(c), c.Release(), req) },
		func() { r.Answer(resp) },
		func() { r.Answer(refuseCreateTopics(req, frontend.ErrNoController)) },
	)
}

func refuseCreateTopics(req *kmsg.CreateTopicsRequest, err *code.Error) *kmsg.CreateTopicsResponse {
	resp := kmsg.NewPtrCreateTopicsResponse()
	for _, t := range req.Topics {
		resp.Topics = append(resp.Topics, createTopicResult(t.Topic, err))
	}
	return resp
}

func createTopicResult(name string, err *code.Error) kmsg.CreateTopicsResponseTopic {
	result := kmsg.NewCreateTopicsResponseTopic()
	result.Topic, result.Configs = name, []kmsg.CreateTopicsResponseTopicConfig{}
	result.ErrorCode, result.ErrorMessage = err.Wire()
	return result
}

func createAtController(
	c *controller.Controller, mutations *controller.Mutations, kafka *release.Release, req *kmsg.CreateTopicsRequest,
) *kmsg.CreateTopicsResponse {
	mentions, partitions := map[string]int{}, 0
	for _, t := range req.Topics {
		mentions[t.Topic]++
		if count := max(len(t.ReplicaAssignment), int(t.NumPartitions)); count > 0 {
			partitions += count
		} else if t.NumPartitions == -1 {
			partitions += c.Levels(nil).BrokerValue("num.partitions").Count()
		}
	}
	if partitions > controller.MaxPartitionsPerRequest && !kafka.LaxTopicCreation {
		return refuseCreateTopics(req, code.Errorf(code.PolicyViolation, "one request may create %d partitions, not %d",
			controller.MaxPartitionsPerRequest, partitions))
	}
	resp := kmsg.NewPtrCreateTopicsResponse()
	for _, t := range req.Topics {
		switch n := mentions[t.Topic]; {
		case n == 1:
			resp.Topics = append(resp.Topics, createRequestedTopic(c, mutations, kafka, t, req.ValidateOnly))
		case n > 1:
			resp.Topics = append(resp.Topics, createTopicResult(t.Topic, code.Errorf(code.InvalidRequest,
				"the request names the topic more than once")))
			mentions[t.Topic] = 0
		}
	}
	return resp
}

func createRequestedTopic(
	c *controller.Controller, mutations *controller.Mutations, kafka *release.Release,
	t kmsg.CreateTopicsRequestTopic, dryRun bool,
) kmsg.CreateTopicsResponseTopic {
	if t.Topic == metadataTopic && kafka.LaxTopicCreation {
		return createTopicResult(t.Topic, code.Errorf(code.TopicAuthorizationFailed, "no client may create %s",
			metadataTopic))
	}
	if err := c.CheckNewName(t.Topic); err != nil {
		return createTopicResult(t.Topic, err)
	}
	spec, err := topicSpec(t)
	if err != nil {
		return createTopicResult(t.Topic, err)
	}
	topic, err := mutations.CreateTopic(c, spec, dryRun)
	result := createTopicResult(t.Topic, err)
	if err != nil {
		return result
	}
	result.TopicID, result.NumPartitions, result.ReplicationFactor =
		topic.ID, int32(len(topic.Partitions)), int16(len(topic.Partitions[0].Replicas))
	for _, d := range describeTopicSettings(kafka, c.Levels(topic)) {
		if given, ok := spec.Config[d.Name]; ok {
			d.Value = &given // only DescribeConfigs normalises
		}
		result.Configs = append(result.Configs, kmsg.CreateTopicsResponseTopicConfig{
			Name: d.Name, Value: d.Value, Source: int8(d.Source), IsSensitive: d.IsSensitive,
		})
	}
	return result
}

func topicSpec(t kmsg.CreateTopicsRequestTopic) (controller.TopicSpec, *code.Error) {
	spec := controller.TopicSpec{
		Name: t.Topic, Partitions: t.NumPartitions, Factor: t.ReplicationFactor, Config: config.Values{},
	}
	for _, setting := range t.Configs {
		if setting.Value == nil {
			return spec, code.Errorf(code.InvalidConfig, "the setting %s has a null value", setting.Name)
		}
		spec.Config[setting.Name] = *setting.Value
	}
	spec.Assignment = make([][]int32, len(t.ReplicaAssignment))
	for _, a := range t.ReplicaAssignment {
		if a.Partition < 0 || int(a.Partition) >= len(spec.Assignment) || spec.Assignment[a.Partition] != nil {
			return spec, code.Errorf(code.InvalidReplicaAssignment,
				"the assignment must name each of the partitions 0 to %d once", len(spec.Assignment)-1)
		}
		spec.Assignment[a.Partition] = append([]int32{}, a.Replicas...)
	}
	return spec, nil
}

func censorNewTopics(g *frontend.Guard, resp *kmsg.CreateTopicsResponse) {
	for i := range resp.Topics {
		if t := &resp.Topics[i]; t.ErrorCode == code.None && !g.Allows(frontend.OpDescribeConfigs, acl.Topic(t.Topic)) {
			t.ConfigErrorCode, t.NumPartitions, t.ReplicationFactor, t.Configs =
				code.TopicAuthorizationFailed, -1, -1, t.Configs[:0]
		}
	}
}
