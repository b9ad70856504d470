package steps

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/havoc"
	"github.com/ksim/ksim/internal/steps/subject"
)

const (
	longestChaos     = 24 * time.Hour
	shortestChaosGap = 10 * time.Millisecond
)

func init() {
	define(Definition{
		Verb: "chaos", Group: Brokers, Usage: "for=D [faults=LIST] [rate=N] [seed=S] [background] [name=N]",
		Example: "chaos for=1s faults=stall,kill seed=7",
		Summary: "Draws faults from the seed while D passes, in real time if there can be real clients, and prints " +
			"each. It undoes each in turn, and the rest at its end. The rate is a number per second, or such as 6/m; " +
			"by default it is 40/m, or what gives 10 faults. In the background it follows cluster time, needs no D, " +
			"and lasts until `end`. LIST is " + strings.Join(chaos.DefaultKinds(), ",") +
			" by default, and may name " + strings.Join(chaos.Kinds(), ", ") + ".",
		Parse: parseChaos,
	})
	defineSubject(subject.Chaos, func(a *Args) Probe {
		name := a.optionalName()
		return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
			run, err := ctx.havocOn(c).Find(name)
			if err != nil {
				return nil, err
			}
			return subject.Observation{"running": !run.Over(), "faults": run.Faults()}, run.Err()
		}
	})
}

func parseChaos(a *Args) Action {
	m, plan := a.manner(), havoc.Plan{Gap: a.pace(), Seed: a.randomSeed()}
	if plan.Lasts = m.Lasts; m.Background && m.Lasts == 0 {
		plan.Lasts = longestChaos
	}
	var err error
	plan.Kinds, err = chaos.CheckKinds(strings.Split(a.Text("faults", strings.Join(chaos.DefaultKinds(), ",")), ","))
	switch {
	case plan.Lasts < time.Millisecond || plan.Lasts > longestChaos:
		a.Failf("give for= a duration from 1ms to 24h, such as for=30s")
	case plan.Gap != 0 && plan.Gap < shortestChaosGap:
		a.Failf("the rate of chaos is at most %d a second", time.Second/shortestChaosGap)
	case m.Name != "" && !m.Background:
		a.Failf("only chaos in the background has a name")
	case err != nil:
		a.Failf("%w", err)
	}
	headline := []grammar.Token{
		grammar.Option("for", plan.Lasts), grammar.Option("faults", strings.Join(plan.Kinds, ",")),
		grammar.Option("seed", plan.Seed),
	}
	if plan.Gap != 0 {
		headline = append(headline, grammar.Option("rate", fmt.Sprintf("%.6g/m", 1/plan.Gap.Minutes())))
	}
	return func(ctx *Context) error {
		hands := &chaosHands{ended: ctx.Ended, tell: ctx.Chaos, print: func(string) {}}
		if hands.tell == nil {
			hands.tell = func(string) {}
		}
		hands.tell(grammar.Print("chaos", headline...))
		if m.Background {
			return ctx.Do(func(c *core.Cluster) error {
				return ctx.havocOn(c).Start(c, cmp.Or(m.Name, havoc.DefaultName), havoc.New(c, plan, hands))
			})
		}
		hands.print = ctx.printLater
		return rage(ctx, plan, hands)
	}
}

// rage mends what it broke after a cancellation too.
func rage(ctx *Context, plan havoc.Plan, hands havoc.Hands) error {
	var run *havoc.Run
	err := ctx.Do(func(c *core.Cluster) error { run = havoc.New(c, plan, hands); run.Act(c); return nil })
	for err == nil && !run.Over() {
		if _, err = ctx.Host.Await(ctx, run.Wait(), func(*core.Cluster) bool { return false }); err == nil {
			err = ctx.Do(func(c *core.Cluster) error { run.Act(c); return nil })
		}
	}
	return cmp.Or(err, ctx.Do(func(c *core.Cluster) error { run.Stop(c); return run.Err() }))
}

// havocOn must be called inside Host.Do. A cluster that was reset starts without chaos.
func (r *Runner) havocOn(c *core.Cluster) *havoc.Background {
	if r.havocHome != c {
		r.havoc, r.havocHome = &havoc.Background{}, c
	}
	return r.havoc
}

// chaosHands runs each step on a runner of its own, which leaves the meaning of `last` to the user's steps.
type chaosHands struct {
	ended       func() error
	tell, print func(string)
}

func (h *chaosHands) Step(c *core.Cluster, at time.Duration, line string) (*core.Fault, error) {
	step, err := parseLine(line, nil)
	if err != nil {
		return nil, err
	}
	h.print(line + "\n")
	h.tell(fmt.Sprintf("  at %v: %s", at, line))
	result, err := (&Runner{Host: &Offline{Cluster: c}, Ended: h.ended}).Step(context.Background(), step, io.Discard)
	fault, _ := result.(*core.Fault)
	return fault, err
}

func (h *chaosHands) End(c *core.Cluster, at time.Duration, fault *core.Fault) {
	h.tell(fmt.Sprintf("  at %v: end of: %s", at, fault.Text))
	EndFault(c, fault)
}
