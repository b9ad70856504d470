package metadata

import (
	"maps"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/release"
)

// Admin is what administrators keep in the metadata, beyond topics and brokers. Its maps are nil
// until used.
type Admin struct {
	// Formatted names the release with whose levels of the features the cluster started.
	Formatted   string
	Features    map[string]int16 // the levels that were set since the cluster started
	Resources   map[Resource]config.Values
	Quotas      map[QuotaEntity]Quota
	Directories map[ReplicaID]string // for replicas that were moved to a log directory
}

// Resource is something with settings that is neither a topic nor a broker.
type Resource struct {
	Kind int8 // numbered as in DescribeConfigs
	Name string
}

// QuotaEntity is whom a quota is for: its parts are in the order of QuotaEntityTypes.
type QuotaEntity [len(QuotaEntityTypes)]QuotaName

// QuotaEntityTypes are the protocol's names for the parts of a QuotaEntity.
var QuotaEntityTypes = [...]string{"user", "client-id", "ip"}

// QuotaName is one part of a QuotaEntity. If it is given without a name, it stands for the default.
type QuotaName struct {
	Given bool
	Name  string
}

// Quota holds limits by name. It is replaced, never modified.
type Quota map[string]float64

// ReplicaID identifies one broker's copy of a partition.
type ReplicaID struct {
	Topic         TopicID
	Index, Broker int32
}

func (m *Image) cloneAdmin() Admin {
	return Admin{
		m.Formatted, maps.Clone(m.Features), maps.Clone(m.Resources), maps.Clone(m.Quotas), maps.Clone(m.Directories),
	}
}

// FeatureLevel returns the level of a feature that is in force.
func (m *Image) FeatureLevel(name string) int16 {
	if level, changed := m.Features[name]; changed {
		return level
	}
	return release.Named(m.Formatted).Feature(name).Level
}

// BrokerConfig returns the dynamic settings of one broker, or with NoBroker those of the cluster.
func (m *Image) BrokerConfig(id int32) config.Values {
	if id == NoBroker {
		return m.ClusterConfig
	}
	return m.BrokerConfigs[id]
}

// SetFeatures changes the levels of some features.
type SetFeatures map[string]int16

// Apply implements Change.
func (c SetFeatures) Apply(m *Image) {
	for name, level := range c {
		put(&m.Features, name, level, true)
	}
}

// SetResourceConfig replaces the settings of a resource, which exists as long as it has any.
type SetResourceConfig struct {
	Resource Resource
	Values   config.Values
}

// Apply implements Change.
func (c SetResourceConfig) Apply(m *Image) {
	put(&m.Resources, c.Resource, c.Values, len(c.Values) > 0)
}

// SetQuota replaces the quota of an entity.
type SetQuota struct {
	Entity QuotaEntity
	Quota  Quota
}

// Apply implements Change.
func (c SetQuota) Apply(m *Image) { put(&m.Quotas, c.Entity, c.Quota, len(c.Quota) > 0) }

// SetDirectory puts a replica in one of its broker's log directories.
type SetDirectory struct {
	Replica ReplicaID
	Path    string
}

// Apply implements Change.
func (c SetDirectory) Apply(m *Image) { put(&m.Directories, c.Replica, c.Path, true) }
