package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.Metadata, 0, 13, (*process).metadata) }

// What a client may do when there is no authorizer, as bits by ACL operation.
const (
	allTopicOperations   = 0b1101_1111_1000
	allClusterOperations = 0b1_1111_1010_0000
)

func (p *process) metadata(r *Request, req *kmsg.MetadataRequest) {
	hasID := func(t kmsg.MetadataRequestTopic) bool { return t.TopicID != metadata.TopicID{} }
	byID := slices.ContainsFunc(req.Topics, hasID)
	nameless := slices.ContainsFunc(req.Topics, func(t kmsg.MetadataRequestTopic) bool { return t.Topic == nil })
	switch {
	case req.Version < 12 && (byID || nameless):
		r.answer(refuseMetadata(req, code.InvalidRequest))
		return
	case nameless && !byID:
		r.answer(refuseMetadata(req, code.UnknownServerError))
		return
	}
	resp := kmsg.NewPtrMetadataResponse()
	resp.ClusterID = &p.cluster.id
	for _, b := range p.image.Brokers {
		if !b.Fenced {
			address := r.address(b)
			resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack})
		}
	}
	if len(resp.Brokers) > 0 {
		resp.ControllerID = resp.Brokers[p.random.IntN(len(resp.Brokers))].NodeID // clients never reach the real one
	}
	g := r.guard(p.image)
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = allClusterOperations
		g.limit(&resp.AuthorizedOperations, acl.Cluster)
	}

	switch {
	case req.Topics == nil || req.Version == 0 && len(req.Topics) == 0:
		for _, topic := range p.image.Topics() {
			if g.allows(opDescribe, acl.Topic(topic.Name)) {
				resp.Topics = append(resp.Topics, p.describeTopic(req, topic))
			}
		}
	case byID:
		resp.Topics = p.describeTopicsByID(g, req)
	default:
		resp.Topics = p.describeTopicsByName(r.conn, g, req)
	}
	if req.IncludeTopicAuthorizedOperations {
		for i := range resp.Topics {
			if t := &resp.Topics[i]; t.Topic != nil && t.ErrorCode != code.TopicAuthorizationFailed {
				t.AuthorizedOperations = allTopicOperations
				g.limit(&t.AuthorizedOperations, acl.Topic(*t.Topic))
			}
		}
	}
	r.answer(resp)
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

func (p *process) describeTopicsByID(g *guard, req *kmsg.MetadataRequest) (topics []kmsg.MetadataResponseTopic) {
	seen := map[metadata.TopicID]bool{{}: true}
	for _, t := range req.Topics {
		if seen[t.TopicID] {
			continue
		}
		seen[t.TopicID] = true
		switch topic := p.image.TopicByID(t.TopicID); {
		case topic == nil:
			topics = append(topics, missingTopic(nil, t.TopicID, code.UnknownTopicID))
		case g.require(opDescribe, acl.Topic(topic.Name)) != nil:
			topics = append(topics, missingTopic(nil, t.TopicID, code.TopicAuthorizationFailed))
		default:
			topics = append(topics, p.describeTopic(req, topic))
		}
	}
	return topics
}

func (p *process) describeTopicsByName(conn *Conn, g *guard, req *kmsg.MetadataRequest) (topics []kmsg.MetadataResponseTopic) {
	seen := map[string]bool{}
	for _, t := range req.Topics {
		if seen[*t.Topic] {
			continue
		}
		seen[*t.Topic] = true
		switch topic := p.image.Topic(*t.Topic); {
		case g.require(opDescribe, acl.Topic(*t.Topic)) != nil:
			hidden := missingTopic(t.Topic, metadata.TopicID{}, code.TopicAuthorizationFailed)
			hidden.IsInternal = false
			topics = append(topics, hidden)
		case conn.missesTopicAgain(*t.Topic) && topic != nil:
			topics = append(topics, missingTopic(t.Topic, metadata.TopicID{}, code.UnknownTopicOrPartition))
		case topic == nil:
			conn.missTopic(*t.Topic)
			topics = append(topics, missingTopic(t.Topic, metadata.TopicID{}, p.askForTopic(g, req, *t.Topic)))
		default:
			topics = append(topics, p.describeTopic(req, topic))
		}
	}
	return topics
}

// askForTopic returns the error for a topic that does not exist, and has it created if it may be.
func (p *process) askForTopic(g *guard, req *kmsg.MetadataRequest, name string) int16 {
	creates := (req.AllowAutoTopicCreation || req.Version < 4) && p.setting("auto.create.topics.enable").Bool()
	if creates && !g.allows(opCreate, acl.Cluster) && g.require(opCreate, acl.Topic(name)) != nil {
		return code.TopicAuthorizationFailed
	}
	if err := metadata.CheckTopicName(name); err != nil {
		return err.Code
	}
	if creates {
		p.autoCreate(name)
	}
	return code.UnknownTopicOrPartition
}

func (p *process) describeTopic(req *kmsg.MetadataRequest, topic *metadata.Topic) kmsg.MetadataResponseTopic {
	t := missingTopic(&topic.Name, topic.ID, code.None)
	t.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, state := range topic.Partitions {
		d := kmsg.MetadataResponseTopicPartition{Partition: int32(i), Leader: state.Leader, LeaderEpoch: state.LeaderEpoch, Replicas: state.Replicas, ISR: state.ISR, OfflineReplicas: p.offlineReplicas(state)}
		if req.Version == 0 {
			fenced := func(id int32) bool { return p.image.Unfenced(id) == nil }
			d.Replicas, d.ISR = slices.DeleteFunc(slices.Clone(d.Replicas), fenced), slices.DeleteFunc(slices.Clone(d.ISR), fenced)
		}
		if p.image.Unfenced(state.Leader) == nil {
			d.Leader, d.ErrorCode = metadata.NoBroker, code.LeaderNotAvailable
		} else if len(d.Replicas) < len(state.Replicas) {
			d.ErrorCode = code.ReplicaNotAvailable
		}
		t.Partitions[i] = d
	}
	return t
}

func (p *process) offlineReplicas(state *metadata.Partition) (offline []int32) {
	for _, id := range state.Replicas {
		if b := p.image.Unfenced(id); b == nil || b.DiskFailed {
			offline = append(offline, id)
		}
	}
	return offline
}
