package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var incrementalAlterConfigsAPI = &frontend.API{
	Key:        kmsg.IncrementalAlterConfigs,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.Resources,
	Permission: frontend.Needs(onSettings(frontend.OpAlterConfigs)).AtController().Amended(dropMessageAboutCluster),
	Handler:    frontend.Handle(incrementalAlterConfigs),
	OlderForm:  withMessageAboutCluster,
}

func incrementalAlterConfigs(p *node.Process, r *frontend.Request, req *kmsg.IncrementalAlterConfigsRequest) {
	alterations := make([]alteration, len(req.Resources))
	for i, resource := range req.Resources {
		alterations[i] = alteration{kind: resource.ResourceType, name: resource.ResourceName}
		for _, setting := range resource.Configs {
			alterations[i].add(setting.Name, config.Op(setting.Op), setting.Value)
		}
	}
	alterSettings(r, alterations, req.ValidateOnly,
		func(resp *kmsg.IncrementalAlterConfigsResponse, a *alteration, err *code.Error) {
			result := kmsg.IncrementalAlterConfigsResponseResource{ResourceType: a.kind, ResourceName: a.name}
			result.ErrorCode, result.ErrorMessage = err.Wire()
			resp.Resources = append(resp.Resources, result)
		})
}
