package config

import (
	"slices"
	"strings"
)

// mechanismPrefixes are what may follow a listener's name in a setting that has an effect.
var mechanismPrefixes = []string{"", "plain.", "scram-sha-256.", "scram-sha-512.", "oauthbearer."}

// IsIdle reports whether a valid setting changes nothing in ksim, whatever listeners the cluster has.
func IsIdle(name, value string) bool {
	if base := baseName(name); base != name {
		mechanism := strings.TrimSuffix(strings.TrimPrefix(name, listenerPrefix+ListenerOf(name)+"."), base)
		return !slices.Contains(perListener, base) || !slices.Contains(mechanismPrefixes, mechanism)
	}
	if name == "replica.selector.class" && strings.TrimSpace(value) != "" { // ksim cannot run a plug-in
		return strings.TrimSpace(value) != RackAwareSelector
	}
	return !HasEffect(name)
}

// ReleaseOption is the one start-up setting that is ksim's own. It names a broker's release, as in 2:kafka-version=3.9.
const ReleaseOption = "kafka-version"

// IdleNotices tells which of the settings change nothing in a cluster with these listeners. A name may start with ID:.
func IdleNotices(values Values, listeners []string) (notices []string) {
	var idle, astray []string
	hint := ""
	for _, key := range values.Names() {
		name := key[strings.IndexByte(key, ':')+1:]
		if name == "listeners" || name == "advertised.listeners" {
			hint = "; the command takes --listen and --advertise"
		}
		if name != ReleaseOption && IsIdle(name, values[key]) {
			idle = append(idle, key)
		} else if listener := ListenerOf(name); listener != "" && !slices.Contains(listeners, listener) {
			astray = append(astray, key)
		}
	}
	if len(idle) > 0 {
		notices = append(notices, IdleHeadline+": "+strings.Join(idle, " ")+hint)
	}
	if len(astray) > 0 {
		notices = append(notices, IdleHeadline+", as they name none of its listeners ("+strings.Join(listeners, ", ")+"): "+
			strings.Join(astray, " "))
	}
	return notices
}

// IdleHeadline begins each notice of settings without effect.
const IdleHeadline = "these settings have no effect in ksim"
