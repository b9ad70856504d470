package node

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

// Levels returns the settings that this broker applies to a topic, or with nil to itself.
func (p *Process) Levels(topic *metadata.Topic) config.Levels {
	levels := config.Levels{Broker: p.Image.BrokerConfigs[p.ID], Cluster: p.Image.ClusterConfig, Static: p.Static}
	if topic != nil {
		levels.Topic = topic.Config
	}
	return levels
}

// Setting returns the value of a broker setting on this broker.
func (p *Process) Setting(name string) config.Value { return p.Levels(nil).BrokerValue(name) }

// ResourceLevels returns the settings of a group or a client metrics subscription, over this broker's.
func (p *Process) ResourceLevels(kind kmsg.ConfigResourceType, name string) config.Levels {
	levels := p.Levels(nil)
	levels.Topic = p.Image.Resources[metadata.Resource{Kind: int8(kind), Name: name}]
	return levels
}

// WasGiven reports whether the user chose a start-up setting.
func (n *Node) WasGiven(name string) bool {
	_, given := n.given[name]
	return given
}
