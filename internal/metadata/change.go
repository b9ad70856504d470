package metadata

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/config"
)

// Change is one record of the controller's log.
type Change interface{ Apply(*Image) }

// Delta is the changes of one decision. Brokers apply it whole, and only to the offset before it.
type Delta struct {
	Offset  int64
	Changes []Change
}

// SetBroker registers a broker or changes its registration.
type SetBroker struct{ *Broker }

// Apply implements Change.
func (c SetBroker) Apply(m *Image) {
	i, found := slices.BinarySearchFunc(m.Brokers, c.ID, func(b *Broker, id int32) int { return cmp.Compare(b.ID, id) })
	if found {
		m.Brokers[i] = c.Broker
	} else {
		m.Brokers = slices.Insert(m.Brokers, i, c.Broker)
	}
}

// RemoveBroker unregisters a broker.
type RemoveBroker struct{ ID int32 }

// Apply implements Change.
func (c RemoveBroker) Apply(m *Image) {
	m.Brokers = slices.DeleteFunc(m.Brokers, func(b *Broker) bool { return b.ID == c.ID })
}

// AddTopic creates a topic with its partitions.
type AddTopic struct{ Topic }

// Apply implements Change.
func (c AddTopic) Apply(m *Image) {
	m.addTopic(c.Topic)
	m.revise(c.Name)
}

// RemoveTopic deletes a topic.
type RemoveTopic struct {
	Name string
	ID   TopicID
}

// Apply implements Change.
func (c RemoveTopic) Apply(m *Image) {
	m.sorted = nil
	delete(m.byName, c.Name)
	delete(m.byID, c.ID)
	m.revise(c.Name)
}

// SetPartition changes a partition, or adds the next one.
type SetPartition struct {
	Topic string
	Index int32
	*Partition
}

// Apply implements Change.
func (c SetPartition) Apply(m *Image) {
	if t := m.byName[c.Topic]; int(c.Index) == len(t.Partitions) {
		t.Partitions = append(t.Partitions, c.Partition)
	} else {
		t.Partitions[c.Index] = c.Partition
	}
	m.revise(c.Topic)
}

// TouchTopic counts as a change of a topic's partitions, and leaves them as they are.
type TouchTopic struct{ Name string }

// Apply implements Change.
func (c TouchTopic) Apply(m *Image) { m.revise(c.Name) }

// SetTopicConfig replaces a topic's own settings.
type SetTopicConfig struct {
	Topic  string
	Values config.Values
}

// Apply implements Change.
func (c SetTopicConfig) Apply(m *Image) { m.byName[c.Topic].Config = c.Values }

// SetBrokerConfig replaces the dynamic settings of one broker, or with NoBroker those of the cluster.
type SetBrokerConfig struct {
	Broker int32
	Values config.Values
}

// Apply implements Change.
func (c SetBrokerConfig) Apply(m *Image) {
	if c.Broker == NoBroker {
		m.ClusterConfig = c.Values
		return
	}
	put(&m.BrokerConfigs, c.Broker, c.Values, true)
}

// put stores a value in a map that may be nil or, unless keep is set, deletes its key.
func put[K comparable, V any](m *map[K]V, key K, value V, keep bool) {
	switch {
	case !keep:
		delete(*m, key)
	case *m == nil:
		*m = map[K]V{key: value}
	default:
		(*m)[key] = value
	}
}
