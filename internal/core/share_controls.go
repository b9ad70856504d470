package core

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/shareleader"
	"github.com/ksim/ksim/internal/metadata"
)

// SetGroupSettings changes a group's own settings. As in Kafka, the group need not exist.
func (c *brokerControls) SetGroupSettings(group string, values config.Values) error {
	if err := c.checkController(); err != nil {
		return err
	}
	kafka := c.controller.Release()
	if strings.TrimSpace(group) == "" || kafka.OldGroupCoordinator {
		return fmt.Errorf("as Kafka %s, there can be no settings for the group %q", kafka.Name, group)
	}
	if err := kafka.CheckGroupSettings(sortedKeys(values)); err != nil {
		return err
	}
	resource := metadata.Resource{Kind: int8(kmsg.ConfigResourceTypeGroupConfig), Name: group}
	values = merged(c.Metadata().Resources[resource], values)
	if err := c.controller.Levels(nil).CheckGroup(values); err != nil {
		return err
	}
	c.controller.Store(metadata.SetResourceConfig{Resource: resource, Values: values})
	c.Run()
	return nil
}

// ExpireLocks ends the locks in a share group as if their time had run out: all, or those of the members with a member
// id or client id. A paused broker does so when it resumes.
func (c *brokerControls) ExpireLocks(group, member string) error {
	g, err := c.findShareGroup(group)
	if err != nil {
		return err
	}
	chosen := map[string]bool{}
	for _, m := range g.Members {
		if m.ID == member || m.ClientID == member {
			chosen[m.ID] = true
		}
	}
	if member != "" && len(chosen) == 0 {
		return fmt.Errorf("the group %q has no member %q", group, member)
	}
	return c.eachProcess(c.BrokerIDs(), func(p *node.Process) {
		p.Post(func() {
			for _, sp := range shareleader.Of(p, group).Loaded() {
				sp.Window.ExpireLocks(func(id string) bool { return member == "" || chosen[id] })
			}
		})
	})
}
