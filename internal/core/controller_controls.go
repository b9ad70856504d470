package core

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/isr"
)

// ControllerView is the controller's process, and the features that it has set.
type ControllerView struct {
	// State is "running", "paused" or "down".
	State string `json:"state"`
	// Features holds the level of each feature that is on.
	Features map[string]int16 `json:"features"`
}

// Controller describes the controller.
func (c *views) Controller() ControllerView {
	v := ControllerView{State: c.ControllerState(), Features: map[string]int16{}}
	for _, f := range release.Newest().Features {
		if level := c.Metadata().FeatureLevel(f.Name); level > 0 {
			v.Features[f.Name] = level
		}
	}
	return v
}

// ControllerState is the State of Controller, for a caller that asks often.
func (c *views) ControllerState() string { return c.controller.State() }

// checkController must pass before a control has the controller decide anything.
func (c *views) checkController() error {
	if c.nodes.Controller.Running() {
		return nil
	}
	repair := "start"
	if c.ControllerState() == "paused" {
		repair = "resume"
	}
	return fmt.Errorf("that needs the controller, which is %s; `%s controller` brings it back",
		c.ControllerState(), repair)
}

// checkServers is CheckBrokers for ids that may name the controller.
func (c *views) checkServers(ids []int32) error {
	if brokers := isr.Without(ids, faults.Controller); len(brokers) > 0 || len(ids) == 0 {
		return c.CheckBrokers(brokers...)
	}
	return nil
}

// eachServer is eachNode for ids that may name the controller.
func (c *brokerControls) eachServer(ids []int32, onController func(), act func(*node.Node)) error {
	if err := c.checkServers(ids); err != nil {
		return err
	}
	for _, id := range ids {
		if id == faults.Controller {
			onController()
		} else {
			act(c.nodes.Find(id))
		}
	}
	c.Run()
	return nil
}

func (c *brokerControls) startController() {
	if c.ControllerState() == "down" {
		c.nodes.ChangeController("starts", c.controller.Restart)
	}
}

func (c *brokerControls) killController() { c.endController("is killed") }

// stopController differs from a kill only for a paused one, since there is no other to hand over to.
func (c *brokerControls) stopController() {
	c.resumeController()
	c.Run()
	c.endController("has stopped")
}

func (c *brokerControls) endController(what string) {
	if c.ControllerState() != "down" {
		c.nodes.ChangeController(what, c.nodes.Controller.End)
	}
}

func (c *brokerControls) pauseController() {
	if c.ControllerState() == "running" {
		c.nodes.ChangeController("is paused", c.controller.Pause)
	}
}

func (c *brokerControls) resumeController() {
	if c.ControllerState() == "paused" {
		c.nodes.ChangeController("resumes", c.nodes.Controller.Resume)
	}
}

func (c *brokerControls) restoreControllerAfter(d time.Duration) {
	process, cancelled := c.controller.Scope, c.restoresCancelled
	c.env.Queue.After(nil, d, func() {
		if c.controller.Scope == process && c.restoresCancelled == cancelled {
			c.resumeController()
			c.startController()
		}
	})
}
