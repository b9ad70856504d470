package core

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.DescribeConfigs, 1, 4, (*process).describeConfigs) }

type describedSetting = kmsg.DescribeConfigsResponseResourceConfig

func (p *process) describeConfigs(r *Request, req *kmsg.DescribeConfigsRequest) {
	type key struct {
		kind kmsg.ConfigResourceType
		name string
	}
	type description struct {
		settings []describedSetting
		err      *code.Error
	}
	// Each resource is described once, so that a request that repeats one is refused before it is copied.
	described := map[key]description{}
	for _, resource := range req.Resources {
		k := key{resource.ResourceType, resource.ResourceName}
		if !slices.Contains(resourceKinds, k.kind) {
			r.refuseWhole(p.checkResource(k.kind, k.name))
			return
		}
		d, known := described[k]
		if !known {
			d.settings, d.err = p.describeResource(k.kind, k.name)
			described[k] = d
		}
		if !r.affords(len(d.settings), 0) {
			return
		}
	}
	resp := kmsg.NewPtrDescribeConfigsResponse()
	for _, resource := range req.Resources {
		d := described[key{resource.ResourceType, resource.ResourceName}]
		result := kmsg.DescribeConfigsResponseResource{ResourceType: resource.ResourceType, ResourceName: resource.ResourceName}
		result.ErrorCode, result.ErrorMessage = d.err.Wire()
		result.ErrorMessage = cmp.Or(result.ErrorMessage, new(""))
		result.Configs = askedSettings(req, resource.ConfigNames, slices.Clone(d.settings))
		resp.Resources = append(resp.Resources, result)
	}
	r.answer(resp)
}

func askedSettings(req *kmsg.DescribeConfigsRequest, names []string, settings []describedSetting) []describedSetting {
	settings = slices.DeleteFunc(settings, func(d describedSetting) bool { return len(names) > 0 && !slices.Contains(names, d.Name) })
	for i := range settings {
		d := &settings[i]
		if !req.IncludeSynonyms {
			d.ConfigSynonyms = nil
		}
		if req.IncludeDocumentation && d.Documentation == nil {
			if line := config.Documentation(d.Name); line != "" {
				d.Documentation = &line
			}
		}
	}
	return settings
}

func (p *process) describeResource(kind kmsg.ConfigResourceType, name string) ([]describedSetting, *code.Error) {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		if err := metadata.CheckTopicName(name); err != nil {
			return nil, err
		}
		topic := p.image.Topic(name)
		if topic == nil {
			return nil, &code.Error{Code: code.UnknownTopicOrPartition}
		}
		return p.cluster.describeTopicSettings(p.levels(topic)), nil
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return describeClusterSettings(p.image.ClusterConfig), nil
	}
	if err := p.checkResource(kind, name); err != nil {
		return nil, err
	}
	switch kind {
	case kmsg.ConfigResourceTypeGroupConfig:
		settings := describeSettings(config.Groups, p.resourceLevels(kind, name), config.FromGroup)
		if p.cluster.release.GroupSettingsStandAlone {
			settings = standingAlone(settings)
		}
		return settings, nil
	case kmsg.ConfigResourceTypeClientMetrics:
		return describeSettings(config.ClientMetrics, p.resourceLevels(kind, name), config.FromClientMetrics), nil
	case kmsg.ConfigResourceTypeBrokerLogger:
		return describeLoggers(p.image.Resources[p.loggerResource()]), nil
	}
	levels := p.levels(nil)
	levels.Static = merged(levels.Static, config.Values{"node.id": name, "broker.id": name, "process.roles": "broker"})
	return withReleaseDefaults(p.cluster.release, describeBrokerSettings(levels)), nil
}

// checkResource refuses a resource that this broker cannot answer for.
func (p *process) checkResource(kind kmsg.ConfigResourceType, name string) *code.Error {
	switch {
	case !slices.Contains(resourceKinds, kind), kind == kmsg.ConfigResourceTypeGroupConfig && p.cluster.release.OldGroupCoordinator:
		return code.Errorf(code.InvalidRequest, "there are no resources of type %d", kind)
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return nil
	case name == "":
		return code.Errorf(code.InvalidRequest, "a resource of type %v needs a name", kind)
	case kind == kmsg.ConfigResourceTypeTopic:
		return metadata.CheckTopicName(name)
	case (kind == kmsg.ConfigResourceTypeBroker || kind == kmsg.ConfigResourceTypeBrokerLogger) && !p.isSelf(name):
		return code.Errorf(code.InvalidRequest, "broker %d answers only for itself, not for %q", p.id, name)
	}
	return nil
}
