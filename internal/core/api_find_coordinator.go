package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.FindCoordinator, 0, 6, (*process).findCoordinator) }

const (
	groupKeyType       = 0
	transactionKeyType = 1
)

// coordinatorTopics holds, by key type, the internal topic whose leaders are the coordinators.
var coordinatorTopics = map[int8]string{groupKeyType: metadata.OffsetsTopic, transactionKeyType: metadata.TransactionsTopic}

func (p *process) findCoordinator(r *Request, req *kmsg.FindCoordinatorRequest) {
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
		p.autoCreate(name)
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
