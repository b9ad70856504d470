package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
)

func init() { serve(kmsg.AlterConfigs, 0, 2, (*process).alterConfigs) }

// alterConfigs replaces all of a resource's settings, so it deletes those that the request leaves out.
func (p *process) alterConfigs(r *Request, req *kmsg.AlterConfigsRequest) {
	alterations := make([]alteration, len(req.Resources))
	for i, resource := range req.Resources {
		alterations[i] = alteration{kind: resource.ResourceType, name: resource.ResourceName, replace: true}
		for _, setting := range resource.Configs {
			alterations[i].add(setting.Name, config.Set, setting.Value)
		}
	}
	alterSettings(r, alterations, req.ValidateOnly, func(resp *kmsg.AlterConfigsResponse, a *alteration, err *code.Error) {
		result := kmsg.AlterConfigsResponseResource{ResourceType: a.kind, ResourceName: a.name}
		result.ErrorCode, result.ErrorMessage = err.Wire()
		resp.Resources = append(resp.Resources, result)
	})
}
