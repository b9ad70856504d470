package subject

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
)

// Controller is the subject "controller".
var Controller = &Subject{
	Name: "controller", Example: "expect controller state=running group.version=1",
	Summary: "The controller's process, and the level of each feature.", Fields: controllerFields(),
}

func controllerFields() []Field {
	fields := []Field{{Name: "state", Kind: Text, Choices: []string{"running", "paused", "down"}}}
	for _, f := range release.Newest().Features {
		fields = append(fields, Field{Name: f.Name})
	}
	return fields
}

// ObserveController has the level 0 for a feature that is off.
func ObserveController(c *core.Cluster) Observation {
	seen := Observation{"state": c.ControllerState()}
	for _, f := range release.Newest().Features {
		seen[f.Name] = int(c.Metadata().FeatureLevel(f.Name))
	}
	return seen
}
