package config

import (
	"maps"
	"slices"
	"strings"
)

const listenerPrefix = "listener.name."

// perMechanism lists the settings that take a SASL mechanism after the listener's name.
var perMechanism = []string{
	"connections.max.reauth.ms", "sasl.jaas.config", "sasl.login.callback.handler.class", "sasl.login.class",
	"sasl.server.callback.handler.class",
	"sasl.oauthbearer.expected.audience", "sasl.oauthbearer.expected.issuer",
}

// baseName returns the broker setting that a name such as listener.name.x.ssl.protocol or
// listener.name.x.plain.sasl.jaas.config overrides for one listener. Other names are their own base.
func baseName(name string) string {
	rest, prefixed := strings.CutPrefix(name, listenerPrefix)
	_, base, complete := strings.Cut(rest, ".")
	if !prefixed || !complete {
		return name
	}
	if _, last, _ := strings.Cut(base, "."); slices.Contains(perMechanism, last) {
		return last
	}
	return base
}

// BrokerSetting describes any name that a broker may hold a value for: one of the catalog, one for a
// single listener, or one of a plug-in, whose type is unknown.
func BrokerSetting(name string) *Setting {
	if s := findOwn(name); s != nil {
		return s
	}
	s := &Setting{Name: name, NoDefault: true, Hidden: true}
	if base := findOwn(baseName(name)); base != nil {
		s.Type = base.Type
	}
	return s
}

// findOwn returns a setting that the broker itself knows, or nil.
func findOwn(name string) *Setting {
	if s := Brokers.Find(name); s != nil && !s.Plugin {
		return s
	}
	return nil
}

// IsSecret reports whether a value must not be shown. One of unknown type could be a password.
func (s *Setting) IsSecret() bool { return s.Type == Password || s.Type == 0 }

// BrokerNames returns, sorted, the names in the catalog and any others that were given a value.
func (l Levels) BrokerNames() []string {
	names := make([]string, len(brokerSettings))
	for i, s := range brokerSettings {
		names[i] = s.Name
	}
	for _, values := range [...]Values{l.Broker, l.Cluster, l.Static} {
		names = slices.AppendSeq(names, maps.Keys(values))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// BrokerSynonyms lists the values of a broker setting, strongest first, and then those that it hides
// under other names.
func (l Levels) BrokerSynonyms(s *Setting) (entries []Entry) {
	collect := func(e Entry) bool {
		entries = append(entries, e)
		return true
	}
	if l.brokerEntries(s, collect); len(entries) > 0 {
		for _, name := range weakerNames(s.Name) {
			l.brokerEntries(BrokerSetting(name), collect)
		}
	}
	return entries
}

func weakerNames(name string) []string {
	if base := baseName(name); base != name {
		return []string{base}
	}
	for _, s := range topicSettings {
		if _, weaker, found := strings.Cut(s.Inherits, name+" "); found {
			return strings.Fields(weaker)
		}
	}
	return nil
}
