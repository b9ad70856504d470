package steps

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

func init() {
	define(Definition{
		Verb: "status", Group: Checks, Example: "status",
		Summary: "Prints brokers, partitions with each replica's log end, groups, faults and parked requests.",
		Parse: func(*Args) Action {
			return direct(func(ctx *Context, c *core.Cluster) error {
				status := StatusOf(c)
				ctx.Result = status
				ctx.printLater(status.String())
				return nil
			})
		},
	})
}

// Status is the whole cluster at one instant, as GET /status returns it.
type Status struct {
	Time time.Time `json:"time"`
	// ElapsedMillis is cluster time since the start, of which SkippedMillis were skipped.
	ElapsedMillis int64             `json:"elapsed_ms"`
	SkippedMillis int64             `json:"skipped_ms"`
	Brokers       []core.BrokerView `json:"brokers"`
	Partitions    []PartitionStatus `json:"partitions"`
	Groups        []core.GroupView  `json:"groups"`
	Faults        []FaultStatus     `json:"faults"`
	Parked        []core.ParkedView `json:"parked"`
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
		Brokers: c.Brokers(), Partitions: []PartitionStatus{}, Groups: c.Groups(), Faults: []FaultStatus{}, Parked: c.Parked(),
	}
	for _, topic := range c.Metadata().Topics() {
		for i := range topic.Partitions {
			p := partitionStatus(c, topic.Name, int32(i))
			if !metadata.IsInternal(topic.Name) || slices.ContainsFunc(p.Logs, func(r core.ReplicaView) bool { return r.LogEnd > 0 }) {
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
	text := fmt.Sprintf("cluster time %v, of which %v skipped\n", time.Duration(s.ElapsedMillis)*time.Millisecond, time.Duration(s.SkippedMillis)*time.Millisecond)
	rows := []string{"BROKER\tADDRESS\tSTATE"}
	for _, b := range s.Brokers {
		state := b.State
		if b.Fenced {
			state += ", fenced"
		}
		if b.DiskFailed {
			state += ", disk failed"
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
	if len(s.Faults)+len(s.Parked) > 0 {
		text += "\n"
	}
	for _, f := range s.Faults {
		text += fmt.Sprintf("fault: %s (hits: %d)\n", f.Step, f.Hits)
	}
	return text + describeParked(s.Parked)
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
		rows = append(rows, fmt.Sprintf("%s/%d\t%s\t%d\t%s\t%s\t%s\t%s", p.Topic, p.Partition, leader, p.LeaderEpoch, trace.IDs(p.ISR), trace.IDs(p.ELR), highWatermark, strings.Join(ends, " ")))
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
		rows = append(rows, fmt.Sprintf("%v\t%s\t%s\t%d\t%d\t%s", Word(g.Group), known(int64(g.Coordinator)), g.State, g.Generation, len(g.Members), known(totalLag(g))))
	}
	return table(rows...)
}
