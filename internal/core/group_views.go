package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharegroup"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/replication"
)

// GroupView is a group as its coordinator knows it or, while none is ready, as the next one will.
type GroupView struct {
	Group string `json:"group"`
	// State is spelled as Kafka does: Empty, PreparingRebalance, CompletingRebalance or Stable,
	// and in a KIP-848 or streams group Assigning or Reconciling. Its generation is its epoch. A streams group
	// can also be NotReady.
	State      string `json:"state"`
	Generation int32  `json:"generation"`
	// Coordinator is the broker that the controller has chosen, or -1.
	Coordinator int32        `json:"coordinator"`
	Protocol    string       `json:"protocol"`
	IsShare     bool         `json:"-"`
	Members     []MemberView `json:"members"` // oldest first
	Offsets     []OffsetView `json:"offsets"` // by topic and partition
}

// MemberView is a member of a group.
type MemberView struct {
	ID         string `json:"id"`
	InstanceID string `json:"instance_id"`
	ClientID   string `json:"client_id"`
	Host       string `json:"host"`
	Leader     bool   `json:"leader"`
	// Assigned holds its partitions by topic, sorted.
	Assigned map[string][]int32 `json:"assigned"`
}

// OffsetView is a group's progress on a partition of a topic that it subscribes to or has committed on.
type OffsetView struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Committed is what OffsetFetch would answer: -1 if there is no commit. In a share group it is the lowest
	// offset that the group is not done with, and Lag leaves out those above it that it is.
	Committed int64  `json:"committed"`
	Metadata  string `json:"metadata"`
	// Lag counts the offsets up to the end of the leader's log from the commit, or without one from the
	// start of the log. It is 0 if they hold only transaction markers, aborted records and the gaps that
	// compaction leaves, and -1 while the partition has no leader.
	Lag int64 `json:"lag"`
}

// Groups describes every group, by name.
func (c *views) Groups() []GroupView {
	views := []GroupView{}
	if topic := c.Metadata().Topic(metadata.OffsetsTopic); topic != nil {
		for index, state := range topic.Partitions {
			known := coordinator.GroupsOn(c.nodes, c.Metadata(), int32(index))
			for _, id := range known.GroupIDs() {
				summary, _ := known.Summary(id)
				views = append(views, c.groupView(summary, known.Committed(id), state.Leader))
			}
		}
	}
	slices.SortStableFunc(views, func(a, b GroupView) int { return strings.Compare(a.Group, b.Group) })
	return views
}

// Group describes one group.
func (c *views) Group(name string) (GroupView, error) {
	if topic := c.Metadata().Topic(metadata.OffsetsTopic); topic != nil {
		index := coordinator.PartitionOf(topic, name)
		known := coordinator.GroupsOn(c.nodes, c.Metadata(), index)
		if summary, ok := known.Summary(name); ok {
			return c.groupView(summary, known.Committed(name), topic.Partitions[index].Leader), nil
		}
	}
	var names []string
	for _, g := range c.Groups() {
		names = append(names, g.Group)
	}
	if len(names) == 0 {
		return GroupView{}, fmt.Errorf("there is no group %q, nor any other yet", name)
	}
	return GroupView{}, fmt.Errorf("there is no group %q%s", name, suggest.Hint(name, names))
}

// GroupOffset describes a group's progress on a partition. A group that does not exist has made none.
func (c *views) GroupOffset(group, topic string, index int32) (OffsetView, error) {
	if _, err := c.findPartition(topic, index); err != nil {
		return OffsetView{}, err
	}
	var offsets groups.Offsets
	var summary groups.Summary
	if t := c.Metadata().Topic(metadata.OffsetsTopic); t != nil {
		known := coordinator.GroupsOn(c.nodes, c.Metadata(), coordinator.PartitionOf(t, group))
		if offsets = known.Committed(group); len(offsets) == 0 {
			summary, _ = known.Summary(group)
		}
	}
	p := groups.Partition{Topic: topic, Index: index}
	return c.progressView(summary, p, offsets[p]), nil
}

