package groupapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/streamsgroup"
)

var streamsGroupHeartbeatAPI = &frontend.API{
	Key:      kmsg.StreamsGroupHeartbeat,
	Versions: frontend.Versions(0, 1),
	Shape: &protocol.Shape{
		Group: protocol.Fields{"Group"},
		Other: protocol.Fields{"Topology", "Partition", "Partitions"}, // a task's partition is of no one topic
	},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead), frontend.Rule(mayUseTopology, frontend.Group)).
		Amended(bareStreamsRefusal),
	Handler: frontend.Handle(streamsGroupHeartbeat),
}

var streamsGroupDescribeAPI = &frontend.API{
	Key:      kmsg.StreamsGroupDescribe,
	Versions: frontend.Versions(0, 1),
	Shape:    &protocol.Shape{Group: protocol.Fields{"Group", "Groups"}},
	Permission: frontend.Censored(frontend.Needs(frontend.OnGroups(frontend.OpDescribe)), censorStreamsGroups).
		Amended(frontend.DropMessage),
	Handler: frontend.Handle(streamsGroupDescribe),
}

var streamsGroupTopologyDescriptionUpdateAPI = &frontend.API{
	Key:        kmsg.StreamsGroupTopologyDescriptionUpdate,
	Versions:   frontend.Versions(0, 0),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group"}, Other: protocol.Fields{"TopologyDescription"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead)).Amended(frontend.DropMessage),
	Handler:    frontend.Handle(updateTopologyDescription),
}

// checkStreamsProtocol tells the user why it refuses, since Kafka's answer has no message.
func checkStreamsProtocol(p *node.Process) *code.Error {
	isStreams := func(name string) bool { return strings.EqualFold(name, "streams") }
	switch {
	case !slices.ContainsFunc(p.Setting("group.coordinator.rebalance.protocols").List(), isStreams):
		p.Notice("refuses the streams protocol: group.coordinator.rebalance.protocols does not list it")
	case p.Image.FeatureLevel(release.StreamsFeature) == 0:
		p.Notice("refuses the streams protocol: it needs the feature %s at level 1", release.StreamsFeature)
	default:
		return nil
	}
	return &code.Error{Code: code.UnsupportedVersion}
}

// streamsGroupHeartbeat has a join wait while the application's internal topics are created, as findCoordinator does.
// On Kafka the member learns that they are missing, and gets its tasks a heartbeat later, which is five seconds.
func streamsGroupHeartbeat(p *node.Process, r *frontend.Request, req *kmsg.StreamsGroupHeartbeatRequest) {
	if err := cmp.Or(checkStreamsProtocol(p), streamsgroup.CheckHeartbeat(req)); err != nil {
		r.Answer(streamsgroup.Refuse(err))
		return
	}
	c, _ := coordinator.Groups.Find(p, req.Group)
	if c != nil && !p.Env.ColdStart && p.Controller.Open() {
		if lacking := streamsgroup.LackingAtJoin(c, req); lacking != nil && mayCreate(r, lacking) == nil {
			node.Local(p, newInternalTopics).create(lacking, func() { answerStreamsHeartbeat(p, r, req) })
			return
		}
	}
	answerStreamsHeartbeat(p, r, req)
}

func answerStreamsHeartbeat(p *node.Process, r *frontend.Request, req *kmsg.StreamsGroupHeartbeatRequest) {
	c, refusal := coordinator.Groups.Find(p, req.Group)
	if c == nil {
		r.Answer(streamsgroup.Refuse(&code.Error{Code: refusal}))
		return
	}
	streamsgroup.Heartbeat(c, r.GroupCaller(), req, func(answer streamsgroup.Answer) {
		if answer.Lacking != nil {
			if err := node.Local(p, newInternalTopics).createFor(r, answer.Lacking); err != nil {
				answer.Explain(err.Error())
			}
		}
		r.Answer(answer.StreamsGroupHeartbeatResponse)
	})
}

// descriptionNotStored is the status of a topology's description on a broker without a plug-in that keeps them.
const descriptionNotStored = 1

