package release

import (
	"fmt"
	"slices"
)

// The features that ksim looks at.
const (
	MetadataVersion    = "metadata.version"
	KRaftFeature       = "kraft.version"
	ELRFeature         = "eligible.leader.replicas.version"
	GroupFeature       = "group.version"
	ShareFeature       = "share.version"
	StreamsFeature     = "streams.version"
	TransactionFeature = "transaction.version"
)

// Feature is a capability of a whole cluster: the levels that a release supports, and the level of a new cluster.
type Feature struct {
	Name            string
	Min, Max, Level int16
}

// Supports reports whether a level is within the feature's range.
func (f Feature) Supports(level int16) bool { return f.Min <= level && level <= f.Max }

// Feature returns one of the release's features. One that it lacks has only the level 0.
func (r *Release) Feature(name string) Feature {
	for _, f := range r.Features {
		if f.Name == name {
			return f
		}
	}
	return Feature{Name: name}
}

// ELRNeeds is the lowest metadata.version with which eligible leader replicas can be turned on.
const ELRNeeds = 23

// newRecords are the levels of metadata.version that changed the records of the controller's log.
var newRecords = []int16{3, 5, 6, 7, 8, 11, 13, 14, 15, 17, 23, 30, 32, 33}

// LowestMetadataVersion returns how far metadata.version can be lowered from a level, which is only as far as no
// record changes.
func LowestMetadataVersion(level int16) int16 {
	for level > 1 && !slices.Contains(newRecords, level) {
		level--
	}
	return level
}

// Levels tells the level of each feature in a cluster.
type Levels interface{ FeatureLevel(name string) int16 }

// CheckLevels says why a broker of the release cannot join a cluster.
func (r *Release) CheckLevels(cluster Levels) error {
	check := func(name string) error {
		if level := cluster.FeatureLevel(name); !r.Feature(name).Supports(level) {
			return fmt.Errorf("the cluster has %s=%d, and %s", name, level, r.Support(name))
		}
		return nil
	}
	err := check(MetadataVersion) // it is told first, as the one that may be beyond mending
	for _, f := range Newest().Features {
		if err == nil {
			err = check(f.Name)
		}
	}
	return err
}

// Support says which levels of a feature the release has.
func (r *Release) Support(name string) string {
	if f := r.Feature(name); f.Max > 0 {
		return fmt.Sprintf("Kafka %s has only the levels %d to %d", r.Name, f.Min, f.Max)
	}
	return fmt.Sprintf("Kafka %s lacks that feature", r.Name)
}
