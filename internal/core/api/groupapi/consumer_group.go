package groupapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
)

var consumerGroupHeartbeatAPI = &frontend.API{
	Key:      kmsg.ConsumerGroupHeartbeat,
	Versions: frontend.Versions(0, 1),
	Shape: &protocol.Shape{
		Group:     protocol.Fields{"Group"},
		TopicID:   protocol.Fields{"TopicID"},
		Partition: protocol.Fields{"Partitions"},
		Other:     protocol.Fields{"SubscribedTopicNames", "SubscribedTopicRegex"},
	},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead), frontend.Rule(maySubscribe, frontend.Topic)).
		Amended(frontend.DropMessage),
	Handler: frontend.Handle(consumerGroupHeartbeat),
}

var consumerGroupDescribeAPI = &frontend.API{
	Key:      kmsg.ConsumerGroupDescribe,
	Versions: frontend.Versions(0, 1),
	Shape:    &protocol.Shape{Group: protocol.Fields{"Group", "Groups"}},
	Permission: frontend.Censored(frontend.Needs(frontend.OnGroups(frontend.OpDescribe)), censorConsumerGroups).
		Amended(frontend.DropMessage),
	Handler: frontend.Handle(consumerGroupDescribe),
}

func checkConsumerProtocol(p *node.Process) *code.Error {
	isConsumer := func(name string) bool { return strings.EqualFold(name, "consumer") }
	if !slices.ContainsFunc(p.Setting("group.coordinator.rebalance.protocols").List(), isConsumer) {
		return refuseConsumerProtocol(p, "group.coordinator.rebalance.protocols does not list it")
	}
	if p.Image.FeatureLevel(release.GroupFeature) == 0 {
		return refuseConsumerProtocol(p, "it needs the feature "+release.GroupFeature+" at level 1")
	}
	return nil
}

// refuseConsumerProtocol tells the user why, since Kafka's answer has no message.
func refuseConsumerProtocol(p *node.Process, why string) *code.Error {
	p.Notice("refuses the consumer protocol: %s", why)
	return &code.Error{Code: code.UnsupportedVersion}
}

func consumerGroupHeartbeat(p *node.Process, r *frontend.Request, req *kmsg.ConsumerGroupHeartbeatRequest) {
	invalid := groups.CheckHeartbeat(req, p.Setting("group.consumer.assignors").List())
	if err := checkConsumerProtocol(p); err != nil {
		r.Answer(groups.RefuseHeartbeat(err))
	} else if c, refusal := coordinator.Groups.Find(p, req.Group); invalid != nil &&
		(c != nil || !p.Kafka.EarlyConsumerGroups) {
		r.Answer(groups.RefuseHeartbeat(invalid))
	} else if c == nil {
		r.Answer(&kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: refusal})
	} else {
		c.ConsumerHeartbeat(r.GroupCaller(), req, func(resp *kmsg.ConsumerGroupHeartbeatResponse) { r.Answer(resp) })
	}
}

func consumerGroupDescribe(p *node.Process, r *frontend.Request, req *kmsg.ConsumerGroupDescribeRequest) {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, id := range req.Groups {
		d := kmsg.NewConsumerGroupDescribeResponseGroup()
		d.Group = id
		if err := checkConsumerProtocol(p); err != nil {
			d.ErrorCode, d.ErrorMessage = err.Wire()
		} else if c, refusal := coordinator.OfNamedGroup(p, id); c == nil {
			d.ErrorCode = refusal
		} else if !c.DescribeConsumers(&d) {
			d.ErrorCode, d.ErrorMessage = code.Errorf(code.GroupIDNotFound, "there is no consumer group %.255q",
				id).Wire()
		} else if req.IncludeAuthorizedOperations {
			d.AuthorizedOperations = frontend.AllGroupOperations
		}
		if resp.Groups = append(resp.Groups, d); !affordsConsumers(r, d.Members) {
			return
		}
	}
	r.Answer(resp)
}

func maySubscribe(g *frontend.Guard, e protocol.Entry, _ protocol.Subject) (err *code.Error) {
	if e.IsRoot() {
		for _, topic := range g.Request.Body.(*kmsg.ConsumerGroupHeartbeatRequest).SubscribedTopicNames {
			err = cmp.Or(err, g.Require(frontend.OpDescribe, acl.Topic(topic)))
		}
	}
	return err
}

// censorConsumerGroups refuses a whole group if its assignments would reveal a topic.
func censorConsumerGroups(g *frontend.Guard, resp *kmsg.ConsumerGroupDescribeResponse) {
	for i, result := range g.Request.Reader().Shape.Root(resp).Children() {
		group := &resp.Groups[i]
		g.Limit(&group.AuthorizedOperations, acl.Group(group.Group))
		for _, m := range group.Members {
			for _, t := range slices.Concat(m.Assignment.TopicPartitions, m.TargetAssignment.TopicPartitions) {
				if err := g.Require(frontend.OpDescribe, acl.Topic(t.Topic)); err != nil {
					result.Fail(err)
				}
			}
		}
	}
}
