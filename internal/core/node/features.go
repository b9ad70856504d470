package node

import (
	"slices"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// The features that brokers look at.
const (
	GroupFeature       = "group.version"
	ShareFeature       = "share.version"
	StreamsFeature     = "streams.version"
	TransactionFeature = "transaction.version"
)

// Feature is a cluster-wide capability that clients may switch on.
type Feature struct {
	Name     string
	Min, Max int16
	level    int16 // in a new cluster
	OneWay   bool  // the level cannot be lowered
}

// LevelIn returns the level that is in force.
func (f Feature) LevelIn(image *metadata.Image) int16 {
	if level, changed := image.Features[f.Name]; changed {
		return level
	}
	return f.level
}

var newestFeatures = []Feature{
	{Name: metadata.ELRFeature, Min: 0, Max: 1, level: 1},
	{Name: ShareFeature, Min: 0, Max: 2, level: 2},
	{Name: "kraft.version", Min: 0, Max: 1, level: 0, OneWay: true},
	{Name: GroupFeature, Min: 0, Max: 1, level: 1},
	{Name: "metadata.version", Min: 7, Max: 33, level: 33, OneWay: true},
	{Name: StreamsFeature, Min: 0, Max: 1, level: 1},
	{Name: TransactionFeature, Min: 0, Max: 2, level: 2},
}

// Features returns those that a release has.
func Features(kafka *release.Release) []Feature {
	if kafka.Features == nil {
		return newestFeatures
	}
	var known []Feature
	for _, f := range newestFeatures {
		if levels, ok := kafka.Features[f.Name]; ok {
			f.Min, f.Max, f.level = levels.Min, levels.Max, levels.Level
			known = append(known, f)
		}
	}
	return known
}

// StartsWith reports whether a new cluster of a release has a feature on.
func StartsWith(kafka *release.Release, name string) bool {
	return slices.ContainsFunc(Features(kafka), func(f Feature) bool { return f.Name == name && f.level > 0 })
}

// FeatureLevel is the level in force as this broker knows it, or 0 if the release lacks the feature.
func (p *Process) FeatureLevel(name string) int16 {
	for _, f := range Features(p.Kafka) {
		if f.Name == name {
			return f.LevelIn(p.Image)
		}
	}
	return 0
}
