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
				return cmp.Or(c.SkipUnless(d, func() bool { return ctx.Err() != nil }), ctx.Err())
			})
		},
	})
	plain("settle", Time, (*core.Cluster).Settle, "Advances until no leader, ISR, fencing or log end has changed for 20 s, or longer if the configured timeouts need it. Fails after 10 minutes.")
	define(Definition{
		Verb: "sleep", Group: Time, Usage: "DURATION", Example: "sleep 10ms",
		Summary: "Waits in real time, so that real clients live through it. Where there can be none, it is `advance`.",
		Parse: func(a *Args) Action {
			d := a.Duration()
			return func(ctx *Context) error {
				if err := ctx.Do(func(*core.Cluster) error { return nil }); err != nil {
					return err
				}
				_, err := ctx.Host.Await(ctx, d, func(*core.Cluster) bool { return false })
				return err
			}
		},
	})
}
