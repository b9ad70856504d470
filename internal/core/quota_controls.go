package core

import (
	"errors"

	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

// SetQuota changes the limits of an entity that quota.CheckEntity has passed.
func (c *Cluster) SetQuota(entity metadata.QuotaEntity, edits []quota.Edit) error {
	if err := c.checkController(); err != nil {
		return err
	}
	change, err := quota.Edited(c.controller.Image(), entity, edits)
	if err != nil {
		return errors.New(err.Message)
	}
	if quota.Sets(edits, quota.RequestTime) {
		c.options.Network.Notice(quota.RequestTimeIsIdle)
	}
	c.controller.Store(change)
	c.Run()
	return nil
}

// Throttles says whom quotas have held back since the cluster started.
func (c *Cluster) Throttles() []quota.Throttles { return c.env.Throttles.All() }

// Meters lists the byte rates that running brokers measure for their quotas.
func (c *clients) Meters() (views []MeterView) {
	for _, n := range c.nodes.All() {
		if n.Proc != nil {
			views = append(views, frontend.Meters(n.Proc)...)
		}
	}
	return views
}

// Admit counts a new connection to a broker that Accepts, and says what the connection rates make of it.
func (c *Cluster) Admit(broker int32, client Client) Admission {
	return frontend.Admit(c.clients.nodes.Serving(broker), c.ListenerSettings(broker, client.Listener), client.Host)
}
