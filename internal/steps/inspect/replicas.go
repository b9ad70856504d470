package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/trace"
)

// ReplicaTable is a partition's logs side by side.
type ReplicaTable struct {
	core.PartitionView
	Logs []ReplicaRow `json:"logs"`
}

// ReplicaRow is one of them.
type ReplicaRow struct {
	core.ReplicaView
	// Role is "leader", "in sync" or "out of sync", and State is its broker's.
	Role   string     `json:"role"`
	State  string     `json:"state"`
	Epochs []EpochRun `json:"epochs"`
	// DivergesAt is the first offset at which it holds a record that the leader lacks, or -1.
	DivergesAt int64 `json:"diverges_at"`
}

// EpochRun is the offsets of one leader epoch in a log.
type EpochRun struct {
	Epoch int32 `json:"epoch"`
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// ReplicaTables describes one partition, one topic or, without a name, all but the internal topics.
func ReplicaTables(c *core.Cluster, only grammar.PartitionName) []ReplicaTable {
	tables, states := []ReplicaTable{}, map[int32]string{}
	for _, b := range c.Brokers() {
		states[b.ID] = b.State
	}
	for _, topic := range c.Metadata().Topics() {
		for index := range int32(len(topic.Partitions)) {
			if topic.Name == only.Topic && (only.Index < 0 || only.Index == index) ||
				only.Topic == "" && !metadata.IsInternal(topic.Name) {
				tables = append(tables, replicaTable(c, grammar.PartitionName{Topic: topic.Name, Index: index}, states))
			}
		}
	}
	return tables
}

func replicaTable(c *core.Cluster, name grammar.PartitionName, states map[int32]string) ReplicaTable {
	view, _ := c.Partition(name.Topic, name.Index) // it exists
	t, leader := ReplicaTable{PartitionView: view, Logs: []ReplicaRow{}}, -1
	for _, id := range slices.Sorted(slices.Values(view.Replicas)) {
		log, batches, err := c.Replica(name.Topic, name.Index, id)
		if err != nil {
			continue // the broker was removed
		}
		row := ReplicaRow{
			ReplicaView: log, Role: "out of sync", State: states[id], Epochs: epochRuns(batches, log.LogStart),
			DivergesAt: -1,
		}
		if id == view.Leader {
			row.Role, leader = "leader", len(t.Logs)
		} else if slices.Contains(view.ISR, id) {
			row.Role = "in sync"
		}
		t.Logs = append(t.Logs, row)
	}
	for i := range t.Logs {
		if leader >= 0 {
			t.Logs[i].DivergesAt = t.Logs[i].divergence(t.Logs[leader])
		}
	}
	return t
}

func epochRuns(batches []*batch.Batch, start int64) []EpochRun {
	runs := []EpochRun{}
	for _, b := range batches {
		if n := len(runs); n > 0 && runs[n-1].Epoch == b.LeaderEpoch() {
			runs[n-1].Last = b.Last
		} else {
			runs = append(runs, EpochRun{b.LeaderEpoch(), max(b.Base, start), b.Last})
		}
	}
	return runs
}

// divergence passes over what the leader has deleted or compacted away.
func (r ReplicaRow) divergence(leader ReplicaRow) int64 {
	for _, own := range r.Epochs {
		at := max(own.First, leader.LogEnd)
		for _, other := range leader.Epochs {
			if other.Epoch != own.Epoch && other.Last >= own.First {
				at = min(at, max(own.First, other.First))
			}
		}
		if at <= own.Last {
			return at
		}
	}
	return -1
}

func (t ReplicaTable) String() string {
	leader := fmt.Sprint("leader ", t.Leader)
	if t.Leader == metadata.NoBroker {
		leader = "no leader"
	}
	rows := []string{"  BROKER\tROLE\tHW\tEND\tOFFSETS BY EPOCH"}
	for _, r := range t.Logs {
		role := r.Role
		if r.State != "running" {
			role += ", " + r.State
		}
		rows = append(rows, fmt.Sprintf("  %d\t%s\t%d\t%d\t%s",
			r.Broker, role, r.HighWatermark, r.LogEnd, r.describeLog()))
	}
	return fmt.Sprintf("%s/%d: %s in epoch %d, ISR %s\n%s",
		t.Topic, t.Partition, leader, t.LeaderEpoch, trace.IDs(t.ISR), table(rows...))
}

func (r ReplicaRow) describeLog() string {
	const mostRuns = 8
	var words []string
	if len(r.Epochs) == 0 {
		return "empty"
	} else if len(r.Epochs) > mostRuns {
		words = append(words, "...")
	}
	for _, run := range r.Epochs[max(0, len(r.Epochs)-mostRuns):] {
		_, offsets, _ := strings.Cut(trace.Offsets(run.First, run.Last+1), " ")
		words = append(words, fmt.Sprintf("[e%d %s]", run.Epoch, offsets))
	}
	if r.DivergesAt >= 0 {
		words = append(words, "<- the leader lacks "+trace.Offsets(r.DivergesAt, r.LogEnd))
	}
	return strings.Join(words, " ")
}

// TellingReplicas prints the few partitions that best explain a failure: those with the gravest
// findings, then those with a replica out of sync, then those with records.
func TellingReplicas(c *core.Cluster, report audit.Report) string {
	const mostShown = 5
	ranks := map[grammar.PartitionName]int{}
	for i, f := range slices.Backward(report.Findings) {
		ranks[grammar.PartitionName{Topic: f.Topic, Index: f.Partition}] = i - len(report.Findings)
	}
	rank := func(t ReplicaTable) int {
		switch found := ranks[grammar.PartitionName{Topic: t.Topic, Index: t.Partition}]; {
		case found < 0:
			return found
		case len(t.ISR) < len(t.Replicas):
			return 0
		case t.LogEnd > 0:
			return 1
		}
		return 2
	}
	tables := ReplicaTables(c, grammar.PartitionName{})
	slices.SortStableFunc(tables, func(a, b ReplicaTable) int { return rank(a) - rank(b) })
	var text strings.Builder
	for _, t := range tables[:min(len(tables), mostShown)] {
		text.WriteString(t.String())
	}
	if len(tables) > mostShown {
		fmt.Fprintf(&text, "(%d of %d partitions)\n", mostShown, len(tables))
	}
	return text.String()
}
