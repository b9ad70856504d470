package steps

import (
	"cmp"

	"github.com/ksim/ksim/internal/core"
)

func init() {
	define(Definition{
		Verb: "advance", Group: Time, Usage: "DURATION", Example: "advance 15s",
		Summary: "Skips cluster time, running every event that falls due at its own time. Real clients do not live through it.",
		Parse: func(a *Args) Action {
			d := a.Duration()
			return direct(func(ctx *Context, c *core.Cluster) error {
				return cmp.Or(c.SkipUnless(d, ctx.interrupted), ctx.Err())
			})
		},
	})
	define(Definition{
		Verb: "settle", Group: Time, Example: "settle",
		Summary: "Advances until no leader, ISR, fencing or log end has changed for 20 s, or longer if the configured timeouts need it. A coordinator's retries behind uncommitted records are no change. Fails after 10 minutes.",
		Parse:   func(*Args) Action { return direct(settle) },
	})
	define(Definition{
		Verb: "sleep", Group: Time, Usage: "DURATION", Example: "sleep 10ms",
		Summary: "Waits in real time, so that real clients live through it. Where there can be none, it is `advance`.",
		Parse: func(a *Args) Action {
			d := a.Duration()
			return func(ctx *Context) error {
				if err := ctx.note(); err != nil {
					return err
				}
				_, err := ctx.Host.Await(ctx, d, func(*core.Cluster) bool { return false })
				return err
			}
		},
	})
}

func settle(ctx *Context, c *core.Cluster) error {
	if err := c.SettleUnless(ctx.interrupted); err != nil {
		return &Unmet{err.Error()}
	}
	return ctx.Err()
}
