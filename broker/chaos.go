package broker

import (
	"context"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/steps"
)

// Chaos draws faults from a seed while d passes in real time, so that clients live through them.
// The kinds are names of steps, by default stall, isolate, kill, stop and pause. Before it returns,
// also when ctx ends, it heals and restarts what it broke; [Cluster.Settle] then lets that take effect.
// The end of ctx gives an error, but does not fail the test.
func (c *Cluster) Chaos(ctx context.Context, d time.Duration, seed uint64, kinds ...string) error {
	options := []steps.Token{steps.Option("for", d), steps.Option("seed", seed)}
	if len(kinds) > 0 {
		options = append(options, steps.Option("faults", strings.Join(kinds, ",")))
	}
	return c.spend(ctx, "chaos", options...)
}
