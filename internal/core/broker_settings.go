package core

import (
	"cmp"
	"errors"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

// SetBrokerSettings changes broker settings that Kafka lets change while brokers run.
func (c *brokerControls) SetBrokerSettings(values config.Values) error {
	if err := c.checkController(); err != nil {
		return err
	}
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

func (c *brokerControls) checkDynamic(id int32, values config.Values) error {
	if _, ok := values[config.ReleaseOption]; ok {
		return errors.New("a running broker cannot change its release; the step upgrade restarts it as another")
	}
	if err := cmp.Or(config.CheckNoPlugins(values), config.CheckDynamic(values, id != metadata.NoBroker)); err != nil ||
		id == metadata.NoBroker {
		return err
	}
	if err := c.controller.CheckMinISR(id, values, values.Names()); err != nil {
		return errors.New(err.Message)
	}
	return c.CheckBrokers(id)
}
