package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
)

var alterConfigsAPI = &frontend.API{
	Key:        kmsg.AlterConfigs,
	Versions:   frontend.Versions(0, 2),
	Shape:      protocol.Resources,
	Permission: frontend.Needs(onSettings(frontend.OpAlterConfigs)).AtController().Amended(dropMessageAboutCluster),
	Handler:    frontend.Handle(alterConfigs),
	OlderForm:  withMessageAboutCluster,
}

// alterConfigs replaces all of a resource's settings, so it deletes those that the request leaves out.
func alterConfigs(p *node.Process, r *frontend.Request, req *kmsg.AlterConfigsRequest) {
	alterations := make([]alteration, len(req.Resources))
	for i, resource := range req.Resources {
		alterations[i] = alteration{kind: resource.ResourceType, name: resource.ResourceName, replace: true}
		for _, setting := range resource.Configs {
			alterations[i].add(setting.Name, config.Set, setting.Value)
		}
	}
	alterSettings(r, alterations, req.ValidateOnly,
		func(resp *kmsg.AlterConfigsResponse, a *alteration, err *code.Error) {
			result := kmsg.AlterConfigsResponseResource{ResourceType: a.kind, ResourceName: a.name}
			result.ErrorCode, result.ErrorMessage = err.Wire()
			resp.Resources = append(resp.Resources, result)
		})
}

func dropMessageAboutCluster(e protocol.Entry, _ kmsg.Request) {
	if e.Code() == code.ClusterAuthorizationFailed {
		e.Clear("ErrorMessage")
	}
}

func withMessageAboutCluster(kafka *release.Release, _ kmsg.Request, resp kmsg.Response) {
	if !kafka.OldAdminMessages {
		return
	}
	for _, result := range protocol.Resources.Root(resp).Children() {
		if result.Code() == code.ClusterAuthorizationFailed {
			result.Fail(code.Errorf(code.ClusterAuthorizationFailed,
				"the client may not change the settings of brokers"))
		}
	}
}
