package coordinator

import (
	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// PartitionOf returns the partition of an internal topic that a group or transactional id belongs to. Tools work
// it out too, so it must be by Java's hash of the string.
func PartitionOf(topic *metadata.Topic, key string) int32 {
	hash := groups.JavaHash(key)
	return max(hash, -hash, 0) % int32(len(topic.Partitions))
}

// BrokerOf returns the broker that coordinates a key, as far as this one knows, or nil.
func BrokerOf(p *node.Process, internalTopic, key string) *metadata.Broker {
	topic := p.Image.Topic(internalTopic)
	if topic == nil {
		return nil
	}
	return p.Image.Unfenced(topic.Partitions[PartitionOf(topic, key)].Leader)
}

// AwaitTopic has a missing internal topic created, and lets its first use wait for that. To a client the topic was
// then always there, as in production, and a cluster that needs no coordinator never pays for it.
func AwaitTopic(p *node.Process, name string, use func()) {
	if p.Image.Topic(name) != nil {
		use()
		return
	}
	if p.AutoCreate(name); p.Env.ColdStart || !p.Controller.Open() {
		use()
		return
	}
	// Links keep their order, so this call returns behind the creation, whichever request began that.
	p.Controller.Forward(func(*controller.Controller) {}, use, use)
}

// On returns nil unless the replica, which may be nil, leads a partition of the kind's topic.
func (*Kind[T]) On(part *node.Replica) *Host[T] {
	if part == nil {
		return nil
	}
	h, _ := part.Coordinator.(*Host[T])
	return h
}

// Hosts returns those of all the partitions that a broker leads.
func (k *Kind[T]) Hosts(p *node.Process) (hosts []*Host[T]) {
	for _, part := range p.Replicas.List {
		if h := k.On(part); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// HostOf returns the host of a key if it is on this broker, or else nil.
func (k *Kind[T]) HostOf(p *node.Process, key string) *Host[T] {
	topic := p.Image.Topic(k.Topic)
	if topic == nil {
		return nil
	}
	return k.On(p.Replicas.Get(node.Key{TopicID: topic.ID, Index: PartitionOf(topic, key)}))
}

// Find returns the coordinator of a key if it is on this broker and ready, or else nil and the error for the client.
func (k *Kind[T]) Find(p *node.Process, key string) (*T, int16) {
	switch h := k.HostOf(p, key); {
	case h == nil:
		return nil, code.NotCoordinator
	case h.Loading():
		return nil, code.CoordinatorLoadInProgress
	default:
		return h.ready(), code.None
	}
}
