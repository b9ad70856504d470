package core

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

func init() {
	serve(kmsg.ConsumerGroupHeartbeat, 0, 1, (*process).consumerGroupHeartbeat)
	serve(kmsg.ConsumerGroupDescribe, 0, 1, (*process).consumerGroupDescribe)
}

func (p *process) checkConsumerProtocol() *code.Error {
	isConsumer := func(name string) bool { return strings.EqualFold(name, "consumer") }
	if !slices.ContainsFunc(p.setting("group.coordinator.rebalance.protocols").List(), isConsumer) {
		return p.refuseConsumerProtocol("group.coordinator.rebalance.protocols does not list it")
	}
	if p.featureLevel(groupFeature) == 0 {
		return p.refuseConsumerProtocol("it needs the feature " + groupFeature + " at level 1")
	}
	return nil
}

// refuseConsumerProtocol tells the user why, since Kafka's answer has no message.
func (p *process) refuseConsumerProtocol(why string) *code.Error {
	p.cluster.Notice(p.id, "refuses the consumer protocol: %s", why)
	return &code.Error{Code: code.UnsupportedVersion}
}

func (p *process) consumerGroupHeartbeat(r *Request, req *kmsg.ConsumerGroupHeartbeatRequest) {
	invalid := groups.CheckHeartbeat(req, p.setting("group.consumer.assignors").List())
	if err := p.checkConsumerProtocol(); err != nil {
		r.answer(groups.RefuseHeartbeat(err))
	} else if c, refusal := p.groupCoordinator(req.Group); invalid != nil && (c != nil || !p.cluster.release.EarlyConsumerGroups) {
		r.answer(groups.RefuseHeartbeat(invalid))
	} else if c == nil {
		r.answer(&kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: refusal})
	} else {
		c.ConsumerHeartbeat(r.groupCaller(), req, func(resp *kmsg.ConsumerGroupHeartbeatResponse) { r.answer(resp) })
	}
}

func (p *process) consumerGroupDescribe(r *Request, req *kmsg.ConsumerGroupDescribeRequest) {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, id := range req.Groups {
		d := kmsg.NewConsumerGroupDescribeResponseGroup()
		d.Group = id
		if err := p.checkConsumerProtocol(); err != nil {
			d.ErrorCode, d.ErrorMessage = err.Wire()
		} else if c, refusal := p.namedGroupCoordinator(id); c == nil {
			d.ErrorCode = refusal
		} else if !c.DescribeConsumers(&d) {
			d.ErrorCode, d.ErrorMessage = code.Errorf(code.GroupIDNotFound, "there is no consumer group %.255q", id).Wire()
		} else if req.IncludeAuthorizedOperations {
			d.AuthorizedOperations = allGroupOperations
		}
		if resp.Groups = append(resp.Groups, d); !r.affordsConsumers(d.Members) {
			return
		}
	}
	r.answer(resp)
}
