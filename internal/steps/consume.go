package steps

import (
	"math"
	"time"

	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/workload"
)

const maxRowsPerRecord = 1_000_000

func init() {
	define(Definition{
		Verb: "consume", Group: Workloads,
		Usage: "TOPIC[/P] [group=G] [share=G] [ack=accept|release|reject|none] [renew=D] [max=N] [skip=N] " +
			"[rows=N] [poll=N] [rate=N] [auto-commit=on|off] [interval=D] [reset=earliest|latest|none] " +
			"[isolation=read_committed|read_uncommitted] [timeout=D] [client=ID] [background] [for=D] [name=N]",
		Summary: "Reads with a simulated consumer until it has handled max rows or reached the end, and closes. A record holds `rows` rows; the first `skip` rows are read and discarded; a poll takes up to `poll` records. " +
			"The defaults are no auto-commit, reset=earliest, and 1 for rows and poll. " +
			"In the background it stays open until `end`. " +
			"With `share` it is a member of a share group, and acknowledges each handled record as `ack` says, " +
			"by default with accept. With `renew` it renews the locks of those that it still holds, that often.",
		Example: "consume orders max=10",
		Parse:   parseConsume,
	})
}

func parseConsume(a *Args) Action {
	m := a.manner()
	settings := a.shareSettings()
	wants := workload.Appetite{
		Max: int(a.Int("max", math.MaxInt, 0, math.MaxInt)), Skip: int(a.Int("skip", 0, 0, math.MaxInt)),
		Rows: int(a.Int("rows", 1, 1, maxRowsPerRecord)), Poll: int(a.Int("poll", 1, 1, math.MaxInt32)),
		Pace: a.pace(), Timeout: a.limit("timeout", simclient.DefaultAPITimeout), Stays: m.stays(),
	}
	return m.action(func(all *workload.Set) (workload.Workload, error) { return all.Consume(wants, settings), nil })
}

func (a *Args) consumerSettings() simclient.ConsumerSettings {
	s := simclient.ConsumerSettings{ClientID: a.Text("client", "consumer"), Group: a.Text("group", ""),
		ReadCommitted: a.readsCommitted(readUncommitted)}
	policies := map[string]simclient.Reset{"earliest": simclient.ResetEarliest, "latest": simclient.ResetLatest,
		"none": simclient.ResetNone}
	s.Reset = policies[a.Choice("reset", "earliest", "earliest", "latest", "none")]
	if interval := a.limit("interval", 5*time.Second); a.Switch("auto-commit", false) {
		if s.AutoCommit = interval; s.Group == "" {
			a.Failf("auto-commit needs a group to commit for; give group=NAME")
		}
	}
	name := a.topicOrPartition()
	s.Topic, s.Partition = name.Topic, name.Index
	return s
}

// The values of isolation.level.
const (
	readCommitted   = "read_committed"
	readUncommitted = "read_uncommitted"
)

func (a *Args) readsCommitted(fallback string) bool {
	return a.Choice("isolation", fallback, readCommitted, readUncommitted) == readCommitted
}
