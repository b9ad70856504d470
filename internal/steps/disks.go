package steps

import (
	"strconv"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	define(Definition{
		Verb: "corrupt", Group: Logs, Usage: "TOPIC/P OFFSET [broker=B]", Example: "corrupt orders/0 0",
		Summary: "Damages one replica's copy of the batch at OFFSET, the leader's by default, so that it fails its " +
			"checksum. `heal` does not mend it.",
		Parse: parseCorrupt,
	})
	defineBrokerFault[faults.FillDisk]("fill-disk", Brokers, "The broker halts at its next write, within 5 s, and "+
		"cannot start. It starts again when the fault ends.")
	defineFault(Definition{
		Verb: "slow-disk", Group: Brokers, Usage: "B... DURATION", Example: "slow-disk 2 5s",
		Summary: "Each append takes that long, as leader and as follower. Heartbeats go on, so no leader is replaced.",
		Parse: func(a *Args) Action {
			takes := a.LastDuration()
			return brokerFault(a, func(ids []int32) faults.Fault { return faults.SlowDisk{Brokers: ids, Takes: takes} })
		},
	}, func(f faults.SlowDisk) []grammar.Token {
		return []grammar.Token{brokerWord(f.Brokers), grammar.Word(f.Takes)}
	})
	defineFault(Definition{
		Verb: "skew", Group: Brokers, Usage: "B... DURATION", Example: "skew 2 -2h",
		Summary: "Sets the broker's wall clock ahead or, with a minus sign, behind. Timestamp checks, LogAppendTime " +
			"and retention go by it.",
		Parse: func(a *Args) Action {
			by := a.LastSignedDuration()
			return brokerFault(a, func(ids []int32) faults.Fault { return faults.Skew{Brokers: ids, By: by} })
		},
	}, func(f faults.Skew) []grammar.Token { return []grammar.Token{brokerWord(f.Brokers), grammar.Word(f.By)} })
}

func parseCorrupt(a *Args) Action {
	name, word, chosen := a.Partition(), a.Word("an offset"), a.BrokerOption("broker")
	offset, err := strconv.ParseInt(word, 10, 64)
	if err != nil || offset < 0 {
		a.Failf("%q is not an offset; write a whole number from 0 on", grammar.Shorten(word))
	}
	return direct(func(ctx *Context, c *core.Cluster) error {
		id, err := chosen.one(ctx, c)
		if err != nil {
			return err
		}
		return c.Corrupt(name.Topic, name.Index, offset, id)
	})
}
