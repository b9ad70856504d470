package core

import "github.com/ksim/ksim/internal/config"

// BrokerSetting returns the value of a setting on a running broker.
func (c *Cluster) BrokerSetting(broker int32, name string) config.Value {
	return c.node(broker).proc.setting(name)
}
