package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
)

func init() { serve(kmsg.IncrementalAlterConfigs, 0, 1, (*process).incrementalAlterConfigs) }

func (p *process) incrementalAlterConfigs(r *Request, req *kmsg.IncrementalAlterConfigsRequest) {
	alterations := make([]alteration, len(req.Resources))
	for i, resource := range req.Resources {
		alterations[i] = alteration{kind: resource.ResourceType, name: resource.ResourceName}
		for _, setting := range resource.Configs {
			alterations[i].add(setting.Name, config.Op(setting.Op), setting.Value)
		}
	}
	alterSettings(r, alterations, req.ValidateOnly, func(resp *kmsg.IncrementalAlterConfigsResponse, a *alteration, err *code.Error) {
		result := kmsg.IncrementalAlterConfigsResponseResource{ResourceType: a.kind, ResourceName: a.name}
		result.ErrorCode, result.ErrorMessage = err.Wire()
		resp.Resources = append(resp.Resources, result)
	})
}
