package controller

import (
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

const minISRSetting = "min.insync.replicas"

// SetTopicConfig replaces the settings of an existing topic with checked values.
func (c *Controller) SetTopicConfig(topic string, values config.Values) {
	t := c.image.Topic(topic)
	changesMin := t.Config[minISRSetting] != values[minISRSetting]
	c.record(metadata.SetTopicConfig{Topic: topic, Values: values})
	if changesMin {
		c.clearELR(func(other *metadata.Topic) bool { return other == t })
	}
	c.commit()
}

// SetBrokerConfig replaces the dynamic settings of a broker, or with NoBroker those of the cluster.
func (c *Controller) SetBrokerConfig(id int32, values config.Values) {
	changesMin := id == metadata.NoBroker && c.image.ClusterConfig[minISRSetting] != values[minISRSetting]
	c.record(metadata.SetBrokerConfig{Broker: id, Values: values})
	if changesMin {
		c.clearELR(func(*metadata.Topic) bool { return true })
	}
	c.commit()
}

// clearELR is due when the minimum changes: the high watermark may then pass the eligible replicas.
func (c *Controller) clearELR(affected func(*metadata.Topic) bool) {
	c.each(func(p *metadata.Partition) bool { return len(p.ELR) > 0 }, func(t target) {
		if affected(t.topic) {
			want := *t.current()
			want.ELR = nil
			c.decide(t, want, "min.insync.replicas changed")
		}
	})
}
