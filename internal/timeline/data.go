package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// These are the JSON that the page reads. page/types.js describes their fields.
type (
	run struct {
		Title      string       `json:"title"`
		Failure    string       `json:"failure"`
		Version    string       `json:"version"`
		Now        int64        `json:"now"`
		Audit      audit.Report `json:"audit"`
		Dropped    []string     `json:"dropped"`
		Horizon    uint64       `json:"horizon"`
		Events     []event      `json:"events"`
		Acts       []act        `json:"acts"`
		Script     *Script      `json:"script,omitempty"`
		Case       *Case        `json:"case,omitempty"`
		Brokers    []condition  `json:"brokers"`
		Faults     []fault      `json:"faults"`
		Partitions []*partition `json:"partitions"`

		byName   map[trace.Partition]*partition
		topicIDs map[metadata.TopicID]int64
	}
	stamp struct {
		Sequence uint64 `json:"seq"`
		At       int64  `json:"at"`
	}
	event struct {
		stamp
		Kind   string `json:"kind"`
		Broker int32  `json:"broker"`
		Text   string `json:"text"`
		Topic  string `json:"topic,omitempty"`
		Index  int32  `json:"index,omitempty"`
		Epoch  int32  `json:"epoch,omitempty"`
		Offset int64  `json:"offset,omitempty"`
		End    int64  `json:"end,omitempty"`
		Key    string `json:"key,omitempty"`
	}
	condition struct {
		stamp
		Broker     int32  `json:"broker"`
		State      string `json:"state"`
		Kafka      string `json:"kafka"`
		Fenced     bool   `json:"fenced"`
		DiskFailed bool   `json:"diskFailed"`
	}
	fault struct {
		stamp
		ID      uint64  `json:"id"`
		Ended   bool    `json:"ended"`
		Text    string  `json:"text"`
		Brokers []int32 `json:"brokers,omitempty"`
	}
	partition struct {
		Topic    string               `json:"topic"`
		Index    int32                `json:"index"`
		Internal bool                 `json:"internal"`
		States   []assignment         `json:"states"`
		Logs     map[int32][][8]int64 `json:"logs"`
		Commits  []commit             `json:"commits,omitempty"`
		Records  []Record             `json:"records,omitempty"`
	}
	assignment struct {
		stamp
		TopicID  int64   `json:"topicId"`
		Leader   int32   `json:"leader"`
		Epoch    int32   `json:"epoch"`
		Replicas []int32 `json:"replicas,omitempty"`
		ISR      []int32 `json:"isr,omitempty"`
		ELR      []int32 `json:"elr,omitempty"`
	}
	commit struct {
		stamp
		Group  string `json:"group"`
		Offset *int64 `json:"offset"`
	}
)

// The roles in a change of a log.
const (
	roleFollows = iota
	roleLeads
	roleGone
)

var kindNames = map[trace.Kind]string{
	trace.Step: "step", trace.Broker: "broker", trace.Topic: "topic", trace.Election: "election", trace.ISRChange: "isr",
	trace.Truncation: "truncation",
	trace.Group:      "group", trace.Write: "write", trace.Answer: "ack", trace.Notice: "notice", trace.Client: "client",
}

func stampOf(s trace.Stamp) stamp { return stamp{s.Sequence, s.At.Microseconds()} }

