package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
)

const (
	// longestOutage outlasts a failover and the lag window.
	longestOutage = 20 * time.Second
	longestChaos  = 24 * time.Hour
)

func init() {
	define(Definition{
		Verb: "chaos", Group: Brokers, Usage: "for=D [faults=LIST] [seed=S]", Example: "chaos for=1s faults=stall,kill seed=7",
		Summary: "Draws faults from the seed while D passes, in real time if there can be real clients, and prints each. It undoes each in turn, and the rest at its end. " +
			"LIST is " + strings.Join(chaos.DefaultKinds(), ",") + " by default, and may name " + strings.Join(chaos.Kinds(), ", ") + ".",
		Parse: parseChaos,
	})
}

func parseChaos(a *Args) Action {
	lasts, seed := a.Span("for", 0), a.randomSeed()
	if lasts < time.Millisecond || lasts > longestChaos {
		a.Failf("give for= a duration from 1ms to 24h, such as for=30s")
	}
	kinds, err := chaos.CheckKinds(strings.Split(a.Text("faults", strings.Join(chaos.DefaultKinds(), ",")), ","))
	if err != nil {
		a.Failf("%w", err)
	}
	return func(ctx *Context) error {
		s := &storm{ctx: ctx, kinds: kinds, aimer: chaos.Aimer{MaxCrashed: chaos.NoLimit}, scale: min(lasts/2, longestOutage)}
		if err := ctx.Do(func(c *core.Cluster) error { s.dice = c.Random(fmt.Sprint("chaos ", seed)); return nil }); err != nil {
			return err
		}
		s.tell(grammar.Print("chaos", grammar.Option("for", lasts), grammar.Option("faults", strings.Join(kinds, ",")), grammar.Option("seed", seed)))
		return errors.Join(s.rage(lasts), s.mendUntil(math.MaxInt64))
	}
}

// storm is one run of the step chaos. It counts time by its own waits, so that the same seed draws
// the same faults on any host.
type storm struct {
	ctx   *Context
	dice  *rand.Rand
	kinds []string
	aimer chaos.Aimer
	scale time.Duration // the longest that a fault or a lull lasts
	open  []outage
	now   time.Duration
}

// outage is something that the storm broke and has yet to mend.
type outage struct {
	until   time.Duration
	fault   *core.Fault
	repair  string
	brokers []int32
}

func (s *storm) rage(lasts time.Duration) error {
	for now, nextFault := time.Duration(0), time.Duration(0); now < lasts; {
		if now == nextFault {
			if err := s.strike(now); err != nil {
				return err
			}
			nextFault += s.span()
		}
		next := min(lasts, nextFault)
		for _, o := range s.open {
			next = min(next, o.until)
		}
		if _, err := s.ctx.Host.Await(s.ctx, next-now, func(*core.Cluster) bool { return false }); err != nil {
			return err
		}
		now, s.now = next, next
		if err := s.mendUntil(now); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) span() time.Duration {
	return max(time.Millisecond, (s.scale * time.Duration(1+s.dice.IntN(20)) / 20).Round(time.Millisecond))
}

func (s *storm) strike(now time.Duration) error {
	move, until := chaos.Fault(s.dice, s.kinds), now+s.span()
	var line string
	var brokers []int32
	err := s.ctx.Do(func(c *core.Cluster) error {
		var scene chaos.Scene
		// Beside another fault, a controlled shutdown would skip time that real clients are to live through.
		if inspect.Survey(c, move.Partition, &scene); move.Verb != "stop" || scene.Calm() {
			line, brokers = s.aimer.Aim(move, &scene)
		}
		if move.Repair() == chaos.Start { // what was down before is not the storm's to start
			brokers = slices.DeleteFunc(brokers, func(id int32) bool { return scene.State(id) == chaos.Down })
		}
		return nil
	})
	if err != nil || line == "" {
		return err
	}
	result, err := s.run(line)
	fault, _ := result.(*core.Fault)
	s.open = append(s.open, outage{until, fault, move.Repair(), brokers})
	return err
}

// mendUntil undoes the outages that are over by an instant. It works after a cancellation too.
func (s *storm) mendUntil(now time.Duration) (err error) {
	s.open = slices.DeleteFunc(s.open, func(o outage) bool {
		if o.until <= now {
			err = errors.Join(err, s.mend(o))
		}
		return o.until <= now
	})
	return err
}

func (s *storm) mend(o outage) error {
	var lines []string
	if o.fault != nil {
		s.tell(fmt.Sprintf("  at %v: end of: %s", s.now, o.fault.Text))
	}
	err := s.ctx.Do(func(c *core.Cluster) error {
		EndFault(c, o.fault)
		var scene chaos.Scene
		inspect.Survey(c, 0, &scene)
		lines = scene.Revival(o.repair, o.brokers)
		return nil
	})
	for _, line := range lines {
		_, failure := s.run(line)
		err = errors.Join(err, failure)
	}
	return err
}

func (s *storm) run(line string) (any, error) {
	step, err := parseLine(line, nil)
	if err != nil {
		return nil, err
	}
	s.ctx.printLater(line + "\n")
	s.tell(fmt.Sprintf("  at %v: %s", s.now, line))
	return s.ctx.Step(context.WithoutCancel(s.ctx), step, io.Discard)
}

func (s *storm) tell(line string) {
	if s.ctx.Chaos != nil {
		s.ctx.Chaos(line)
	}
}
