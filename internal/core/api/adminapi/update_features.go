package adminapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var updateFeaturesAPI = &frontend.API{
	Key:        kmsg.UpdateFeatures,
	Versions:   frontend.Versions(0, 2),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController().Terse(0),
	Handler:    frontend.Handle(updateFeatures),
}

// The upgrade types of a request. The one between them is a safe downgrade.
const (
	upgradeOnly     = 1
	unsafeDowngrade = 3
)

// updateFeatures makes all of the changes or none, from Kafka 4.0 on.
func updateFeatures(p *node.Process, r *frontend.Request, req *kmsg.UpdateFeaturesRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp := kmsg.NewPtrUpdateFeaturesResponse()
		alone := p.Kafka.FeaturesFailAlone
		if alone {
			resp.ErrorMessage = new("")
		}
		levels := map[string]int16{}
		for _, update := range req.FeatureUpdates {
			if req.Version == 0 {
				if update.UpgradeType = upgradeOnly; update.AllowDowngrade {
					update.UpgradeType++
				}
			}
			result := kmsg.UpdateFeaturesResponseResult{
				Feature: update.Feature, ErrorMessage: new(code.Name(code.None)),
			}
			switch err := checkFeatureUpdate(node.Features(p.Kafka), c.Image(), update); {
			case err == nil:
				levels[update.Feature] = update.MaxVersionLevel
			case alone:
				result.ErrorCode, result.ErrorMessage = err.Wire()
			default:
				return &kmsg.UpdateFeaturesResponse{ErrorCode: err.Code, ErrorMessage: &err.Message}
			}
			resp.Results = append(resp.Results, result)
		}
		if !req.ValidateOnly {
			c.SetFeatures(levels)
		}
		return resp
	})
}

func checkFeatureUpdate(
	features []node.Feature, image *metadata.Image, update kmsg.UpdateFeaturesRequestFeatureUpdate,
) *code.Error {
	i := slices.IndexFunc(features, func(f node.Feature) bool { return f.Name == update.Feature })
	if i < 0 {
		return code.Errorf(code.InvalidUpdateVersion, "ksim has no feature %q", update.Feature)
	}
	switch f, level := features[i], update.MaxVersionLevel; {
	case update.UpgradeType < upgradeOnly || update.UpgradeType > unsafeDowngrade:
		return code.Errorf(code.InvalidUpdateVersion, "there is no upgrade type %d", update.UpgradeType)
	case level < f.Min || level > f.Max:
		return code.Errorf(code.InvalidUpdateVersion, "%s has the levels %d to %d, not %d", f.Name, f.Min, f.Max, level)
	case level < f.LevelIn(image) && f.OneWay:
		return code.Errorf(code.InvalidUpdateVersion, "%s is at level %d, and cannot be lowered",
			f.Name, f.LevelIn(image))
	case level < f.LevelIn(image) && update.UpgradeType == upgradeOnly:
		return code.Errorf(code.InvalidUpdateVersion, "%s is at level %d; to lower it, ask for a downgrade",
			f.Name, f.LevelIn(image))
	}
	return nil
}
