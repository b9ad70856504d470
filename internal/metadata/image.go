// Package metadata is what the controller knows about brokers and topics, and the changes by which
// each broker's copy follows it.
package metadata

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/sasl"
)

// NoBroker stands where a broker id is missing.
const NoBroker int32 = -1

// TopicID tells a topic from an earlier one of the same name.
type TopicID = [16]byte

// Endpoint is the address that a broker advertises on one listener.
type Endpoint struct {
	Host string
	Port int32
}

func (e Endpoint) String() string {
	port := strconv.Itoa(int(e.Port))
	if strings.Contains(e.Host, ":") {
		return "[" + e.Host + "]:" + port
	}
	return e.Host + ":" + port
}

// Broker is a broker's registration. It is replaced, never modified.
type Broker struct {
	ID           int32
	Epoch        int64
	Rack         *string
	Endpoints    []Endpoint // by listener
	Fenced       bool
	ShuttingDown bool
	DiskFailed   bool
	// Release names the one that it registered as.
	Release string
}

// Partition is the controller's decision about one partition. It is replaced, never modified.
type Partition struct {
	Replicas         []int32
	Adding, Removing []int32 // set while a reassignment runs
	ISR              []int32
	ELR              []int32
	Leader           int32
	LastLeader       int32 // who led when the ISR emptied, until there is a leader again
	LeaderEpoch      int32
	Epoch            int32 // grows with every change
}

// Topic belongs to one image, which modifies it.
type Topic struct {
	Name       string
	ID         TopicID
	Config     config.Values
	Partitions []*Partition

	revision int64
}

// Image is the metadata as of one offset in the controller's log.
type Image struct {
	Offset        int64
	Brokers       []*Broker // sorted by id
	ClusterConfig config.Values
	BrokerConfigs map[int32]config.Values
	Admin
	ACLs        []acl.Entry // replaced, never modified
	Credentials map[Login]*sasl.Credential
	Tokens      map[string]*Token // by id

	sorted []*Topic // nil until it is asked for
	byName map[string]*Topic
	byID   map[TopicID]*Topic

	revision    int64            // counts the changes of topics
	deletedAt   map[string]int64 // revisions, by the names of topics that are gone
	forgottenAt int64            // stands for the deletions that deletedAt had no room for
}

// NewImage returns the metadata of a cluster with nothing in it.
func NewImage() *Image { return &Image{} }

// Clone returns an independent copy.
func (m *Image) Clone() *Image {
	clone := *m
	clone.Brokers = slices.Clone(m.Brokers)
	clone.BrokerConfigs = maps.Clone(m.BrokerConfigs)
	clone.Tokens = maps.Clone(m.Tokens)
	clone.Admin = m.cloneAdmin()
	clone.Credentials, clone.deletedAt = maps.Clone(m.Credentials), maps.Clone(m.deletedAt)
	clone.byName, clone.byID = nil, nil
	for _, t := range m.byName {
		clone.addTopic(*t)
	}
	return &clone
}

func (m *Image) addTopic(t Topic) {
	t.Partitions = slices.Clone(t.Partitions)
	if m.byName == nil {
		m.byName, m.byID = map[string]*Topic{}, map[TopicID]*Topic{}
	}
	m.byName[t.Name], m.byID[t.ID], m.sorted = &t, &t, nil
}

// maxDeletedNames keeps a long run from growing with each topic that it has ever had.
const maxDeletedNames = 4096

// revise counts a change of a topic, which may have been its deletion.
func (m *Image) revise(name string) {
	m.revision++
	t := m.byName[name]
	if put(&m.deletedAt, name, m.revision, t == nil); t != nil {
		t.revision = m.revision
	}
	if len(m.deletedAt) > maxDeletedNames {
		m.deletedAt, m.forgottenAt = nil, m.revision
	}
}

// Revision grows when a topic is created or deleted, or its partitions change. Its settings do not count.
func (m *Image) Revision() int64 { return m.revision }

// RevisionOf returns the revision at which that last happened to a topic of this name, or 0.
// For a name without a topic it may return a later one, once many have been deleted.
func (m *Image) RevisionOf(name string) int64 {
	if t := m.byName[name]; t != nil {
		return t.revision
	}
	return max(m.deletedAt[name], m.forgottenAt)
}

// Broker returns a registration, or nil.
func (m *Image) Broker(id int32) *Broker {
	for _, b := range m.Brokers {
		if b.ID == id {
			return b
		}
	}
	return nil
}

// Unfenced returns the registration of a broker that clients are told about, or nil.
func (m *Image) Unfenced(id int32) *Broker {
	if b := m.Broker(id); b != nil && !b.Fenced {
		return b
	}
	return nil
}

// CanServe reports whether a broker may lead a partition or join an ISR.
func (m *Image) CanServe(id int32) bool {
	b := m.Unfenced(id)
	return b != nil && !b.ShuttingDown && !b.DiskFailed
}

// Topic returns the named topic, or nil.
func (m *Image) Topic(name string) *Topic { return m.byName[name] }

// TopicByID returns the topic with that id, or nil.
func (m *Image) TopicByID(id TopicID) *Topic { return m.byID[id] }

// Topics returns all topics, sorted by name. The caller must not modify the list.
func (m *Image) Topics() []*Topic {
	if m.sorted == nil && len(m.byName) > 0 {
		m.sorted = make([]*Topic, 0, len(m.byName))
		for _, t := range m.byName {
			m.sorted = append(m.sorted, t)
		}
		slices.SortFunc(m.sorted, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	}
	return m.sorted
}

// Partition returns one partition, or nil. The topic may be nil.
func (t *Topic) Partition(index int32) *Partition {
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil
	}
	return t.Partitions[index]
}
