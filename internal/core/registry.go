package core

import (
	"errors"
	"fmt"

	"github.com/ksim/ksim/internal/core/registrylink"
	"github.com/ksim/ksim/internal/serde"
)

// StartRegistry gives the cluster a schema registry, and creates its topic unless that exists.
func (c *Cluster) StartRegistry() error {
	if registrylink.Open == nil {
		return serde.ErrNoRegistry
	}
	link := &registrylink.Link{Nodes: c.views.nodes, Controller: c.controller, Record: c.Record}
	if err := link.CreateTopic(); err != nil {
		return fmt.Errorf("the schema registry cannot create %s: %w", registrylink.Topic, err.Err())
	}
	c.observer.WithoutClients = registrylink.Topic
	c.registryLink, c.registry = link, registrylink.Open(link)
	c.Run()
	return nil
}

// Registry returns the schema registry, which has read all that is committed.
func (c *Cluster) Registry() (serde.Registry, error) {
	if c.registry == nil {
		return nil, serde.ErrNoRegistry
	}
	c.registry.CatchUp()
	return c.registry, nil
}

// Codec encodes and decodes records by the registry's schemas. Without a registry it decodes nothing.
func (c *Cluster) Codec() serde.Codec {
	if registry, err := c.Registry(); err == nil {
		return registry
	}
	return serde.None{}
}

// RegistryRequests counts the requests that the registry has had, and those of them that a fault has hit.
func (c *Cluster) RegistryRequests() (all, disturbed int) {
	if c.registryLink == nil {
		return 0, 0
	}
	return c.registryLink.Requests, c.registryLink.Disturbed
}

// RegisterSchema skips time until the registry has answered.
func (c *Cluster) RegisterSchema(r serde.Registration) (serde.Version, error) {
	registry, err := c.Registry()
	if err != nil {
		return serde.Version{}, err
	}
	var registered serde.Version
	answered := false
	registry.Register(r, func(v serde.Version, refusal error) { registered, err, answered = v, refusal, true })
	if !c.SkipUntil(MaxAge, func() bool { return answered }) {
		return serde.Version{}, errors.New("the registration was cut short")
	}
	return registered, err
}
