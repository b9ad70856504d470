package controller

import (
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

const minISRSetting = "min.insync.replicas"

// TopicCatalog returns the settings that topics have in the controller's release.
func (c *Controller) TopicCatalog() *config.Catalog { return c.Release().Topics }

// TopicConfig returns the settings from which a change to a topic starts. It leaves out those that an upgrade has made
// unknown, which would fail every change.
func (c *Controller) TopicConfig(topic *metadata.Topic) config.Values {
	values, catalog := maps.Clone(c.Levels(topic).Topic), c.TopicCatalog()
	maps.DeleteFunc(values, func(name, _ string) bool { return catalog.Find(name) == nil })
	return values
}

// CheckTopicConfig says why no topic of this cluster can have these settings.
func (c *Controller) CheckTopicConfig(values config.Values) error {
	return c.TopicCatalog().Check(values)
}

// SetTopicConfig replaces the settings of an existing topic with checked values.
func (c *Controller) SetTopicConfig(topic string, values config.Values) {
	t := c.Image().Topic(topic)
	changesMin := t.Config[minISRSetting] != values[minISRSetting]
	c.record(metadata.SetTopicConfig{Topic: topic, Values: values})
	if changesMin {
		c.clearELR(func(other *metadata.Topic) bool { return other == t })
	}
	c.commit()
}

// SetBrokerConfig replaces the dynamic settings of a broker, or with NoBroker those of the cluster.
// A setting among the written counts as changed even if its value is the same, as in Kafka.
func (c *Controller) SetBrokerConfig(id int32, values config.Values, written []string) {
	changesMin := id == metadata.NoBroker && slices.Contains(written, minISRSetting)
	c.record(metadata.SetBrokerConfig{Broker: id, Values: values})
	if changesMin {
		c.clearELR(func(*metadata.Topic) bool { return true })
	}
	c.commit()
}

// CheckMinISR refuses a change to broker settings that would let brokers disagree with the controller
// about min.insync.replicas, on which the ELR depends.
func (c *Controller) CheckMinISR(id int32, values config.Values, written []string) *code.Error {
	_, present := values[minISRSetting]
	switch {
	case !c.HasELR():
	case id != metadata.NoBroker && slices.Contains(written, minISRSetting):
		return code.Errorf(code.InvalidConfig,
			"with eligible leader replicas, %s cannot be set for one broker; set it for the cluster or a topic",
			minISRSetting)
	case id == metadata.NoBroker && !present:
		return code.Errorf(code.InvalidConfig, "with eligible leader replicas, the cluster must keep a value for %s",
			minISRSetting)
	}
	return nil
}

// pinMinISR leaves min.insync.replicas set for the cluster and for no single broker.
func (c *Controller) pinMinISR() {
	if _, ok := c.Image().ClusterConfig[minISRSetting]; !ok {
		pinned := config.Values{minISRSetting: string(c.Levels(nil).BrokerValue(minISRSetting))}
		maps.Copy(pinned, c.Image().ClusterConfig)
		c.record(metadata.SetBrokerConfig{Broker: metadata.NoBroker, Values: pinned})
	}
	for _, id := range slices.Sorted(maps.Keys(c.Image().BrokerConfigs)) {
		if _, ok := c.Image().BrokerConfigs[id][minISRSetting]; ok {
			rest := maps.Clone(c.Image().BrokerConfigs[id])
			delete(rest, minISRSetting)
			c.record(metadata.SetBrokerConfig{Broker: id, Values: rest})
		}
	}
}

// Store commits a change that no decision of the controller depends on.
func (c *Controller) Store(change metadata.Change) {
	c.record(change)
	c.commit()
}

// clearELR is due when the minimum changes: the high watermark may then pass the eligible replicas.
func (c *Controller) clearELR(affected func(*metadata.Topic) bool) {
	if !c.HasELR() {
		return
	}
	for _, topic := range c.Image().Topics() {
		if affected(topic) { // groups look at it again, even if it had no ELR
			c.record(metadata.TouchTopic{Name: topic.Name})
		}
	}
	c.each(func(p *metadata.Partition) bool { return len(p.ELR) > 0 }, func(t target) {
		if affected(t.topic) {
			want := *t.current()
			want.ELR = nil
			c.decide(t, want, "min.insync.replicas changed")
		}
	})
}
