package core

import (
	"slices"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// applyDelta brings the broker's metadata one decision forward, and its replicas with it.
func (p *process) applyDelta(delta *metadata.Delta) {
	if delta.Offset != p.image.Offset+1 {
		return // one before it was lost, and a snapshot will follow
	}
	p.image.Offset = delta.Offset
	for _, change := range delta.Changes {
		change.Apply(p.image)
	}
	brokersChanged := false
	for _, change := range delta.Changes {
		switch change := change.(type) {
		case metadata.SetPartition:
			if topic := p.image.Topic(change.Topic); topic != nil {
				p.syncPartition(topic, change.Index, nil)
			}
		case metadata.AddTopic:
			p.syncTopic(p.image.TopicByID(change.ID))
			p.releaseReadableJoins()
		case metadata.SetTopicConfig:
			p.syncTopic(p.image.Topic(change.Topic))
		case metadata.RemoveTopic:
			p.dropStrays()
			p.topicDeleted(change.Name, change.ID)
		case metadata.SetBrokerConfig:
			p.syncAll()
		case metadata.SetBroker, metadata.RemoveBroker:
			brokersChanged = true
		}
	}
	if brokersChanged {
		p.afterBrokerChange()
	}
}

// applySnapshot replaces the broker's metadata. It never sees the states in between.
func (p *process) applySnapshot(image *metadata.Image) {
	old := p.image
	p.image = image
	p.dropStrays()
	p.syncAll()
	p.releaseReadableJoins()
	for _, topic := range old.Topics() {
		if image.TopicByID(topic.ID) == nil {
			p.topicDeleted(topic.Name, topic.ID)
		}
	}
	p.afterBrokerChange()
}

func (p *process) afterBrokerChange() {
	p.brokersChanged()
	for _, part := range p.replicas.list {
		if part.leader != nil && len(part.leader.Committed) < len(part.state.Replicas) {
			part.rouseFollowers()
		}
	}
}

func (p *process) syncAll() {
	p.defaults = nil
	p.cleaner.SetPeriod(p.setting("log.cleaner.backoff.ms").Millis())
	for _, topic := range p.image.Topics() {
		p.syncTopic(topic)
	}
}

func (p *process) syncTopic(topic *metadata.Topic) {
	if topic == nil {
		return
	}
	settings := p.topicSettings(topic)
	for i := range topic.Partitions {
		p.syncPartition(topic, int32(i), settings)
	}
}

func (p *process) topicSettings(topic *metadata.Topic) *config.Topic {
	if len(topic.Config) > 0 {
		return p.levels(topic).ResolveTopic()
	}
	if p.defaults == nil {
		p.defaults = p.levels(nil).ResolveTopic()
	}
	return p.defaults
}

// syncPartition creates, changes or deletes the broker's replica to match its metadata. With nil
// settings, a replica keeps those that it has.
func (p *process) syncPartition(topic *metadata.Topic, index int32, settings *config.Topic) {
	key, state := partitionKey{topic.ID, index}, topic.Partitions[index]
	part := p.replicas.get(key)
	if !slices.Contains(state.Replicas, p.id) {
		if part != nil {
			p.dropReplicas(func(other *partition) bool { return other == part })
		}
		return
	}
	if part == nil {
		log := &replication.Log{Origin: p.cluster.options.Start.UnixMilli(), Kafka: p.cluster.release.Behaviour}
		part = &partition{key: key, topic: topic.Name, log: log}
		p.replicas.add(part)
		if settings == nil {
			settings = p.topicSettings(topic)
		}
	}
	part.proc, part.log.Expiry = p, p
	if settings != nil {
		part.log.FlushIfOld(p.queue.Now())
		part.reconfigure(settings)
	}
	if part.state != state {
		part.state = state
		part.takeRole()
	}
}

// dropStrays deletes the replicas of topics that no longer exist.
func (p *process) dropStrays() {
	p.dropReplicas(func(part *partition) bool { return p.image.TopicByID(part.key.topicID) == nil })
}

func (p *process) dropReplicas(gone func(*partition) bool) {
	p.replicas.remove(func(part *partition) bool {
		if !gone(part) {
			return false
		}
		if part.proc != nil {
			part.state = nil
			part.takeRole()
		}
		p.traceGone(part)
		return true
	})
	// The next check may be days away, and the list would keep their records in memory.
	p.tended = slices.DeleteFunc(p.tended, func(part *partition) bool { return part.state == nil })
}

func (p *process) topicDeleted(name string, id metadata.TopicID) {
	for _, part := range p.replicas.list {
		if part.coordinator != nil {
			part.coordinator.topicDeleted(name, id)
		}
	}
}
