package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/config"
)

func TestCatalogsAreSortedAndAcceptTheirOwnDefaults(t *testing.T) {
	for _, catalog := range []*config.Catalog{config.Brokers, config.Topics} {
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
		"at least 1":            {"min.insync.replicas": "0"},
	} {
		if err := config.Topics.Check(values); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: the error %v does not name %s", values, err, want)
		}
	}
}
