package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/trace"
)

// RollingRestart stops and starts each running broker in turn, and waits for it to be back in every
// ISR that it was in, skipping time if it must.
func (c *brokerControls) RollingRestart() error {
	for _, n := range c.nodes.All() {
		if n.Proc == nil {
			continue
		}
		if err := c.restart(n, nil, true); err != nil {
			return fmt.Errorf("%w, so the restart of brokers %s ended there", err, trace.IDs(c.BrokerIDs()))
		}
	}
	return nil
}

// Restart stops and starts brokers in turn. It waits as RollingRestart does, but not for the last one.
func (c *brokerControls) Restart(ids ...int32) error {
	if err := c.checkServers(ids); err != nil {
		return err
	}
	return c.restartInTurn(ids, nil, true)
}

// Upgrade is Restart as another release. Without force it refuses one that the cluster's features rule out, and
// with force such a broker halts as it starts.
func (c *brokerControls) Upgrade(version string, force bool, ids ...int32) error {
	kafka, err := release.Find(version)
	if err != nil {
		return err
	}
	if err := c.CheckBrokers(ids...); err != nil {
		return err
	}
	unfit := kafka.CheckLevels(c.Metadata())
	if unfit != nil && !force {
		return fmt.Errorf("a broker could not start as Kafka %s: %w. A cluster that starts with kafka-version=%[1]s "+
			"can go back to it until its features are raised; add force to see the broker fail", kafka.Name, unfit)
	}
	return c.restartInTurn(ids, kafka, unfit == nil)
}

func (c *brokerControls) restartInTurn(ids []int32, as *release.Release, wait bool) error {
	for i, id := range ids {
		if id == faults.Controller {
			c.stopController()
			c.startController()
			c.Run()
		} else if err := c.restart(c.nodes.Find(id), as, wait && i < len(ids)-1); err != nil {
			return fmt.Errorf("%w, so the step ended there", err)
		}
	}
	return nil
}

// restart keeps the broker's release if as is nil.
func (c *brokerControls) restart(n *node.Node, as *release.Release, wait bool) error {
	before := c.inSyncCount(n.ID)
	// An earlier for= can start it again at the instant at which it stops.
	for n.Proc != nil && !c.timeHasStopped() {
		if c.stop(n.Proc); c.Now() >= MaxAge {
			break
		}
	}
	if n.Proc == nil {
		if as != nil && as != n.Kafka {
			static, _ := c.settings.of(n.ID, as)
			n.Become(as, static)
		}
		n.Restart()
	}
	c.Run()
	if wait && !c.SkipUntil(settleLimit, func() bool {
		return c.nodes.Serving(n.ID) != nil && c.inSyncCount(n.ID) >= before
	}) {
		return fmt.Errorf("broker %d was not back in sync %v after its restart", n.ID, settleLimit)
	}
	return nil
}

func (c *brokerControls) inSyncCount(id int32) (count int) {
	for _, topic := range c.controller.Image().Topics() {
		for _, p := range topic.Partitions {
			if slices.Contains(p.ISR, id) {
				count++
			}
		}
	}
	return count
}

// SetFeatures raises or lowers features, all or none, by the rules of UpdateFeatures.
func (c *brokerControls) SetFeatures(levels map[string]int16) error {
	if err := c.checkController(); err != nil {
		return err
	}
	changes := map[string]int16{}
	for _, name := range sortedKeys(levels) {
		if err := c.controller.CheckFeature(name, levels); err != nil {
			return errors.New(err.Message)
		}
		if levels[name] != c.Metadata().FeatureLevel(name) {
			changes[name] = levels[name]
		}
	}
	if len(changes) > 0 {
		c.controller.SetFeatures(changes)
		c.Run()
	}
	return nil
}
