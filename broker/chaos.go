package broker

import (
	"context"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/steps/grammar"
)

// Chaos draws faults from a seed while d passes in real time, so that clients live through them.
// The kinds are names of steps, by default stall, isolate, kill, stop and pause. Before it returns,
// also when ctx ends, it heals and restarts what it broke; [Cluster.Settle] then lets that take effect.
// The end of ctx gives an error, but does not fail the test. A test that fails later logs the seed and the faults.
func (c *Cluster) Chaos(ctx context.Context, d time.Duration, seed uint64, kinds ...string) error {
	options := []grammar.Token{grammar.Option("for", d), grammar.Option("seed", seed)}
	if len(kinds) > 0 {
		options = append(options, grammar.Option("faults", strings.Join(kinds, ",")))
	}
	return c.spend(ctx, "chaos", options...)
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
