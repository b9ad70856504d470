package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

// splitSettings checks broker settings and sorts them by whom they are for; NoBroker stands for all.
func splitSettings(settings config.Values) (map[int32]config.Values, error) {
	split := map[int32]config.Values{}
	for _, key := range settings.Names() {
		id, name := metadata.NoBroker, key
		if prefix, rest, ok := strings.Cut(key, ":"); ok {
			n, err := strconv.ParseInt(prefix, 10, 32)
			if err != nil || n < 1 {
				return nil, fmt.Errorf("in the setting %q, %q is not a broker id", key, prefix)
			}
			id, name = int32(n), rest
		}
		if err := config.Brokers.Check(config.Values{name: settings[key]}); err != nil {
			return nil, err
		}
		if split[id] == nil {
			split[id] = config.Values{}
		}
		split[id][name] = settings[key]
	}
	return split, nil
}

func (c *Cluster) loadSettings() (err error) {
	if c.perBroker, err = splitSettings(c.options.Settings); err != nil {
		return err
	}
	for _, id := range sortedKeys(c.perBroker) {
		if int(id) > c.options.Brokers {
			return fmt.Errorf("the setting %d:%s is for broker %[1]d, but the last broker is %[3]d", id, c.perBroker[id].Names()[0], c.options.Brokers)
		}
	}
	c.static = config.Static(c.perBroker[metadata.NoBroker], c.options.Brokers)
	if c.release.Defaults != nil {
		c.static = merged(c.release.Defaults, c.static)
	}
	return nil
}

// staticFor returns the start-up settings of one broker.
func (c *Cluster) staticFor(id int32) config.Values {
	if len(c.perBroker[id]) == 0 {
		return c.static
	}
	return merged(c.static, c.perBroker[id])
}

func merged(base, over config.Values) config.Values {
	values := make(config.Values, len(base)+len(over))
	maps.Copy(values, base)
	maps.Copy(values, over)
	return values
}

// SetTopicSettings changes some of a topic's settings.
func (c *Cluster) SetTopicSettings(name string, values config.Values) error {
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	values = merged(topic.Config, values)
	if err := c.controller.CheckTopicConfig(values); err != nil {
		return err
	}
	c.controller.SetTopicConfig(name, values)
	c.Run()
	return nil
}

// SetBrokerSettings changes broker settings that Kafka lets change while brokers run.
func (c *Cluster) SetBrokerSettings(values config.Values) error {
	split, err := splitSettings(values)
	if err != nil {
		return err
	}
	ids := sortedKeys(split)
	for _, id := range ids {
		if err := c.checkDynamic(id, split[id]); err != nil {
			return err
		}
	}
	for _, id := range ids {
		c.controller.SetBrokerConfig(id, merged(c.controller.Image().BrokerConfig(id), split[id]), split[id].Names())
	}
	c.Run()
	return nil
}

func (c *Cluster) checkDynamic(id int32, values config.Values) error {
	if err := cmp.Or(config.CheckNoPlugins(values), config.CheckDynamic(values, id != metadata.NoBroker)); err != nil || id == metadata.NoBroker {
		return err
	}
	if err := c.controller.CheckMinISR(id, values, values.Names()); err != nil {
		return errors.New(err.Message)
	}
	return c.CheckBrokers(id)
}

// levels returns the settings that this broker applies to a topic, or with nil to itself.
func (p *process) levels(topic *metadata.Topic) config.Levels {
	levels := config.Levels{Broker: p.image.BrokerConfigs[p.id], Cluster: p.image.ClusterConfig, Static: p.static}
	if topic != nil {
		levels.Topic = topic.Config
	}
	return levels
}

// setting returns the value of a broker setting on this broker.
func (p *process) setting(name string) config.Value { return p.levels(nil).BrokerValue(name) }

// resourceLevels returns the settings of a group or a client metrics subscription, over this broker's.
func (p *process) resourceLevels(kind kmsg.ConfigResourceType, name string) config.Levels {
	levels := p.levels(nil)
	levels.Topic = p.image.Resources[metadata.Resource{Kind: int8(kind), Name: name}]
	return levels
}

// isSelf reports whether the name of a resource is this broker's id.
func (p *process) isSelf(name string) bool {
	id, err := strconv.ParseInt(name, 10, 32)
	return err == nil && int32(id) == p.id
}

// loggerResource names where this process's log levels are kept. They do not outlast a restart.
func (p *process) loggerResource() metadata.Resource {
	return metadata.Resource{Kind: int8(kmsg.ConfigResourceTypeBrokerLogger), Name: fmt.Sprintf("%d.%d", p.id, p.incarnations)}
}

// BrokerSetting returns the value of a setting on a running broker.
func (c *Cluster) BrokerSetting(broker int32, name string) config.Value {
	return c.node(broker).proc.setting(name)
}

// ListenerSettings returns the settings of a running broker, as one of its listeners sees them.
func (c *Cluster) ListenerSettings(broker int32, listener int) config.Listener {
	return config.Listener{Levels: c.node(broker).proc.levels(nil), Name: c.options.Listeners[listener]}
}

// NoticeIdle tells the user which of the settings that they gave change nothing.
func (c *Cluster) NoticeIdle(values config.Values) {
	for _, text := range config.IdleNotices(values, c.options.Listeners) {
		c.options.Network.Notice(text)
	}
}
