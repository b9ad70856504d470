package broker

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/havoc"
)

// Chaos draws faults from a seed while d passes in real time, so that clients live through them.
// The kinds are by default stall, isolate, kill, stop and pause. Before it returns,
// also when ctx ends, it heals and restarts what it broke; [Cluster.Settle] then lets that take effect.
// The end of ctx gives an error, but does not fail the test. A test that fails later logs the seed and the faults.
func (c *Cluster) Chaos(ctx context.Context, d time.Duration, seed uint64, kinds ...faults.ChaosKind) error {
	return c.spend(ctx, "chaos", append(chaosOptions(seed, kinds), grammar.Option("for", d))...)
}

// StartChaos is [Cluster.Chaos] in the background, until [Cluster.EndChaos] and for a day at most. Faults come about
// once in every, or with 0 at the default rate. They follow cluster time, so they also strike while it is skipped.
func (c *Cluster) StartChaos(seed uint64, every time.Duration, kinds ...faults.ChaosKind) error {
	options := append(chaosOptions(seed, kinds), grammar.Word("background"))
	if every != 0 {
		options = append(options, grammar.Option("rate", fmt.Sprintf("%g/h", float64(time.Hour)/float64(every))))
	}
	return c.do("chaos", options...)
}

// EndChaos ends what [Cluster.StartChaos] began, and heals and restarts what it broke.
func (c *Cluster) EndChaos() error { return c.do("end", grammar.Word(havoc.DefaultName)) }

func chaosOptions(seed uint64, kinds []faults.ChaosKind) []grammar.Token {
	options := []grammar.Token{grammar.Option("seed", seed)}
	if len(kinds) > 0 {
		options = append(options, grammar.Option("faults", strings.Join(chaos.Names(kinds), ",")))
	}
	return options
}

func (c *Cluster) noteChaos(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.test != nil {
		c.chaos = append(c.chaos, line)
	}
}

func (c *Cluster) chaosReport() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.chaos) == 0 {
		return ""
	}
	return "ksim: faults drawn:\n" + strings.Join(c.chaos, "\n") + "\n"
}
