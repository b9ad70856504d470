package adminapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var describeConfigsAPI = &frontend.API{
	Key:        kmsg.DescribeConfigs,
	Versions:   frontend.Versions(1, 4),
	Shape:      protocol.Resources,
	Permission: frontend.Needs(onSettings(frontend.OpDescribeConfigs)),
	Handler:    frontend.Handle(describeConfigs),
}

type describedSetting = kmsg.DescribeConfigsResponseResourceConfig

func describeConfigs(p *node.Process, r *frontend.Request, req *kmsg.DescribeConfigsRequest) {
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
			r.RefuseWhole(checkResource(p, k.kind, k.name))
			return
		}
		d, known := described[k]
		if !known {
			d.settings, d.err = describeResource(p, k.kind, k.name)
			described[k] = d
		}
		if !r.Affords(len(d.settings), 0) {
			return
		}
	}
	resp := kmsg.NewPtrDescribeConfigsResponse()
	for _, resource := range req.Resources {
		d := described[key{resource.ResourceType, resource.ResourceName}]
		result := kmsg.DescribeConfigsResponseResource{
			ResourceType: resource.ResourceType, ResourceName: resource.ResourceName,
		}
		result.ErrorCode, result.ErrorMessage = d.err.Wire()
		result.ErrorMessage = cmp.Or(result.ErrorMessage, new(""))
		result.Configs = askedSettings(req, resource.ConfigNames, slices.Clone(d.settings))
		resp.Resources = append(resp.Resources, result)
	}
	r.Answer(resp)
}

func askedSettings(req *kmsg.DescribeConfigsRequest, names []string, settings []describedSetting) []describedSetting {
	settings = slices.DeleteFunc(settings, func(d describedSetting) bool {
		return len(names) > 0 && !slices.Contains(names, d.Name)
	})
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

func describeResource(p *node.Process, kind kmsg.ConfigResourceType, name string) ([]describedSetting, *code.Error) {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		if err := metadata.CheckTopicName(name); err != nil {
			return nil, err
		}
		topic := p.Image.Topic(name)
		if topic == nil {
			return nil, &code.Error{Code: code.UnknownTopicOrPartition}
		}
		return describeTopicSettings(p.Kafka, p.Levels(topic)), nil
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return describeClusterSettings(p.Image.ClusterConfig), nil
	}
	if err := checkResource(p, kind, name); err != nil {
		return nil, err
	}
	switch kind {
	case kmsg.ConfigResourceTypeGroupConfig:
		settings := describeSettings(config.Groups, p.ResourceLevels(kind, name), config.FromGroup)
		settings = slices.DeleteFunc(settings, func(s describedSetting) bool {
			return p.Kafka.LacksGroupSetting(s.Name)
		})
		if p.Kafka.GroupSettingsStandAlone {
			settings = standingAlone(settings)
		}
		return settings, nil
	case kmsg.ConfigResourceTypeClientMetrics:
		return describeSettings(config.ClientMetrics, p.ResourceLevels(kind, name), config.FromClientMetrics), nil
	case kmsg.ConfigResourceTypeBrokerLogger:
		return describeLoggers(p.Image.Resources[loggerResource(p)]), nil
	}
	levels := p.Levels(nil)
	levels.Static = config.Values{}
	maps.Copy(levels.Static, p.Static)
	maps.Copy(levels.Static, config.Values{"node.id": name, "broker.id": name, "process.roles": "broker"})
	return withReleaseDefaults(p.Kafka, describeBrokerSettings(levels)), nil
}

// checkResource refuses a resource that this broker cannot answer for.
func checkResource(p *node.Process, kind kmsg.ConfigResourceType, name string) *code.Error {
	switch {
	case !slices.Contains(resourceKinds, kind),
		kind == kmsg.ConfigResourceTypeGroupConfig && p.Kafka.OldGroupCoordinator:
		return code.Errorf(code.InvalidRequest, "there are no resources of type %d", kind)
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return nil
	case name == "":
		return code.Errorf(code.InvalidRequest, "a resource of type %v needs a name", kind)
	case kind == kmsg.ConfigResourceTypeTopic:
		return metadata.CheckTopicName(name)
	case (kind == kmsg.ConfigResourceTypeBroker || kind == kmsg.ConfigResourceTypeBrokerLogger) && !isSelf(p, name):
		return code.Errorf(code.InvalidRequest, "broker %d answers only for itself, not for %q", p.ID, name)
	}
	return nil
}

// isSelf reports whether the name of a resource is this broker's id.
func isSelf(p *node.Process, name string) bool {
	id, err := strconv.ParseInt(name, 10, 32)
	return err == nil && int32(id) == p.ID
}

// loggerResource names where this process's log levels are kept. They do not outlast a restart.
func loggerResource(p *node.Process) metadata.Resource {
	return metadata.Resource{
		Kind: int8(kmsg.ConfigResourceTypeBrokerLogger), Name: fmt.Sprintf("%d.%d", p.ID, p.Incarnations),
	}
}

// onSettings needs an operation on each resource, or on the cluster for those that ACLs do not name.
func onSettings(op kmsg.ACLOperation) frontend.Need {
	return frontend.Rule(func(g *frontend.Guard, e protocol.Entry, _ protocol.Subject) *code.Error {
		kind := e.Field("ResourceType")
		if !kind.IsValid() {
			return nil
		}
		switch kmsg.ConfigResourceType(kind.Int()) {
		case kmsg.ConfigResourceTypeTopic:
			return g.Require(op, acl.Topic(e.Text("ResourceName")))
		case kmsg.ConfigResourceTypeGroupConfig:
			return g.Require(op, acl.Group(e.Text("ResourceName")))
		}
		return g.Require(op, acl.Cluster)
	}, frontend.Topic)
}
