package adminapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/release"
)

func describeTopicSettings(kafka *release.Release, levels config.Levels) []describedSetting {
	return withReleaseDefaults(kafka, describeSettings(kafka.Topics, levels, config.FromTopic))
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
		} else if config.Topics.Find(s.Name) == nil &&
			own == config.FromTopic { // only an older release has it, and its broker setting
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
		described = append(described, describeBrokerSetting(config.BrokerSetting(name), []config.Entry{{
			Name: name, Value: values[name], Source: config.FromCluster,
		}}))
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
		described = append(described, describedSetting{
			Name: s.Name, Value: &level, Source: kmsg.ConfigSource(config.FromLogger), Documentation: new(""),
		})
	}
	return described
}

func describeSetting(s *config.Setting, value config.Value, entries []config.Entry) describedSetting {
	d := describedSetting{
		Name: s.Name, Source: kmsg.ConfigSourceDefaultConfig, ConfigType: kmsg.ConfigType(s.Type),
		IsSensitive: s.IsSecret(),
	}
	if len(entries) > 0 {
		d.Source = kmsg.ConfigSource(entries[0].Source)
	}
	if !d.IsSensitive && (len(entries) > 0 || !s.NoDefault) {
		d.Value = new(normalized(s, string(value)))
	}
	for _, e := range entries {
		synonym := kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{
			Name: e.Name, Source: kmsg.ConfigSource(e.Source),
		}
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

// withReleaseDefaults shows an older release's defaults as defaults. Brokers hold them as start-up settings.
func withReleaseDefaults(kafka *release.Release, settings []describedSetting) []describedSetting {
	type synonym = kmsg.DescribeConfigsResponseResourceConfigConfigSynonym
	for i := range settings {
		d := &settings[i]
		at := slices.IndexFunc(d.ConfigSynonyms, func(s synonym) bool { return kafka.Defaults[s.Name] != "" })
		if at < 0 {
			continue
		}
		name := d.ConfigSynonyms[at].Name
		value := kafka.Defaults[name]
		d.ConfigSynonyms = append(slices.DeleteFunc(d.ConfigSynonyms, func(s synonym) bool {
			return s.Name == name && (s.Source == kmsg.ConfigSourceDefaultConfig ||
				s.Source == kmsg.ConfigSourceStaticBrokerConfig && *s.Value == value)
		}), synonym{Name: name, Value: &value, Source: kmsg.ConfigSourceDefaultConfig})
		d.Source = d.ConfigSynonyms[0].Source
	}
	return settings
}

// standingAlone leaves each of a group's settings as its own only synonym.
func standingAlone(settings []describedSetting) []describedSetting {
	for i := range settings {
		if d := &settings[i]; len(d.ConfigSynonyms) > 0 {
			d.ConfigSynonyms = d.ConfigSynonyms[:1]
			d.ConfigSynonyms[0].Name = d.Name
		}
	}
	return settings
}
