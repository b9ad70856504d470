package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.UpdateFeatures, 0, 2, (*process).updateFeatures) }

// The upgrade types of a request. The one between them is a safe downgrade.
const (
	upgradeOnly     = 1
	unsafeDowngrade = 3
)

// updateFeatures makes all of the changes or none, from Kafka 4.0 on.
func (p *process) updateFeatures(r *Request, req *kmsg.UpdateFeaturesRequest) {
	relay(r, func(c *controller.Controller) kmsg.Response {
		resp := kmsg.NewPtrUpdateFeaturesResponse()
		alone := p.cluster.release.FeaturesFailAlone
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
			result := kmsg.UpdateFeaturesResponseResult{Feature: update.Feature, ErrorMessage: new(code.Name(code.None))}
			switch err := checkFeatureUpdate(p.cluster.features(), c.Image(), update); {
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

func checkFeatureUpdate(features []feature, image *metadata.Image, update kmsg.UpdateFeaturesRequestFeatureUpdate) *code.Error {
	i := slices.IndexFunc(features, func(f feature) bool { return f.name == update.Feature })
	if i < 0 {
		return code.Errorf(code.InvalidUpdateVersion, "ksim has no feature %q", update.Feature)
	}
	switch f, level := features[i], update.MaxVersionLevel; {
	case update.UpgradeType < upgradeOnly || update.UpgradeType > unsafeDowngrade:
		return code.Errorf(code.InvalidUpdateVersion, "there is no upgrade type %d", update.UpgradeType)
	case level < f.min || level > f.max:
		return code.Errorf(code.InvalidUpdateVersion, "%s has the levels %d to %d, not %d", f.name, f.min, f.max, level)
	case level < f.levelIn(image) && f.oneWay:
		return code.Errorf(code.InvalidUpdateVersion, "%s is at level %d, and cannot be lowered", f.name, f.levelIn(image))
	case level < f.levelIn(image) && update.UpgradeType == upgradeOnly:
		return code.Errorf(code.InvalidUpdateVersion, "%s is at level %d; to lower it, ask for a downgrade", f.name, f.levelIn(image))
	}
	return nil
}
