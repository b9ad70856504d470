package core

import (
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

const (
	groupFeature       = "group.version"
	transactionFeature = "transaction.version"
)

// feature is a cluster-wide capability that clients may switch on.
type feature struct {
	name     string
	min, max int16
	level    int16 // in a new cluster
	oneWay   bool  // the level cannot be lowered
}

// levelIn returns the level that is in force.
func (f feature) levelIn(image *metadata.Image) int16 {
	if level, changed := image.Features[f.name]; changed {
		return level
	}
	return f.level
}

var features = []feature{
	{name: metadata.ELRFeature, min: 0, max: 1, level: 1},
	{name: "kraft.version", min: 0, max: 1, level: 0, oneWay: true},
	{name: groupFeature, min: 0, max: 1, level: 1},
	{name: "metadata.version", min: 7, max: 33, level: 33, oneWay: true},
	{name: transactionFeature, min: 0, max: 2, level: 2},
}

// features returns the features of the release that the cluster stands in for.
func (c *Cluster) features() []feature {
	if c.release.Features == nil {
		return features
	}
	var known []feature
	for _, f := range features {
		if levels, ok := c.release.Features[f.name]; ok {
			f.min, f.max, f.level = levels.Min, levels.Max, levels.Level
			known = append(known, f)
		}
	}
	return known
}

func (c *Cluster) startsWith(name string) bool {
	return slices.ContainsFunc(c.features(), func(f feature) bool { return f.name == name && f.level > 0 })
}

// featureLevel is the level in force as this broker knows it, or 0 if the release lacks the feature.
func (p *process) featureLevel(name string) int16 {
	for _, f := range p.cluster.features() {
		if f.name == name {
			return f.levelIn(p.image)
		}
	}
	return 0
}
