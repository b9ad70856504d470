package adminapi

import (
	"cmp"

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
func updateFeatures(_ *node.Process, r *frontend.Request, req *kmsg.UpdateFeaturesRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp := kmsg.NewPtrUpdateFeaturesResponse()
		alone := c.Release().FeaturesFailAlone
		if alone {
			resp.ErrorMessage = new("")
		}
		levels := map[string]int16{}
		for _, update := range req.FeatureUpdates {
			levels[update.Feature] = update.MaxVersionLevel
		}
		accepted := map[string]int16{}
		for _, update := range req.FeatureUpdates {
			if req.Version == 0 {
				if update.UpgradeType = upgradeOnly; update.AllowDowngrade {
					update.UpgradeType++
				}
			}
			result := kmsg.UpdateFeaturesResponseResult{
				Feature: update.Feature, ErrorMessage: new(code.Name(code.None)),
			}
			switch err := cmp.Or(c.CheckFeature(update.Feature, levels), checkDirection(c.Image(), update)); {
			case err == nil:
				accepted[update.Feature] = levels[update.Feature]
			case alone:
				result.ErrorCode, result.ErrorMessage = err.Wire()
			default:
				return &kmsg.UpdateFeaturesResponse{ErrorCode: err.Code, ErrorMessage: &err.Message}
			}
			resp.Results = append(resp.Results, result)
		}
		if !req.ValidateOnly {
			c.SetFeatures(accepted)
		}
		return resp
	})
}

func checkDirection(image *metadata.Image, update kmsg.UpdateFeaturesRequestFeatureUpdate) *code.Error {
	switch name, now := update.Feature, image.FeatureLevel(update.Feature); {
	case update.UpgradeType < upgradeOnly || update.UpgradeType > unsafeDowngrade:
		return code.Errorf(code.InvalidUpdateVersion, "there is no upgrade type %d", update.UpgradeType)
	case update.MaxVersionLevel < now && update.UpgradeType == upgradeOnly:
		return code.Errorf(code.InvalidUpdateVersion, "%s is at level %d; to lower it, ask for a downgrade", name, now)
	case update.MaxVersionLevel > now && update.UpgradeType != upgradeOnly:
		return code.Errorf(code.InvalidUpdateVersion, "%s is at level %d; to raise it, ask for an upgrade", name, now)
	}
	return nil
}
