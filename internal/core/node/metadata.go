package node

import (
	"slices"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// applier keeps a process's metadata up with what the controller sends.
//
// Invariant: between events, the broker has a replica of each partition that its metadata assigns to it, in the role
// and with the settings that its metadata gives, and no other.
type applier struct {
	proc *Process
	// defaults are the settings of every topic that has none of its own; nil until needed.
	defaults *config.Topic
}

// ApplyDelta brings the broker's metadata one decision forward, and its replicas with it.
func (a *applier) ApplyDelta(delta *metadata.Delta) {
	p := a.proc
	if delta.Offset != p.Image.Offset+1 {
		return // one before it was lost, and a snapshot will follow
	}
	p.Image.Offset = delta.Offset
	for _, change := range delta.Changes {
		change.Apply(p.Image)
	}
	brokersChanged := false
	for _, change := range delta.Changes {
		switch change := change.(type) {
		case metadata.SetPartition:
			if topic := p.Image.Topic(change.Topic); topic != nil {
				a.syncPartition(topic, change.Index, nil)
			}
		case metadata.AddTopic:
			a.syncTopic(p.Image.TopicByID(change.ID))
			runAll(p.On.NewTopics)
		case metadata.SetTopicConfig:
			a.syncTopic(p.Image.Topic(change.Topic))
		case metadata.RemoveTopic:
			a.dropStrays()
			a.topicDeleted(change.Name, change.ID)
		case metadata.SetBrokerConfig:
			a.syncAll()
		case metadata.SetBroker, metadata.RemoveBroker:
			brokersChanged = true
		}
	}
	if brokersChanged {
		a.afterBrokerChange()
	}
}

// ApplySnapshot replaces the broker's metadata. It never sees the states in between.
func (a *applier) ApplySnapshot(image *metadata.Image) {
	p := a.proc
	old := p.Image
	p.Image = image
	a.dropStrays()
	a.syncAll()
	runAll(p.On.NewTopics)
	for _, topic := range old.Topics() {
		if image.TopicByID(topic.ID) == nil {
			a.topicDeleted(topic.Name, topic.ID)
		}
	}
	a.afterBrokerChange()
}

func (a *applier) afterBrokerChange() {
	p := a.proc
	p.membership.brokersChanged()
	for _, part := range p.Replicas.List {
		if part.Leader != nil && len(part.Leader.Committed) < len(part.State.Replicas) {
			part.wakeFollowers()
		}
	}
}

func (a *applier) syncAll() {
	p := a.proc
	a.defaults = nil
	p.upkeep.cleaner.SetPeriod(p.Setting("log.cleaner.backoff.ms").Millis())
	for _, topic := range p.Image.Topics() {
		a.syncTopic(topic)
	}
}

func (a *applier) syncTopic(topic *metadata.Topic) {
	if topic == nil {
		return
	}
	settings := a.topicSettings(topic)
	for i := range topic.Partitions {
		a.syncPartition(topic, int32(i), settings)
	}
}

func (a *applier) topicSettings(topic *metadata.Topic) *config.Topic {
	p := a.proc
	if len(topic.Config) > 0 {
		return p.Env.resolver.Topic(p.Levels(topic))
	}
	if a.defaults == nil {
		a.defaults = p.Env.resolver.Topic(p.Levels(nil))
	}
	return a.defaults
}

// syncPartition creates, changes or deletes the broker's replica to match its metadata. With nil
// settings, a replica keeps those that it has.
func (a *applier) syncPartition(topic *metadata.Topic, index int32, settings *config.Topic) {
	p := a.proc
	key, state := Key{topic.ID, index}, topic.Partitions[index]
	part := p.Replicas.Get(key)
	if !slices.Contains(state.Replicas, p.ID) {
		if part != nil {
			a.dropReplicas(func(other *Replica) bool { return other == part })
		}
		return
	}
	if part == nil {
		log := &replication.Log{Kafka: p.Kafka.Behaviour}
		part = &Replica{Key: key, Topic: topic.Name, Log: log}
		part.Observer = p.set.Observer.ReplicaCreated(p.ID, part)
		p.Replicas.add(part)
		if settings == nil {
			settings = a.topicSettings(topic)
		}
	}
	part.Proc, part.Log.Expiry, part.Log.Origin = p, &p.upkeep, p.logOrigin()
	if settings != nil {
		part.Log.FlushIfOld(p.Queue.Now())
		part.reconfigure(settings)
	}
	if part.State != state {
		part.State = state
		part.takeRole()
	}
}

// dropStrays deletes the replicas of topics that no longer exist.
func (a *applier) dropStrays() {
	p := a.proc
	a.dropReplicas(func(part *Replica) bool { return p.Image.TopicByID(part.Key.TopicID) == nil })
}

func (a *applier) dropReplicas(gone func(*Replica) bool) {
	p := a.proc
	p.Replicas.remove(func(part *Replica) bool {
		if !gone(part) {
			return false
		}
		if part.Proc != nil {
			part.State = nil
			part.takeRole()
		}
		part.Observer.Deleted()
		return true
	})
	// The next check may be days away, and the list would keep their records in memory.
	p.upkeep.awaiting = slices.DeleteFunc(p.upkeep.awaiting, func(part *Replica) bool { return part.State == nil })
}

func (a *applier) topicDeleted(name string, id metadata.TopicID) {
	p := a.proc
	for _, part := range p.Replicas.List {
		if part.Coordinator != nil {
			part.Coordinator.TopicDeleted(name, id)
		}
	}
}