func (c *views) groupView(s groups.Summary, committed groups.Offsets, leader int32) GroupView {
	v := GroupView{
		Group: s.ID, State: s.State, Generation: s.Generation, Coordinator: leader, Protocol: s.Protocol,
		Members: []MemberView{}, Offsets: []OffsetView{}, IsShare: s.Type == sharegroup.TypeName,
	}
	progress := groups.Offsets{}
	for _, m := range s.Members {
		member := MemberView{
			ID: m.ID, InstanceID: m.InstanceID, ClientID: m.ClientID, Host: strings.TrimPrefix(m.Host, "/"),
			Leader: m.Leader, Assigned: map[string][]int32{},
		}
		for _, p := range m.Assigned {
			member.Assigned[p.Topic], progress[p] = append(member.Assigned[p.Topic], p.Index), nil
		}
		v.Members = append(v.Members, member)
	}
	maps.Copy(progress, committed)
	topics := slices.Clone(s.Subscribed)
	for _, p := range progress.Partitions() {
		topics = append(topics, p.Topic)
	}
	slices.Sort(topics)
	for _, name := range slices.Compact(topics) {
		if topic := c.Metadata().Topic(name); topic != nil {
			for index := range topic.Partitions {
				p := groups.Partition{Topic: name, Index: int32(index)}
				progress[p] = committed[p]
			}
		}
	}
	for _, p := range progress.Partitions() {
		v.Offsets = append(v.Offsets, c.progressView(s, p, progress[p]))
	}
	return v
}

func (c *views) progressView(of groups.Summary, p groups.Partition, committed groups.Offset) OffsetView {
	v := c.offsetView(p, committed)
	if of.Type == sharegroup.TypeName {
		share, _ := c.Share(of.ID, p.Topic, p.Index)
		v.Committed, v.Lag = share.Start, share.Lag
	}
	return v
}

func (c *views) offsetView(p groups.Partition, committed groups.Offset) OffsetView {
	v := OffsetView{Topic: p.Topic, Partition: p.Index, Committed: -1, Lag: -1}
	if committed != nil {
		v.Committed, v.Metadata = committed.Offset, committed.Metadata
	}
	if topic, err := c.findPartition(p.Topic, p.Index); err == nil {
		if part := c.nodes.Stored(topic.Partitions[p.Index].Leader, node.Key{
			TopicID: topic.ID, Index: p.Index,
		}); part != nil {
			v.Lag = lagFrom(part.Log, max(v.Committed, part.Log.Start()))
		}
	}
	return v
}

// lagFrom goes by the end of the log, since acknowledged records can lie above the high watermark. It is
// 0 if no record is left, since most clients commit no further than the last record that they got.
func lagFrom(log *replication.Log, offset int64) int64 {
	if hasRecords(log, offset, log.End()) {
		return log.End() - offset
	}
	return 0
}

// hasRecords reports whether a consumer could get a record from the offsets from first up to end.
func hasRecords(log *replication.Log, first, end int64) bool {
	for _, b := range log.From(first) {
		switch {
		case b.Base >= end:
			return false
		case b.IsControl() || b.Count() == 0 || log.Aborted(b):
		case int64(b.Count()) > b.Last-b.Base:
			return true
		default: // it was compacted
			if left := b.RecordsFrom(first); len(left) > 0 {
				return left[0].Offset < end
			}
		}
	}
	return false
}

// groupPartition returns the partition of the offsets topic that a group belongs to, or would.
func (c *views) groupPartition(group string) (PartitionView, error) {
	topic := c.Metadata().Topic(metadata.OffsetsTopic)
	if topic == nil {
		return PartitionView{}, fmt.Errorf("the group %q has no coordinator, as no client has looked for one yet",
			group)
	}
	return c.Partition(topic.Name, coordinator.PartitionOf(topic, group))
}

// GroupCoordinator returns the broker that the controller has chosen to coordinate a group.
func (c *views) GroupCoordinator(group string) (int32, error) {
	if _, err := c.Group(group); err != nil {
		return metadata.NoBroker, err
	}
	v, err := c.groupPartition(group)
	if err == nil && v.Leader == metadata.NoBroker {
		err = fmt.Errorf("the group %q has no coordinator, as %s/%d has no leader", group, v.Topic, v.Partition)
	}
	return v.Leader, err
}
