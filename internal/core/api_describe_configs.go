package core

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.DescribeConfigs, 1, 4, (*process).describeConfigs) }

type describedSetting = kmsg.DescribeConfigsResponseResourceConfig

func (p *process) describeConfigs(r *Request, req *kmsg.DescribeConfigsRequest) {
	resp := kmsg.NewPtrDescribeConfigsResponse()
	for _, resource := range req.Resources {
		result := kmsg.DescribeConfigsResponseResource{ResourceType: resource.ResourceType, ResourceName: resource.ResourceName}
		settings, err := p.describeResource(resource.ResourceType, resource.ResourceName)
		result.ErrorCode, result.ErrorMessage = err.Wire()
		result.ErrorMessage = cmp.Or(result.ErrorMessage, new(""))
		for _, d := range settings {
			if !req.IncludeSynonyms {
				d.ConfigSynonyms = nil
			}
			if len(resource.ConfigNames) == 0 || slices.Contains(resource.ConfigNames, d.Name) {
				result.Configs = append(result.Configs, d)
			}
		}
		resp.Resources = append(resp.Resources, result)
	}
	r.answer(resp)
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
		return describeTopicSettings(p.levels(topic)), nil
	case kind != kmsg.ConfigResourceTypeBroker:
		return nil, code.Errorf(code.InvalidRequest, "ksim has no settings for resources of type %v", kind)
	case name == "":
		return describeClusterSettings(p.image.ClusterConfig), nil
	}
	if id, err := strconv.ParseInt(name, 10, 32); err != nil || int32(id) != p.id {
		return nil, code.Errorf(code.InvalidRequest, "broker %d describes only itself or, with an empty name, the cluster; not %q", p.id, name)
	}
	levels := p.levels(nil)
	levels.Static = merged(levels.Static, config.Values{"node.id": name, "broker.id": name, "process.roles": "broker"})
	return describeBrokerSettings(levels), nil
}

func describeTopicSettings(levels config.Levels) (described []describedSetting) {
	for i := range config.Topics.All() {
		s := &config.Topics.All()[i]
		var entries []config.Entry
		levels.TopicEntries(s, func(e config.Entry) bool {
			// Kafka lists no synonym for the durations that brokers can give in several units.
			if e.Source != config.FromDefault || !s.HasSeveralNames() {
				entries = append(entries, e)
			}
			return true
		})
		if !s.Hidden || len(entries) > 0 {
			described = append(described, describeSetting(s, levels.TopicValue(s.Name), entries))
		}
	}
	return described
}

// describeClusterSettings lists what was set for all brokers, without the levels below it.
func describeClusterSettings(values config.Values) (described []describedSetting) {
	for _, name := range values.Names() {
		described = append(described, describeSetting(config.Brokers.Find(name), config.Value(values[name]), []config.Entry{{Name: name, Value: values[name], Source: config.FromCluster}}))
	}
	return described
}

func describeBrokerSettings(levels config.Levels) (described []describedSetting) {
	for i := range config.Brokers.All() {
		s := &config.Brokers.All()[i]
		var entries []config.Entry
		levels.BrokerEntries(s, func(e config.Entry) bool {
			entries = append(entries, e)
			return true
		})
		d := describeSetting(s, levels.BrokerValue(s.Name), entries)
		d.ReadOnly = !s.Dynamic
		if !s.Hidden || config.Source(d.Source) != config.FromDefault {
			described = append(described, d)
		}
	}
	return described
}

func describeSetting(s *config.Setting, value config.Value, entries []config.Entry) describedSetting {
	d := describedSetting{Name: s.Name, Source: kmsg.ConfigSourceDefaultConfig, ConfigType: kmsg.ConfigType(s.Type), IsSensitive: s.Type == config.Password}
	if len(entries) > 0 {
		d.Source = kmsg.ConfigSource(entries[0].Source)
	}
	if !d.IsSensitive && (len(entries) > 0 || !s.NoDefault) {
		d.Value = new(string(value))
		if normal, err := s.Normalize(*d.Value); err == nil {
			d.Value = &normal
		}
	}
	for _, e := range entries {
		synonym := kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: e.Name, Source: kmsg.ConfigSource(e.Source)}
		if e.Source == config.FromTopic {
			synonym.Value = d.Value
		} else if !d.IsSensitive {
			synonym.Value = &e.Value
		}
		d.ConfigSynonyms = append(d.ConfigSynonyms, synonym)
	}
	return d
}
