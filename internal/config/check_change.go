package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// CheckDynamic says why values cannot be given to one running broker, or to all. As in Kafka, it lets
// unknown names pass, since they may be a plug-in's.
func CheckDynamic(values Values, oneBroker bool) error {
	for _, name := range values.Names() {
		base := baseName(name)
		s := findOwn(base)
		switch {
		case s != nil && base == name && !s.Dynamic:
			return errStatic(name)
		case s != nil && hasPrefix(name, "ssl.keystore.", "ssl.truststore.", "ssl.key."):
			return fmt.Errorf("%s can change for one listener only, as %sLISTENER.%[1]s", name, listenerPrefix)
		case !oneBroker && isPerBroker(name, s):
			return fmt.Errorf("%s can change for one broker only, not for the cluster", name)
		case s != nil:
			if _, err := s.Normalize(values[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckNoPlugins refuses the settings whose change Kafka stores and ignores.
func CheckNoPlugins(values Values) error {
	for _, name := range values.Names() {
		if s := Brokers.Find(name); s != nil && s.Plugin {
			return errStatic(name)
		}
	}
	return nil
}

func errStatic(name string) error {
	return fmt.Errorf("%s cannot change while brokers run; give it when the cluster starts", name)
}

func isPerBroker(name string, base *Setting) bool {
	if baseName(name) != name {
		return !slices.Contains([]string{"max.connections", "max.connection.creation.rate", "num.network.threads"},
			baseName(name))
	}
	return base != nil && hasPrefix(name, "ssl.", "sasl.", "listener", "principal.", "cordoned.")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// threadPools can be halved or doubled at most in one change.
var threadPools = []string{"background.threads", "log.cleaner.threads", "num.io.threads", "num.network.threads",
	"num.recovery.threads.per.data.dir", "num.replica.fetchers"}

// CheckReplacement says why the broker that has these levels cannot take other values of its own.
func (l Levels) CheckReplacement(own Values) error {
	next := l
	next.Broker = own
	for _, name := range threadPools {
		if from, to := l.BrokerValue(name).Int(), next.BrokerValue(name).Int(); to < from/2 || to > from*2 {
			return fmt.Errorf("%s is %d, and one change can at most halve or double it", name, from)
		}
	}
	for _, dir := range SplitList(own["cordoned.log.dirs"]) {
		if dir != "*" && !slices.Contains(l.LogDirs(), dir) {
			return fmt.Errorf("cordoned.log.dirs names %s, and the log directories are %s", dir, strings.Join(l.LogDirs(), ", "))
		}
	}
	return nil
}

// CheckGroup checks a group's settings, also against the bounds that the broker's settings give.
func (l Levels) CheckGroup(values Values) error {
	if err := Groups.Check(values); err != nil {
		return err
	}
	for _, name := range values.Names() {
		// group.consumer.min.session.timeout.ms bounds consumer.session.timeout.ms, and so on.
		protocol, rest, _ := strings.Cut(name, ".")
		bound := func(side string) string {
			if s := Brokers.Find("group." + protocol + side + strings.TrimPrefix(rest, "num.")); s != nil {
				return string(l.BrokerValue(s.Name))
			}
			return ""
		}
		bounded := *Groups.Find(name)
		bounded.Min, bounded.Max = bound(".min."), bound(".max.")
		if _, err := bounded.Normalize(values[name]); err != nil {
			return err
		}
	}
	const letters = "errors.deadletterqueue.topic.name"
	if strings.HasPrefix(values[letters], "__") {
		return fmt.Errorf("invalid value %q for %s: only internal topics begin with __", values[letters], letters)
	}
	const reset = "share.auto.offset.reset"
	if value, ok := values[reset]; ok && value != "latest" && value != "earliest" {
		if _, ok := ResetAge(value); !ok {
			return fmt.Errorf("invalid value %q for %s: it must be latest, earliest, or a duration such as "+
				"by_duration:PT1H", value, reset)
		}
	}
	return nil
}

var clientTraits = []string{"client_id", "client_instance_id", "client_software_name", "client_software_version",
	"client_source_address", "client_source_port"}

// CheckClientMatch checks the list by which a metrics subscription chooses its clients.
func CheckClientMatch(list string) error {
	for _, item := range SplitList(list) {
		trait, pattern, ok := strings.Cut(item, "=")
		if _, err := regexp.Compile(pattern); err != nil || !ok || !slices.Contains(clientTraits, strings.TrimSpace(trait)) {
			return fmt.Errorf("in match, %q must be NAME=REGEXP, with one of the names %s",
				item, strings.Join(clientTraits, ", "))
		}
	}
	return nil
}