func streamsGroupDescribe(p *node.Process, r *frontend.Request, req *kmsg.StreamsGroupDescribeRequest) {
	resp := kmsg.NewPtrStreamsGroupDescribeResponse()
	for _, id := range req.Groups {
		d := kmsg.NewStreamsGroupDescribeResponseGroup()
		d.Group = id
		err := checkStreamsProtocol(p)
		if c, refusal := coordinator.OfNamedGroup(p, id); err == nil && c == nil {
			err = &code.Error{Code: refusal}
		} else if err == nil {
			err = streamsgroup.Describe(c, &d)
		}
		if d.ErrorCode, d.ErrorMessage = err.Wire(); err == nil && req.IncludeAuthorizedOperations {
			d.AuthorizedOperations = frontend.AllGroupOperations
		}
		if err == nil && req.IncludeTopologyDescription {
			d.TopologyDescriptionStatus = descriptionNotStored
		}
		if resp.Groups = append(resp.Groups, d); !affordsStreamsGroup(r, d) {
			return
		}
	}
	r.Answer(resp)
}

// updateTopologyDescription answers as a Kafka without that plug-in, which is the default.
func updateTopologyDescription(
	p *node.Process, r *frontend.Request, _ *kmsg.StreamsGroupTopologyDescriptionUpdateRequest,
) {
	r.RefuseWhole(cmp.Or(checkStreamsProtocol(p),
		code.Errorf(code.UnsupportedVersion, "the broker has no plug-in that keeps descriptions of topologies")))
}

// mayUseTopology leaves a topology with an impossible topic to the handler, which refuses it.
func mayUseTopology(g *frontend.Guard, e protocol.Entry, _ protocol.Subject) (err *code.Error) {
	req := g.Request.Body.(*kmsg.StreamsGroupHeartbeatRequest)
	if e.IsRoot() && streamsgroup.CheckTopics(req) == nil {
		for _, topic := range streamsgroup.TopicsIn(req) {
			err = cmp.Or(err, g.Require(frontend.OpDescribe, acl.Topic(topic)))
		}
	}
	return err
}

func bareStreamsRefusal(e protocol.Entry, _ kmsg.Request) {
	if resp, ok := e.Addr().Interface().(*kmsg.StreamsGroupHeartbeatResponse); ok {
		bare := streamsgroup.Refuse(&code.Error{Code: resp.ErrorCode})
		bare.Version = resp.Version
		*resp = *bare
	}
}

// censorStreamsGroups refuses a whole group if its topology would reveal a topic.
func censorStreamsGroups(g *frontend.Guard, resp *kmsg.StreamsGroupDescribeResponse) {
	for i, result := range g.Request.Reader().Shape.Root(resp).Children() {
		g.Limit(&resp.Groups[i].AuthorizedOperations, acl.Group(resp.Groups[i].Group))
		for _, topic := range describedTopics(resp.Groups[i]) {
			if g.Require(frontend.OpDescribe, acl.Topic(topic)) != nil {
				result.Fail(code.Errorf(code.TopicAuthorizationFailed,
					"the client may not describe a topic of the group"))
			}
		}
	}
}

func describedTopics(d kmsg.StreamsGroupDescribeResponseGroup) (topics []string) {
	if d.Topology == nil {
		return nil
	}
	for _, sub := range d.Topology.Subtopologies {
		topics = append(append(topics, sub.SourceTopics...), sub.RepartitionSinkTopics...)
		for _, t := range slices.Concat(sub.RepartitionSourceTopics, sub.StateChangelogTopics) {
			topics = append(topics, t.Topic)
		}
	}
	return topics
}

// affordsStreamsGroup goes by the encoded size, as a description is mostly small numbers.
func affordsStreamsGroup(r *frontend.Request, d kmsg.StreamsGroupDescribeResponseGroup) bool {
	alone := kmsg.StreamsGroupDescribeResponse{Groups: []kmsg.StreamsGroupDescribeResponseGroup{d}}
	return r.Affords(len(d.Members), len(alone.AppendTo(nil)))
}
