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

// Feature is the levels of a feature that brokers support, and the level of a new cluster.
type Feature struct{ Min, Max, Level int16 }

// Release says how a Kafka release differs from the newest, for which all is zero.
type Release struct {
	Name string
	// APIs holds the versions that brokers accept, by API key.
	APIs     map[int16]Range
	Features map[string]Feature
	// Defaults holds the broker settings whose default differs.
	Defaults map[string]string
	// Topics says how the topic settings differ.
	Topics config.Changes
	Behaviour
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

// DroppedMarker is the name of the regression in the releases whose markers await no leader.
const DroppedMarker = "KAFKA-20734"

// KeepsMarkers returns the newest release whose markers await a leader.
func KeepsMarkers() *Release {
	return releases[slices.IndexFunc(releases, func(r *Release) bool { return r.MarkersAwaitLeader })]
}
