package config

import (
	"slices"
	"strings"
)

// perListener lists the settings whose value for one listener ksim acts on.
var perListener = []string{
	"connections.max.reauth.ms", "sasl.enabled.mechanisms", "sasl.oauthbearer.expected.audience",
	"sasl.oauthbearer.expected.issuer",
	"max.connection.creation.rate",
	"sasl.server.max.receive.size", "ssl.client.auth", "ssl.enabled.protocols", "ssl.principal.mapping.rules",
}

// ListenerOf returns the listener that a setting's name is for, or "" if it is for all.
func ListenerOf(name string) string {
	if baseName(name) == name {
		return ""
	}
	listener, _, _ := strings.Cut(strings.TrimPrefix(name, listenerPrefix), ".")
	return listener
}

// Listener is the broker settings as one listener sees them.
type Listener struct {
	Levels
	// Name is in lower case, as in the names of settings.
	Name string
}

// Own returns the value that was given for this listener alone, at any level.
func (l Listener) Own(name string) (Value, bool) {
	name = listenerPrefix + l.Name + "." + name
	for _, values := range [...]Values{l.Broker, l.Cluster, l.Static} {
		if value, given := values[name]; given {
			return Value(strings.TrimSpace(value)), true
		}
	}
	return "", false
}

// Setting returns the listener's own value, or else the broker's.
func (l Listener) Setting(name string) Value {
	if !slices.Contains(perListener, name) {
		panic("ksim reads " + name + " for one listener, which perListener does not list")
	}
	if value, given := l.Own(name); given {
		return value
	}
	return l.BrokerValue(name)
}

// MechanismSetting returns the value for one SASL mechanism of the listener, or else its Setting.
func (l Listener) MechanismSetting(mechanism, name string) Value {
	if value, given := l.Own(strings.ToLower(mechanism) + "." + name); given {
		return value
	}
	return l.Setting(name)
}
