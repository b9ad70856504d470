package steps

import (
	"math"

	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/workload"
)

func init() {
	define(Definition{
		Verb: "commit", Group: Workloads, Usage: "[group=G] [handled | TOPIC/P offset=N] [background] [name=N]",
		Summary: "Commits the positions of the last consumer, or of the group's last: past all it has polled or, with handled, past the records that it has wholly handled. " +
			"With an offset, or once the consumer has closed, it commits from outside, which Kafka allows only while the group has no members.",
		Example: "commit group=billing orders/0 offset=0",
		Parse:   parseCommit,
	})
}

func parseCommit(a *Args) Action {
	m := a.manner()
	group, handled, offset := a.Text("group", ""), a.Flag("handled"), a.Int("offset", -1, 0, math.MaxInt64)
	var target grammar.PartitionName
	if group == "" && len(a.Words()) > 0 && (offset < 0 || len(a.Words()) > 1) {
		group = a.Word("")
	}
	if offset >= 0 || a.HasWord() {
		target = a.topicOrPartition()
	}
	if offset >= 0 && (group == "" || handled) {
		a.Failf("an offset goes with a group and a partition, as in: commit group=billing orders/0 offset=5")
	}
	return m.action(func(all *workload.Set) (workload.Workload, error) {
		if offset >= 0 {
			return all.CommitOffset(group, target, offset), nil
		}
		return all.CommitPositions(group, target, handled)
	})
}
