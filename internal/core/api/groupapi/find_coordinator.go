package groupapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/sharestate"
)

var findCoordinatorAPI = &frontend.API{
	Key:        kmsg.FindCoordinator,
	Versions:   frontend.Versions(0, 6),
	Shape:      &protocol.Shape{Group: coordinatorKeys, Only: asksForGroups},
	Permission: frontend.Needs(frontend.Rule(mayFindCoordinator, frontend.Group)).Amended(emptyMessageInList),
	Handler:    frontend.Handle(findCoordinator),
}

const (
	groupKeyType       = 0
	transactionKeyType = 1
	shareKeyType       = 2
)

// firstShareLookup is the first version that can ask for a share coordinator.
const firstShareLookup = 6

// coordinatorTopics holds, by key type, the internal topic whose leaders are the coordinators.
var coordinatorTopics = map[int8]string{
	groupKeyType: metadata.OffsetsTopic, transactionKeyType: metadata.TransactionsTopic,
	shareKeyType: metadata.ShareStateTopic,
}

// coordinatorKeys hold groups or transactional ids, as the type in the request says.
var coordinatorKeys = protocol.Fields{"CoordinatorKey", "CoordinatorKeys", "Key"}

func asksForGroups(req kmsg.Request, _ protocol.Entry) bool {
	return req.(*kmsg.FindCoordinatorRequest).CoordinatorType == groupKeyType
}

// findCoordinator has the first lookup wait while its topic is created. A client that lives in cluster time gets
// Kafka's refusal instead, since its back-off can be skipped.
func findCoordinator(p *node.Process, r *frontend.Request, req *kmsg.FindCoordinatorRequest) {
	answer := func() { answerFindCoordinator(p, r, req) }
	name, served := coordinatorTopics[req.CoordinatorType]
	served = served && (req.CoordinatorType != shareKeyType || p.Image.FeatureLevel(release.ShareFeature) > 0 &&
		req.Version >= firstShareLookup && slices.ContainsFunc(req.CoordinatorKeys, sharestate.IsKey))
	switch {
	case !served || req.Version >= 4 && len(req.CoordinatorKeys) == 0:
		answer()
	case r.Conn.Simulated && p.Image.Topic(name) == nil:
		p.AutoCreate(name)
		answer()
	default:
		coordinator.AwaitTopic(p, name, answer)
	}
}

func answerFindCoordinator(p *node.Process, r *frontend.Request, req *kmsg.FindCoordinatorRequest) {
	resp := kmsg.NewPtrFindCoordinatorResponse()
	if req.Version < 4 {
		c := locateCoordinator(p, r, req.CoordinatorType, req.CoordinatorKey)
		resp.ErrorCode, resp.ErrorMessage, resp.NodeID, resp.Host, resp.Port =
			c.ErrorCode, c.ErrorMessage, c.NodeID, c.Host, c.Port
		if c.ErrorCode == code.None {
			resp.ErrorMessage = new(code.Name(code.None))
		}
	}
	for _, key := range req.CoordinatorKeys {
		resp.Coordinators = append(resp.Coordinators, locateCoordinator(p, r, req.CoordinatorType, key))
	}
	r.Answer(resp)
}

func locateCoordinator(
	p *node.Process, r *frontend.Request, keyType int8, key string,
) kmsg.FindCoordinatorResponseCoordinator {
	c := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: metadata.NoBroker, Port: -1}
	b, err := coordinatorBroker(p, r.Body.GetVersion(), keyType, key)
	if c.ErrorCode, c.ErrorMessage = err.Wire(); err == nil {
		address := r.Address(b)
		c.NodeID, c.Host, c.Port, c.ErrorMessage = b.ID, address.Host, address.Port, new("")
	} else if keyType == shareKeyType && r.Body.GetVersion() >= 4 {
		c.ErrorMessage = new("")
	}
	return c
}

func coordinatorBroker(p *node.Process, version int16, keyType int8, key string) (*metadata.Broker, *code.Error) {
	name, served := coordinatorTopics[keyType]
	if !served {
		return nil, code.Errorf(code.InvalidRequest, "ksim has no coordinators for keys of type %d", keyType)
	}
	if keyType == shareKeyType && (version < firstShareLookup || !sharestate.IsKey(key)) {
		return nil, code.Errorf(code.InvalidRequest, "a share coordinator is found by GROUP:TOPIC-ID:PARTITION, from v6")
	}
	topic := p.Image.Topic(name)
	if topic == nil {
		return nil, code.Errorf(code.CoordinatorNotAvailable, "the topic %s does not exist yet", name)
	}
	if b := coordinator.BrokerOf(p, name, key); b != nil {
		return b, nil
	}
	return nil, code.Errorf(code.CoordinatorNotAvailable, "%s/%d has no leader",
		name, coordinator.PartitionOf(topic, key))
}

func mayFindCoordinator(g *frontend.Guard, e protocol.Entry, _ protocol.Subject) *code.Error {
	req := g.Request.Body.(*kmsg.FindCoordinatorRequest)
	key, _ := e.Name(coordinatorKeys)
	switch {
	case e.IsRoot() && req.Version >= 4:
		return nil
	case req.CoordinatorType == 0:
		return g.Require(frontend.OpDescribe, acl.Group(key))
	case req.CoordinatorType == 1:
		return g.Require(frontend.OpDescribe, acl.TransactionalID(key))
	}
	return g.Require(frontend.OpClusterAction, acl.Cluster)
}

func emptyMessageInList(e protocol.Entry, _ kmsg.Request) {
	if found, ok := e.Addr().Interface().(*kmsg.FindCoordinatorResponseCoordinator); ok {
		found.ErrorMessage = new("")
	}
}
