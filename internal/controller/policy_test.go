package controller

import (
	"testing"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

type deaf struct{}

func (deaf) Publish(*metadata.Delta)     {}
func (deaf) Decided(Decision)            {}
func (deaf) BrokerChanged(int32, string) {}

func TestPolicyFollowsTheSettingsOfTopicAndCluster(t *testing.T) {
	c := New(Options{Queue: &clock.Queue{}, Listener: deaf{}, Kafka: release.Newest()})
	c.Store(metadata.AddTopic{Topic: metadata.Topic{Name: "orders"}})
	expect := func(want Policy) {
		t.Helper()
		if got := c.Policy(c.Image().Topic("orders")); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	expect(Policy{MinISR: 1})
	c.SetBrokerConfig(metadata.NoBroker, config.Values{minISRSetting: "2", "log.flush.interval.messages": "1"}, nil)
	expect(Policy{MinISR: 2, Flushes: true})
	c.SetTopicConfig("orders", config.Values{minISRSetting: "3", "unclean.leader.election.enable": "true"})
	expect(Policy{MinISR: 3, Flushes: true, Unclean: true})
}
