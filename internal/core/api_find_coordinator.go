package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.FindCoordinator, 0, 6, (*process).findCoordinator) }

const (
	groupKeyType       = 0
	transactionKeyType = 1
)

// coordinatorTopics holds, by key type, the internal topic whose leaders are the coordinators.
var coordinatorTopics = map[int8]string{groupKeyType: metadata.OffsetsTopic, transactionKeyType: metadata.TransactionsTopic}

// findCoordinator has the first lookup wait while its topic is created. To the client, the topic was
// always there, as in production, and a cluster that needs no coordinator never pays for it. A client
// that lives in cluster time gets Kafka's refusal, since its back-off can be skipped.
func (p *process) findCoordinator(r *Request, req *kmsg.FindCoordinatorRequest) {
	answer := func() { p.answerFindCoordinator(r, req) }
	name, served := coordinatorTopics[req.CoordinatorType]
	if !served || p.image.Topic(name) != nil || req.Version >= 4 && len(req.CoordinatorKeys) == 0 {
		answer()
		return
	}
	p.autoCreate(name)
	if p.cluster.options.ColdStart || r.conn.Simulated || !p.toController.open() {
		answer()
		return
	}
	// Links keep their order, so this call returns behind the creation, whichever request began that.
	p.forward(func(*controller.Controller) {}, answer, answer)
}

func (p *process) answerFindCoordinator(r *Request, req *kmsg.FindCoordinatorRequest) {
	resp := kmsg.NewPtrFindCoordinatorResponse()
	if req.Version < 4 {
		c := p.locateCoordinator(r, req.CoordinatorType, req.CoordinatorKey)
		resp.ErrorCode, resp.ErrorMessage, resp.NodeID, resp.Host, resp.Port = c.ErrorCode, c.ErrorMessage, c.NodeID, c.Host, c.Port
		if c.ErrorCode == code.None {
			resp.ErrorMessage = new(code.Name(code.None))
		}
	}
	for _, key := range req.CoordinatorKeys {
		resp.Coordinators = append(resp.Coordinators, p.locateCoordinator(r, req.CoordinatorType, key))
	}
	r.answer(resp)
}

func (p *process) locateCoordinator(r *Request, keyType int8, key string) kmsg.FindCoordinatorResponseCoordinator {
	c := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: metadata.NoBroker, Port: -1}
	b, err := p.coordinatorBroker(keyType, key)
	if c.ErrorCode, c.ErrorMessage = err.Wire(); err == nil {
		address := r.address(b)
		c.NodeID, c.Host, c.Port, c.ErrorMessage = b.ID, address.Host, address.Port, new("")
	}
	return c
}

func (p *process) coordinatorBroker(keyType int8, key string) (*metadata.Broker, *code.Error) {
	name, served := coordinatorTopics[keyType]
	if !served {
		return nil, code.Errorf(code.InvalidRequest, "ksim has no coordinators for keys of type %d", keyType)
	}
	topic := p.image.Topic(name)
	if topic == nil {
		return nil, code.Errorf(code.CoordinatorNotAvailable, "the topic %s does not exist yet", name)
	}
	index := coordinatorIndex(topic, key)
	if b := p.image.Unfenced(topic.Partitions[index].Leader); b != nil {
		return b, nil
	}
	return nil, code.Errorf(code.CoordinatorNotAvailable, "%s/%d has no leader", name, index)
}

// coordinatorIndex returns the partition of an internal topic that a group or transactional id
// belongs to. Tools work it out too, so it must be by Java's hash of the string.
func coordinatorIndex(topic *metadata.Topic, key string) int32 {
	hash := groups.JavaHash(key)
	return max(hash, -hash, 0) % int32(len(topic.Partitions))
}