func (s *Snapshot) data() *run {
	r := &run{
		Title: s.Title, Failure: s.Failure, Version: s.version, Now: s.now.Microseconds(), Audit: s.audit,
		Brokers: []condition{}, Faults: []fault{}, Partitions: []*partition{},
		byName: map[trace.Partition]*partition{}, topicIDs: map[metadata.TopicID]int64{},
	}
	r.addEvents(s.history.Events())
	r.addActs(s.history.Acts)
	r.Script, r.Case = s.Script, s.Case
	r.addConditions(s.history)
	r.addPartitions(s.history)
	r.addLogs(s.history.Logs)
	r.addRecords(s)
	r.addLimits(s.history)
	r.Partitions = slices.AppendSeq(r.Partitions, maps.Values(r.byName))
	slices.SortFunc(r.Partitions, func(a, b *partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return r
}

func (r *run) partition(name trace.Partition) *partition {
	p := r.byName[name]
	if p == nil {
		p = &partition{Topic: name.Topic, Index: name.Index, Internal: metadata.IsInternal(name.Topic),
			States: []assignment{}, Logs: map[int32][][8]int64{}}
		r.byName[name] = p
	}
	return p
}

// topicNumber stands for a topic id in the page, which only compares them.
func (r *run) topicNumber(id metadata.TopicID) int64 {
	if r.topicIDs[id] == 0 {
		r.topicIDs[id] = int64(len(r.topicIDs)) + 1
	}
	return r.topicIDs[id]
}

func (r *run) addEvents(events []trace.Event) {
	r.Events = make([]event, len(events))
	for i, e := range events {
		shown := event{stamp: stampOf(trace.Stamp{Sequence: e.Sequence(), At: e.At}),
			Kind: cmp.Or(kindNames[e.Kind], "notice"), Broker: e.Broker, Text: e.Text()}
		switch e.Kind {
		case trace.Step:
			shown.Text = e.Note
		case trace.Group, trace.Client:
			shown.Key = e.Topic
		case trace.Topic, trace.Election, trace.ISRChange, trace.Truncation, trace.Write, trace.Answer:
			shown.Topic, shown.Index, shown.Epoch, shown.Offset, shown.End = e.Topic, e.Partition, e.Epoch, e.Offset, e.End
		}
		if e.Kind == trace.Answer && e.Code != code.None {
			shown.Kind = "error"
		}
		r.Events[i] = shown
	}
}

func (r *run) addConditions(h *trace.History) {
	for _, f := range h.Brokers.Facts {
		is, state := f.Value, cmp.Or(f.Value.State, "removed")
		r.Brokers = append(r.Brokers, condition{stampOf(f.Stamp), f.Key, state, is.Kafka, is.Fenced, is.DiskFailed})
	}
	for _, f := range h.Faults.Facts {
		shown := fault{stamp: stampOf(f.Stamp), ID: f.Key, Ended: f.Value == nil}
		if f.Value != nil {
			shown.Text, shown.Brokers = f.Value.Text, f.Value.Brokers
		}
		r.Faults = append(r.Faults, shown)
	}
}

func (r *run) addPartitions(h *trace.History) {
	for _, f := range h.Partitions.Facts {
		shown := assignment{stamp: stampOf(f.Stamp), Leader: metadata.NoBroker}
		if state := f.Value.State; state != nil {
			shown = assignment{shown.stamp, r.topicNumber(f.Value.TopicID), state.Leader, state.LeaderEpoch, state.Replicas,
				state.ISR, state.ELR}
		}
		p := r.partition(f.Key)
		p.States = append(p.States, shown)
	}
	for _, f := range h.Commits.Facts {
		shown := commit{stamp: stampOf(f.Stamp), Group: f.Key.Group}
		if f.Value.Exists {
			shown.Offset = &f.Value.Offset
		}
		p := r.partition(f.Key.Partition)
		p.Commits = append(p.Commits, shown)
	}
}

func (r *run) addLogs(logs trace.Logs) {
	logs.Replay(func(c trace.LogChange) {
		replica, role := &logs.Replicas[c.Replica-1], int64(roleFollows)
		if c.Gone {
			role = roleGone
		} else if c.Leads {
			role = roleLeads
		}
		byBroker := r.partition(replica.Partition).Logs
		byBroker[replica.Broker] = append(byBroker[replica.Broker],
			[8]int64{int64(c.Sequence), c.At.Microseconds(), c.Start, c.HighWatermark, c.End, int64(c.Epoch), role,
				r.topicNumber(replica.TopicID)})
	})
}

// addLimits says what the trace and the audit no longer have.
func (r *run) addLimits(h *trace.History) {
	r.Dropped = append([]string{}, r.Audit.Dropped...)
	note := func(applies bool, format string, args ...any) {
		if applies {
			r.Dropped = append(r.Dropped, fmt.Sprintf(format, args...))
		}
	}
	note(h.DroppedTraffic > 0, "the first %d writes and answers", h.DroppedTraffic)
	note(h.DroppedEvents > 0, "the first %d other events", h.DroppedEvents)
	note(h.DroppedActs > 0, "the first %d acts of consumers and transactions", h.DroppedActs)
	var at clock.Time
	for _, horizon := range []trace.Stamp{h.Logs.Horizon, h.Partitions.Horizon, h.Brokers.Horizon, h.Faults.Horizon,
		h.Commits.Horizon} {
		r.Horizon, at = max(r.Horizon, horizon.Sequence), max(at, horizon.At)
	}
	note(r.Horizon > 0, "the state of logs, leaders and commits up to %.3fs", at.Seconds())
}
