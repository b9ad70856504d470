package adminapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var metadataAPI = &frontend.API{
	Key:        kmsg.Metadata,
	Versions:   frontend.Versions(0, 13),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, TopicID: protocol.Fields{"TopicID"}},
	Permission: frontend.InHandler(), // it may create topics on the way
	Handler:    frontend.Handle(serveMetadata),
	Refusals: frontend.Refusals{
		Subjects:       metadataSubjects,
		NeedsHandler:   func(bool) bool { return true }, // for the list of brokers
		OnTopics:       func(refusal int16) bool { return refusal != code.RebootstrapRequired },
		NamesNewTopics: true,
	},
}

// What a client may do when there is no authorizer, as bits by ACL operation.
const (
	allTopicOperations   = 0b1101_1111_1000
	allClusterOperations = 0b1_1111_1010_0000
)

func serveMetadata(p *node.Process, r *frontend.Request, req *kmsg.MetadataRequest) {
	hasID := func(t kmsg.MetadataRequestTopic) bool { return t.TopicID != metadata.TopicID{} }
	byID := slices.ContainsFunc(req.Topics, hasID)
	nameless := slices.ContainsFunc(req.Topics, func(t kmsg.MetadataRequestTopic) bool { return t.Topic == nil })
	switch {
	case req.Version < 12 && (byID || nameless):
		r.Answer(refuseMetadata(req, code.InvalidRequest))
		return
	case nameless && !byID:
		r.Answer(refuseMetadata(req, code.UnknownServerError))
		return
	}
	resp := kmsg.NewPtrMetadataResponse()
	resp.ClusterID, resp.Brokers = &p.Env.ClusterID, make([]kmsg.MetadataResponseBroker, 0, len(p.Image.Brokers))
	for _, b := range p.Image.Brokers {
		if !b.Fenced {
			address := r.Address(b)
			resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{
				NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack,
			})
		}
	}
	if len(resp.Brokers) > 0 {
		resp.ControllerID = resp.Brokers[p.Random.IntN(len(resp.Brokers))].NodeID // clients never reach the real one
	}
	g := r.Guard()
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = allClusterOperations
		g.Limit(&resp.AuthorizedOperations, acl.Cluster)
	}

	switch {
	case asksForAllTopics(req):
		for _, topic := range p.Image.Topics() {
			if g.Allows(frontend.OpDescribe, acl.Topic(topic.Name)) {
				resp.Topics = append(resp.Topics, describeTopic(p, req, topic))
			}
		}
	case byID:
		resp.Topics = describeTopicsByID(p, g, req)
	default:
		resp.Topics = describeTopicsByName(p, r, g, req)
	}
	if req.IncludeTopicAuthorizedOperations {
		for i := range resp.Topics {
			if t := &resp.Topics[i]; t.Topic != nil && t.ErrorCode != code.TopicAuthorizationFailed {
				t.AuthorizedOperations = allTopicOperations
				g.Limit(&t.AuthorizedOperations, acl.Topic(*t.Topic))
			}
		}
	}
	r.Answer(resp)
}

func refuseMetadata(req *kmsg.MetadataRequest, refusal int16) *kmsg.MetadataResponse {
	resp := kmsg.NewPtrMetadataResponse()
	resp.ErrorCode = refusal
	for _, t := range req.Topics {
		if t.Topic == nil {
			t.Topic = new("")
		}
		resp.Topics = append(resp.Topics, missingTopic(t.Topic, t.TopicID, refusal))
	}
	return resp
}

func missingTopic(name *string, id metadata.TopicID, refusal int16) kmsg.MetadataResponseTopic {
	t := kmsg.NewMetadataResponseTopic()
	t.Topic, t.TopicID, t.ErrorCode, t.IsInternal = name, id, refusal, name != nil && metadata.IsInternal(*name)
	return t
}

func describeTopicsByID(
	p *node.Process, g *frontend.Guard, req *kmsg.MetadataRequest,
) (topics []kmsg.MetadataResponseTopic) {
	seen := map[metadata.TopicID]bool{{}: true}
	for _, t := range req.Topics {
		if seen[t.TopicID] {
			continue
		}
		seen[t.TopicID] = true
		switch topic := p.Image.TopicByID(t.TopicID); {
		case topic == nil:
			topics = append(topics, missingTopic(nil, t.TopicID, code.UnknownTopicID))
		case g.Require(frontend.OpDescribe, acl.Topic(topic.Name)) != nil:
			topics = append(topics, missingTopic(nil, t.TopicID, code.TopicAuthorizationFailed))
		default:
			topics = append(topics, describeTopic(p, req, topic))
		}
	}
	return topics
}

