// Package havoc is a run of the step `chaos`: it aims the faults of a schedule at a cluster, and undoes them.
package havoc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/inspect"
)

// draws is how many moves are drawn for each fault, of which the first that can act is taken. It is a fixed number, so
// that the cluster's state shifts no later draw.
const draws = 6

// Plan is what the step asks for.
type Plan struct {
	// Gap is the mean time between two faults, or 0 for the default.
	Lasts, Gap time.Duration
	Kinds      []string
	Seed       uint64
}

// Hands does the work on a cluster that the caller has to itself.
type Hands interface {
	// Step runs a line, and returns the fault that it has put in force, if any.
	Step(c *core.Cluster, at time.Duration, line string) (*core.Fault, error)
	// End ends such a fault.
	End(c *core.Cluster, at time.Duration, fault *core.Fault)
}

// Run counts time by its own waits, so that the same seed draws the same faults on any host.
type Run struct {
	hands    Hands
	kinds    []string
	dice     chaos.Dice
	aimer    chaos.Aimer
	schedule *chaos.Schedule[outage]
	now      time.Duration
	faults   int
	stopped  bool
	err      error
}

// outage is something that the run broke and has yet to mend.
type outage struct {
	fault   *core.Fault
	repair  string
	brokers []int32
}

// New prepares a run, whose first fault is due at once.
func New(c *core.Cluster, plan Plan, hands Hands) *Run {
	dice := c.Random(fmt.Sprint("chaos ", plan.Seed))
	return &Run{
		hands: hands, kinds: plan.Kinds, dice: dice, aimer: chaos.Aimer{MaxCrashed: chaos.NoLimit},
		schedule: chaos.NewSchedule[outage](dice, plan.Lasts, plan.Gap),
	}
}

// Faults counts those that it has caused.
func (r *Run) Faults() int { return r.faults }

// Over reports whether it has ended, and mended all that it broke.
func (r *Run) Over() bool { return r.schedule.Over(r.now) }

// Err returns the error of a step that failed, which ends the run.
func (r *Run) Err() error { return r.err }

// Wait returns how long it is until the next call of Act.
func (r *Run) Wait() time.Duration { return r.schedule.Next() - r.now }

// Act does what is due once Wait has passed.
func (r *Run) Act(c *core.Cluster) {
	if r.Over() {
		return
	}
	r.now = r.schedule.Next()
	r.mend(c)
	r.schedule.Strike(r.now, func() outage { return r.strike(c) })
	if r.err != nil || r.Over() {
		r.Stop(c)
	}
}

// InBackground lets cluster time drive the run.
func (r *Run) InBackground(c *core.Cluster) {
	if r.Act(c); !r.Over() {
		c.Later(r.Wait(), func() { r.InBackground(c) })
	}
}

// Stop ends the run now. One that has done nothing says so, or else its test would pass for the wrong reason.
func (r *Run) Stop(c *core.Cluster) {
	r.schedule.Stop()
	r.mend(c)
	if r.faults == 0 && !r.stopped {
		c.Tell("chaos has caused no fault: " + strings.Join(r.kinds, ", ") + " found nothing to strike at")
	}
	r.stopped = true
}

func (r *Run) strike(c *core.Cluster) outage {
	var moves [draws]chaos.Move
	for i := range moves {
		moves[i] = chaos.Fault(r.dice, r.kinds)
	}
	var scene chaos.Scene
	for _, move := range moves {
		// Beside another fault, a controlled shutdown would skip time that real clients are to live through.
		if inspect.Survey(c, move.Partition, &scene); move.Verb == "stop" && !scene.Calm() {
			continue
		}
		line, brokers := r.aimer.Aim(move, &scene)
		if line == "" {
			continue
		}
		if move.Repair() == chaos.Start { // what was down before is not the run's to start
			brokers = slices.DeleteFunc(brokers, func(id int32) bool { return scene.State(id) == chaos.Down })
		}
		r.faults++
		return outage{r.step(c, line), move.Repair(), brokers}
	}
	return outage{}
}

func (r *Run) mend(c *core.Cluster) {
	var scene chaos.Scene
	for _, o := range r.schedule.Mendable(r.now) {
		if o.fault != nil {
			r.hands.End(c, r.now, o.fault)
		}
		inspect.Survey(c, 0, &scene)
		for _, line := range scene.Revival(o.repair, o.brokers) {
			r.step(c, line)
		}
	}
}

func (r *Run) step(c *core.Cluster, line string) *core.Fault {
	fault, err := r.hands.Step(c, r.now, line)
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("chaos drew %q: %w", line, err))
	}
	return fault
}
