// Package release is the table of Kafka releases that ksim can stand in for.
package release

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

// Range is the versions of an API, both ends included.
type Range struct{ Min, Max int16 }

// Release says how a Kafka release differs from the newest, for which all but its features is zero.
type Release struct {
	Name string
	// APIs holds the versions that brokers accept, by API key.
	APIs     map[int16]Range
	Features []Feature
	// Defaults holds the broker settings whose default differs.
	Defaults map[string]string
	// Topics holds the settings that topics have.
	Topics *config.Catalog
	// GroupSettings names those that groups have, if they lack any.
	GroupSettings []string
	Behaviour
}

// LacksGroupSetting reports a setting of groups that came later.
func (r *Release) LacksGroupSetting(name string) bool {
	return r.GroupSettings != nil && !slices.Contains(r.GroupSettings, name)
}

// CheckGroupSettings names the first of them that groups do not have yet.
func (r *Release) CheckGroupSettings(names []string) error {
	if i := slices.IndexFunc(names, r.LacksGroupSetting); i >= 0 {
		return fmt.Errorf("there is no group setting %.255q in Kafka %s", names[i], r.Name)
	}
	return nil
}

// Names lists the releases, newest first.
func Names() []string {
	names := make([]string, len(releases))
	for i, r := range releases {
		names[i] = r.Name
	}
	return names
}

// Find returns the release of a version such as "3.9" or "3.9.1". The empty version is the newest.
func Find(version string) (*Release, error) {
	for _, r := range releases {
		if version == "" || strings.HasPrefix(strings.TrimPrefix(version, "v")+".", r.Name+".") {
			return r, nil
		}
	}
	return nil, fmt.Errorf("ksim cannot stand in for Kafka %q; it offers %s", version, strings.Join(Names(), ", "))
}

// Named is Find for a name that a release has given, or the empty one.
func Named(name string) *Release {
	return releases[max(0, slices.IndexFunc(releases, func(r *Release) bool { return r.Name == name }))]
}

// Newest returns the release that ksim follows by default.
func Newest() *Release { return releases[0] }

// Before reports whether a release is older than another.
func (r *Release) Before(other *Release) bool {
	return slices.Index(releases, r) > slices.Index(releases, other)
}

// CheckStartSetting checks a broker's setting, or the option that names its release.
func CheckStartSetting(name, value string) error {
	if name == config.ReleaseOption {
		_, err := Find(value)
		return err
	}
	return config.Brokers.Check(config.Values{name: value})
}

// DroppedMarker is the name of the regression in the releases whose markers await no leader.
const DroppedMarker = "KAFKA-20734"

// KeepsMarkers returns the newest release whose markers await a leader.
func KeepsMarkers() *Release {
	return releases[slices.IndexFunc(releases, func(r *Release) bool { return r.MarkersAwaitLeader })]
}
