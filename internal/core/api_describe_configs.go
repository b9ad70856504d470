package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

func init() { serve(kmsg.DescribeConfigs, 1, 4, (*process).describeConfigs) }

type describedSetting = kmsg.DescribeConfigsResponseResourceConfig

// maxDescribedSettings limits one answer, which is built under the cluster's lock.
const maxDescribedSettings = 1_000_000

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
	described, total := map[key]description{}, 0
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
		if total += len(d.settings); total > maxDescribedSettings {
			r.reject(fmt.Sprintf("its DescribeConfigs names resources that have more than %d settings in all", maxDescribedSettings))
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
		if p.cluster.release.Has(release.GroupSettingsStandAlone) {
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

func (c *Cluster) describeTopicSettings(levels config.Levels) []describedSetting {
	return withReleaseDefaults(c.release, describeSettings(c.controller.TopicCatalog(), levels, config.FromTopic))
}

// checkResource refuses a resource that this broker cannot answer for.
func (p *process) checkResource(kind kmsg.ConfigResourceType, name string) *code.Error {
	switch {
	case !slices.Contains(resourceKinds, kind), kind == kmsg.ConfigResourceTypeGroupConfig && p.cluster.release.Has(release.OldGroupCoordinator):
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

// describeSettings describes a resource whose own values are levels.Topic, and come from the source own.
func describeSettings(catalog *config.Catalog, levels config.Levels, own config.Source) (described []describedSetting) {
	for i := range catalog.All() {
		s := &catalog.All()[i]
		var entries []config.Entry
		levels.TopicEntries(s, func(e config.Entry) bool {
			if e.Source == config.FromTopic {
				e.Source, e.Value = own, normalized(s, e.Value)
			}
			// Kafka lists no synonym for the durations that brokers can give in several units.
			if e.Source != config.FromDefault || !s.HasSeveralNames() {
				entries = append(entries, e)
			}
			return true
		})
		if catalog == config.Groups && s.Inherits == "" {
			entries = append(entries, config.Entry{Name: s.Name, Value: s.Default, Source: config.FromDefault})
		} else if config.Topics.Find(s.Name) == nil && own == config.FromTopic { // only an older release has it, and its broker setting
			entries = append(entries, config.Entry{Name: s.Inherits, Value: s.Default, Source: config.FromDefault})
		}
		if d := describeSetting(s, levels.Value(s), entries); isShown(s, d) {
			described = append(described, d)
		}
	}
	return described
}

func isShown(s *config.Setting, d describedSetting) bool {
	return !s.Hidden || d.Source != kmsg.ConfigSourceDefaultConfig
}

// describeClusterSettings lists what was set for all brokers, without the levels below it.
func describeClusterSettings(values config.Values) (described []describedSetting) {
	for _, name := range values.Names() {
		described = append(described, describeBrokerSetting(config.BrokerSetting(name), []config.Entry{{Name: name, Value: values[name], Source: config.FromCluster}}))
	}
	return described
}

func describeBrokerSettings(levels config.Levels) (described []describedSetting) {
	for _, name := range levels.BrokerNames() {
		s := config.BrokerSetting(name)
		if d := describeBrokerSetting(s, levels.BrokerSynonyms(s)); isShown(s, d) {
			described = append(described, d)
		}
	}
	return described
}

func describeBrokerSetting(s *config.Setting, entries []config.Entry) describedSetting {
	var value config.Value
	if len(entries) > 0 {
		value = config.Value(entries[0].Value)
	}
	d := describeSetting(s, value, entries)
	d.ReadOnly = !s.Dynamic
	return d
}

func describeLoggers(levels config.Values) (described []describedSetting) {
	for _, s := range config.Loggers.All() {
		level := cmp.Or(levels[s.Name], levels[config.RootLogger], s.Default)
		described = append(described, describedSetting{Name: s.Name, Value: &level, Source: kmsg.ConfigSource(config.FromLogger), Documentation: new("")})
	}
	return described
}

func describeSetting(s *config.Setting, value config.Value, entries []config.Entry) describedSetting {
	d := describedSetting{Name: s.Name, Source: kmsg.ConfigSourceDefaultConfig, ConfigType: kmsg.ConfigType(s.Type), IsSensitive: s.IsSecret()}
	if len(entries) > 0 {
		d.Source = kmsg.ConfigSource(entries[0].Source)
	}
	if !d.IsSensitive && (len(entries) > 0 || !s.NoDefault) {
		d.Value = new(normalized(s, string(value)))
	}
	for _, e := range entries {
		synonym := kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: e.Name, Source: kmsg.ConfigSource(e.Source)}
		if !d.IsSensitive {
			synonym.Value = &e.Value
		}
		d.ConfigSynonyms = append(d.ConfigSynonyms, synonym)
	}
	return d
}

func normalized(s *config.Setting, value string) string {
	if normal, err := s.Normalize(value); err == nil {
		return normal
	}
	return value
}