func describeTopicsByName(
	p *node.Process, r *frontend.Request, g *frontend.Guard, req *kmsg.MetadataRequest,
) (topics []kmsg.MetadataResponseTopic) {
	seen := map[string]bool{}
	for _, t := range req.Topics {
		if seen[*t.Topic] {
			continue
		}
		seen[*t.Topic] = true
		switch topic := p.Image.Topic(*t.Topic); {
		case g.Require(frontend.OpDescribe, acl.Topic(*t.Topic)) != nil:
			hidden := missingTopic(t.Topic, metadata.TopicID{}, code.TopicAuthorizationFailed)
			hidden.IsInternal = false
			topics = append(topics, hidden)
		case r.Conn.MissesTopicAgain(*t.Topic) && topic != nil:
			topics = append(topics, missingTopic(t.Topic, metadata.TopicID{}, code.UnknownTopicOrPartition))
		case topic == nil:
			r.Conn.MissTopic(*t.Topic)
			topics = append(topics, missingTopic(t.Topic, metadata.TopicID{}, askForTopic(r, g, req, *t.Topic)))
		default:
			topics = append(topics, describeTopic(p, req, topic))
		}
	}
	return topics
}

// askForTopic returns the error for a topic that does not exist, and has it created if it may be.
func askForTopic(r *frontend.Request, g *frontend.Guard, req *kmsg.MetadataRequest, name string) int16 {
	p := r.Conn.Proc
	creates := (req.AllowAutoTopicCreation || req.Version < 4) && p.Setting("auto.create.topics.enable").Bool()
	if creates && !g.Allows(frontend.OpCreate, acl.Cluster) && g.Require(frontend.OpCreate, acl.Topic(name)) != nil {
		return code.TopicAuthorizationFailed
	}
	if err := metadata.CheckTopicName(name); err != nil {
		return err.Code
	}
	if creates {
		p.AutoCreateFor(r.QuotaClient(), name)
	}
	return code.UnknownTopicOrPartition
}

func describeTopic(p *node.Process, req *kmsg.MetadataRequest, topic *metadata.Topic) kmsg.MetadataResponseTopic {
	t := missingTopic(&topic.Name, topic.ID, code.None)
	t.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, state := range topic.Partitions {
		d := kmsg.MetadataResponseTopicPartition{
			Partition: int32(i), Leader: state.Leader, LeaderEpoch: state.LeaderEpoch, Replicas: state.Replicas,
			ISR: state.ISR, OfflineReplicas: offlineReplicas(p, state),
		}
		if req.Version == 0 {
			fenced := func(id int32) bool { return p.Image.Unfenced(id) == nil }
			d.Replicas, d.ISR =
				slices.DeleteFunc(slices.Clone(d.Replicas), fenced), slices.DeleteFunc(slices.Clone(d.ISR), fenced)
		}
		if p.Image.Unfenced(state.Leader) == nil {
			d.Leader, d.ErrorCode = metadata.NoBroker, code.LeaderNotAvailable
		} else if len(d.Replicas) < len(state.Replicas) {
			d.ErrorCode = code.ReplicaNotAvailable
		}
		t.Partitions[i] = d
	}
	return t
}

func offlineReplicas(p *node.Process, state *metadata.Partition) (offline []int32) {
	for _, id := range state.Replicas {
		if b := p.Image.Unfenced(id); b == nil || b.DiskFailed {
			offline = append(offline, id)
		}
	}
	return offline
}

func asksForAllTopics(req *kmsg.MetadataRequest) bool {
	return req.Topics == nil || req.Version == 0 && len(req.Topics) == 0
}

func metadataSubjects(r *frontend.Request, reader protocol.Reader) (all []protocol.Subject) {
	if !asksForAllTopics(r.Body.(*kmsg.MetadataRequest)) {
		return reader.Subjects()
	}
	for _, topic := range r.Conn.Proc.Image.Topics() {
		all = append(all, protocol.Subject{Topic: topic.Name, InTopic: true, Partition: protocol.NoPartition})
	}
	return all
}
