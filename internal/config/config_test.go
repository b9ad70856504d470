package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/config"
)

func TestCatalogsAreSortedAndAcceptTheirOwnDefaults(t *testing.T) {
	for _, catalog := range []*config.Catalog{config.Brokers, config.Topics, config.Groups, config.ClientMetrics, config.Loggers} {
		for _, s := range catalog.All() {
			if catalog.Find(s.Name) == nil {
				t.Errorf("%s is out of order", s.Name)
			}
			if _, err := s.Normalize(s.Default); err != nil && s.Default != "" {
				t.Error(err)
			}
		}
	}
}

func TestTopicDefaultsAgreeWithTheBrokerSettingsBehindThem(t *testing.T) {
	for _, s := range config.Topics.All() {
		if got := (config.Levels{}).TopicValue(s.Name); string(got) != s.Default {
			t.Errorf("%s is %q, and its default %q", s.Name, got, s.Default)
		}
	}
}

func TestStrongestLevelAndFinestUnitWin(t *testing.T) {
	hours, minutes := config.Values{"log.retention.hours": "1"}, config.Values{"log.retention.minutes": "1", "log.retention.hours": "1"}
	millis := func(v string) config.Values { return config.Values{"log.retention.ms": v} }
	for want, levels := range map[config.Value]config.Levels{
		"3600000": {Static: hours},
		"60000":   {Static: minutes},
		"3":       {Static: millis("4"), Cluster: millis("3")},
		"2":       {Cluster: millis("3"), Broker: millis("2")},
		"1":       {Broker: millis("2"), Topic: config.Values{"retention.ms": "1"}},
	} {
		if got := levels.TopicValue("retention.ms"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRefusalsNameWhatWouldBeRight(t *testing.T) {
	for want, values := range map[string]config.Values{
		`"min.insync.replicas"`: {"min.insync.replica": "2"},
		`"retention.ms"`:        {"log.retention.hours": "2"},
		`"compact"`:             {"cleanup.policy": "compacted"},
		"longer than 32767":     {"leader.replication.throttled.replicas": strings.Repeat("0:1,", 9000)},
		"at least 1":            {"min.insync.replicas": "0"},
	} {
		if err := config.Topics.Check(values); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: the error %v does not name %s", values, err, want)
		}
	}
}

func TestSettingForOneListenerIsCheckedAsItsBase(t *testing.T) {
	for name, want := range map[string]string{
		"listener.name.x.ssl.keystore.location":  "<nil>",
		"listener.name.x.plain.sasl.jaas.config": "<nil>",
		"listener.name.x.max.connections":        "whole number",
		"listener.name.x.ssl.protocl":            `did you mean "listener.name.x.ssl.protocol"?`,
	} {
		if err := config.Brokers.Check(config.Values{name: "text"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, not %s", name, err, want)
		}
	}
}

func TestFractionsAreWrittenAsJavaWritesThem(t *testing.T) {
	for given, want := range map[string]string{"0": "0.0", ".50": "0.5", "0.0001": "1.0E-4", "12500000": "1.25E7", "1.7976931348623157E308": "1.7976931348623157E308"} {
		if got, err := config.Brokers.Find("log.cleaner.io.max.bytes.per.second").Normalize(given); got != want {
			t.Errorf("%s becomes %s, not %s (%v)", given, got, want, err)
		}
	}
}
