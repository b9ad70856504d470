package controller

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/suggest"
)

// Release returns the one that the controller acts as: the newest among the registered brokers, as if it were upgraded
// before the first of them and rolled back after the last.
func (c *Controller) Release() *release.Release {
	newest := release.Named(c.Image().Formatted)
	for i, b := range c.Image().Brokers {
		if r := release.Named(b.Release); i == 0 || newest.Before(r) {
			newest = r
		}
	}
	return newest
}

// HasELR reports whether the cluster has eligible leader replicas.
func (c *Controller) HasELR() bool { return c.Image().FeatureLevel(release.ELRFeature) > 0 }

// CheckFeature says why a feature cannot get its level among some that are to be set together.
func (c *Controller) CheckFeature(name string, levels map[string]int16) *code.Error {
	refuse := func(format string, args ...any) *code.Error {
		return code.Errorf(code.InvalidUpdateVersion, format, args...)
	}
	if release.Newest().Feature(name).Max == 0 {
		var names []string
		for _, f := range release.Newest().Features {
			names = append(names, f.Name)
		}
		return refuse("there is no feature %.100q%s", name, suggest.Hint(name, names))
	}
	level, now := levels[name], c.Image().FeatureLevel(name)
	if kafka := c.Release(); !kafka.Feature(name).Supports(level) {
		return refuse("%s cannot be %d: %s", name, level, kafka.Support(name))
	}
	for _, b := range c.Image().Brokers { // those that are down count too
		if kafka := release.Named(b.Release); !kafka.Feature(name).Supports(level) {
			return refuse("%s cannot be %d before broker %d is upgraded: %s", name, level, b.ID, kafka.Support(name))
		}
	}
	metadataVersion, changes := levels[release.MetadataVersion]
	if !changes {
		metadataVersion = c.Image().FeatureLevel(release.MetadataVersion)
	}
	switch {
	case name == release.KRaftFeature && level < now:
		return refuse("%s is at level %d, and cannot be lowered", name, now)
	case name == release.MetadataVersion && level < release.LowestMetadataVersion(now):
		return refuse("%s cannot be lowered below %d, which changed the records of the controller's log",
			name, release.LowestMetadataVersion(now))
	case name == release.ELRFeature && level > 0 && metadataVersion < release.ELRNeeds:
		return refuse("%s needs %s=%d or more, not %d", name, release.MetadataVersion, release.ELRNeeds, metadataVersion)
	}
	return nil
}

// SetFeatures changes features to checked levels.
func (c *Controller) SetFeatures(levels map[string]int16) {
	c.record(metadata.SetFeatures(levels))
	if levels[release.ELRFeature] > 0 {
		c.pinMinISR()
	}
	c.commit()
}
