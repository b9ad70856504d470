package node

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

// DefaultTopic describes a topic as a broker would create it unasked.
func DefaultTopic(name string, levels config.Levels) controller.TopicSpec {
	spec := controller.TopicSpec{Name: name, Partitions: -1, Factor: -1}
	switch name {
	case metadata.OffsetsTopic:
		spec.Partitions = int32(levels.BrokerValue("offsets.topic.num.partitions").Int())
		spec.Factor = int16(levels.BrokerValue("offsets.topic.replication.factor").Int())
		spec.Config = config.Values{
			"cleanup.policy":   "compact",
			"compression.type": "producer",
			"segment.bytes":    string(levels.BrokerValue("offsets.topic.segment.bytes")),
		}
	case metadata.TransactionsTopic:
		spec.Partitions = int32(levels.BrokerValue("transaction.state.log.num.partitions").Int())
		spec.Factor = int16(levels.BrokerValue("transaction.state.log.replication.factor").Int())
		spec.Config = config.Values{
			"cleanup.policy":                 "compact",
			"compression.type":               "uncompressed",
			"min.insync.replicas":            string(levels.BrokerValue("transaction.state.log.min.isr")),
			"segment.bytes":                  string(levels.BrokerValue("transaction.state.log.segment.bytes")),
			"unclean.leader.election.enable": "false",
		}
	case metadata.ShareStateTopic:
		spec.Partitions = int32(levels.BrokerValue("share.coordinator.state.topic.num.partitions").Int())
		spec.Factor = int16(levels.BrokerValue("share.coordinator.state.topic.replication.factor").Int())
		spec.Config = config.Values{
			"cleanup.policy":      "delete",
			"compression.type":    "producer",
			"min.insync.replicas": string(levels.BrokerValue("share.coordinator.state.topic.min.isr")),
			"retention.ms":        "-1",
			"segment.bytes":       string(levels.BrokerValue("share.coordinator.state.topic.segment.bytes")),
		}
	}
	return spec
}

// AutoCreate asks the controller for a topic, without waiting for it.
func (p *Process) AutoCreate(name string) { p.AutoCreateFor(quota.Client{}, name) }

// AutoCreateFor is AutoCreate within a client's mutation quota.
func (p *Process) AutoCreateFor(client quota.Client, name string) {
	if p.creating[name] {
		return
	}
	if p.creating == nil {
		p.creating = map[string]bool{}
	}
	_, failedBefore := p.creating[name]
	p.creating[name] = true
	spec := DefaultTopic(name, p.Levels(nil))
	var err *code.Error
	create := func(c *controller.Controller) { _, err = c.MutationsOf(client, true).CreateTopic(c, spec, false) }
	p.Controller.Forward(create, func() {
		delete(p.creating, name)
		if err == nil || err.Code == code.TopicAlreadyExists {
			return
		}
		if p.creating[name] = false; !failedBefore {
			p.Notice("cannot create the topic %s: %v", name, err)
		}
	}, func() { delete(p.creating, name) })
}
