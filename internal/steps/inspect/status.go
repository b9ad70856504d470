// Package inspect describes a cluster to its user, as values for JSON and as text: its status, the logs of its
// replicas side by side, and its latest events. It changes nothing.
package inspect

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/trace"
)

// Status is the whole cluster at one instant, as GET /status returns it.
type Status struct {
	Time time.Time `json:"time"`
	// ElapsedMillis is cluster time since the start, of which SkippedMillis were skipped.
	ElapsedMillis int64               `json:"elapsed_ms"`
	SkippedMillis int64               `json:"skipped_ms"`
	Controller    core.ControllerView `json:"controller"`
	Brokers       []core.BrokerView   `json:"brokers"`
	Partitions    []PartitionStatus   `json:"partitions"`
	Groups        []core.GroupView    `json:"groups"`
	Faults        []FaultStatus       `json:"faults"`
	Parked        []core.ParkedView   `json:"parked"`
	Quotas        []QuotaStatus       `json:"quotas"`
	Throttles     []quota.Throttles   `json:"throttles"`
}

// PartitionStatus is a partition with the log of each replica.
type PartitionStatus struct {
	core.PartitionView
	Logs []core.ReplicaView `json:"logs"`
}

// FaultStatus is a fault in force.
type FaultStatus struct {
	Step string `json:"step"`
	Name string `json:"name"`
	Hits int    `json:"hits"`
}

// StatusOf describes a cluster. It leaves out the partitions of internal topics that were never written.
func StatusOf(c *core.Cluster) Status {
	s := Status{
		Time: c.Date(), ElapsedMillis: c.Now().Milliseconds(), SkippedMillis: c.Skipped().Milliseconds(),
		Brokers: c.Brokers(), Partitions: []PartitionStatus{}, Groups: c.Groups(), Faults: []FaultStatus{},
		Parked: c.Parked(), Quotas: quotaStatuses(c), Throttles: c.Throttles(), Controller: c.Controller(),
	}
	for _, topic := range c.Metadata().Topics() {
		for i := range topic.Partitions {
			p := partitionStatus(c, topic.Name, int32(i))
			if !metadata.IsInternal(topic.Name) ||
				slices.ContainsFunc(p.Logs, func(r core.ReplicaView) bool { return r.LogEnd > 0 }) {
				s.Partitions = append(s.Partitions, p)
			}
		}
	}
	for _, f := range c.Faults() {
		s.Faults = append(s.Faults, FaultStatus{Step: f.Text, Name: f.Name, Hits: f.Hits()})
	}
	return s
}

func partitionStatus(c *core.Cluster, topic string, index int32) PartitionStatus {
	view, _ := c.Partition(topic, index) // it exists
	p := PartitionStatus{PartitionView: view, Logs: []core.ReplicaView{}}
	for _, id := range view.Replicas {
		if log, _, err := c.Replica(topic, index, id); err == nil { // else the broker was removed
			p.Logs = append(p.Logs, log)
		}
	}
	return p
}

func (s Status) String() string {
	text := fmt.Sprintf("cluster time %v, of which %v skipped\n",
		time.Duration(s.ElapsedMillis)*time.Millisecond, time.Duration(s.SkippedMillis)*time.Millisecond)
	if s.Controller.State != "running" {
		text += "the controller is " + s.Controller.State + "\n"
	}
	mixed := slices.ContainsFunc(s.Brokers, func(b core.BrokerView) bool {
		return b.KafkaVersion != s.Brokers[0].KafkaVersion
	})
	rows := []string{"BROKER\tADDRESS\tSTATE"}
	for _, b := range s.Brokers {
		state := b.State
		if b.Fenced {
			state += ", fenced"
		}
		if b.DiskFailed {
			state += ", disk failed"
		}
		if mixed {
			state += ", Kafka " + b.KafkaVersion
		}
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s", b.ID, b.Address, state))
	}
	text += "\n" + table(rows...)
	if len(s.Partitions) > 0 {
		text += "\n" + partitionTable(s.Partitions)
	}
	if len(s.Groups) > 0 {
		text += "\n" + groupTable(s.Groups)
	}
	if len(s.Faults)+len(s.Parked)+len(s.Quotas)+len(s.Throttles) > 0 {
		text += "\n"
	}
	for _, f := range s.Faults {
		text += fmt.Sprintf("fault: %s (hits: %d)\n", f.Step, f.Hits)
	}
	for _, q := range s.Quotas {
		text += q.String() + "\n"
	}
	return text + DescribeThrottles(s.Throttles) + DescribeParked(s.Parked)
}

func partitionTable(partitions []PartitionStatus) string {
	rows := []string{"PARTITION\tLEADER\tEPOCH\tISR\tELR\tHIGH WATERMARK\tLOG END BY BROKER"}
	for _, p := range partitions {
		leader, highWatermark := "none", "-"
		if p.Leader != metadata.NoBroker {
			leader, highWatermark = fmt.Sprint(p.Leader), fmt.Sprint(p.HighWatermark)
		}
		var ends []string
		for _, log := range p.Logs {
			ends = append(ends, fmt.Sprintf("%d:%d", log.Broker, log.LogEnd))
		}
		rows = append(rows, fmt.Sprintf("%s/%d\t%s\t%d\t%s\t%s\t%s\t%s", p.Topic, p.Partition, leader, p.LeaderEpoch,
			trace.IDs(p.ISR), trace.IDs(p.ELR), highWatermark, strings.Join(ends, " ")))
	}
	return table(rows...)
}

func groupTable(groups []core.GroupView) string {
	known := func(n int64) string {
		if n < 0 {
			return "-"
		}
		return fmt.Sprint(n)
	}
	rows := []string{"GROUP\tCOORDINATOR\tSTATE\tGENERATION\tMEMBERS\tLAG"}
	for _, g := range groups {
		if g.IsShare {
			g.State += " (share)"
		}
		rows = append(rows, fmt.Sprintf("%v\t%s\t%s\t%d\t%d\t%s", grammar.Word(g.Group), known(int64(g.Coordinator)),
			g.State, g.Generation, len(g.Members), known(TotalLag(g))))
	}
	return table(rows...)
}

// TotalLag is -1 where it is not known, so that waiting for zero does not end before the group has begun.
func TotalLag(g core.GroupView) (lag int64) {
	if len(g.Offsets) == 0 || slices.ContainsFunc(g.Offsets, func(o core.OffsetView) bool { return o.Lag < 0 }) {
		return -1
	}
	for _, o := range g.Offsets {
		lag += o.Lag
	}
	return lag
}

// DescribeParked lists parked requests, one to a line.
func DescribeParked(parked []core.ParkedView) string {
	var text strings.Builder
	for _, p := range parked {
		line := fmt.Sprintf("parked on broker %d: %s of client %q %s",
			p.Broker, p.API, p.ClientID, grammar.Shorten(strings.Join(p.Partitions, " ")))
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return text.String()
}

// table aligns rows whose cells are separated by tabs.
func table(rows ...string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.Join(rows, "\n")) // a strings.Builder does not fail
	_ = w.Flush()
	return text.String()
}
