package core

import (
	"fmt"

	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/shareleader"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/replication"
)

// ShareView is a share group's progress on a partition: as its leader knows it or, until that has loaded it, as it is
// stored.
type ShareView struct {
	// Start is the lowest offset that the group is not done with, and StoredStart the one that the share coordinator
	// has. Each is -1 until there is one.
	Start, StoredStart int64
	// Lag counts the offsets that it is not done with, or is -1 while the partition has no leader.
	Lag int64
	// Acquired counts the offsets that are locked, and Released those that wait for another delivery.
	Acquired, Released int64
}

// Share describes a share partition. One that does not exist has made no progress.
func (c *views) Share(group, name string, index int32) (ShareView, error) {
	v := ShareView{Start: sharestate.Unset, StoredStart: sharestate.Unset, Lag: -1}
	topic, err := c.findPartition(name, index)
	if err != nil {
		return v, err
	}
	at, key := node.Key{TopicID: topic.ID, Index: index}, sharestate.Key{Group: group, Topic: topic.ID, Index: index}
	state, known := coordinator.ShareStateOf(c.nodes, c.Metadata(), key)
	if known {
		v.Start, v.StoredStart = state.Start, state.Start
	}
	part := c.nodes.Stored(topic.Partitions[index].Leader, at)
	if part != nil && part.Proc != nil {
		if loaded, ok := shareleader.Of(part.Proc, group).State(at); ok {
			state, v.Start = loaded, loaded.Start
		}
	}
	for _, s := range state.Spans {
		switch {
		case s.Delivery.IsFinal() && s.First == v.Start:
			v.Start = s.Last + 1
		case s.Delivery == sharestate.Acquired:
			v.Acquired += s.Size()
		case s.Delivery == sharestate.Available && s.Count > 0:
			v.Released += s.Size()
		}
	}
	if part != nil {
		v.Lag = unfinished(part.Log, state)
	}
	return v, nil
}

// ShareHome returns the partition of the state topic that has a share group's progress on a partition.
func (c *views) ShareHome(group, name string, index int32) (home int32, err error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return 0, err
	}
	states := c.Metadata().Topic(metadata.ShareStateTopic)
	if states == nil {
		return 0, fmt.Errorf("there is no share coordinator yet, as no share group has made %s",
			metadata.ShareStateTopic)
	}
	return coordinator.PartitionOf(states, sharestate.Key{Group: group, Topic: topic.ID, Index: index}.String()), nil
}

// ShareCoordinator returns the broker that the controller has chosen to lead that partition, or metadata.NoBroker.
func (c *views) ShareCoordinator(group, name string, index int32) (int32, error) {
	home, err := c.ShareHome(group, name, index)
	if err == nil {
		_, err = c.findShareGroup(group)
	}
	if err != nil {
		return metadata.NoBroker, err
	}
	return c.Metadata().Topic(metadata.ShareStateTopic).Partitions[home].Leader, nil
}

func (c *views) findShareGroup(group string) (GroupView, error) {
	g, err := c.Group(group)
	if err == nil && !g.IsShare {
		err = fmt.Errorf("the group %q is not a share group", group)
	}
	return g, err
}

// unfinished counts the offsets that a share group is not done with, or is 0 if none of them has a record.
func unfinished(log *replication.Log, state sharestate.State) (count int64) {
	from, anyRecord := max(state.Start, log.Start()), false
	upTo := func(end int64) {
		if end = min(end, log.End()); from < end {
			count, anyRecord = count+end-from, anyRecord || hasRecords(log, from, end)
		}
	}
	for _, s := range state.Spans {
		if s.Delivery.IsFinal() {
			upTo(s.First)
			from = max(from, s.Last+1)
		}
	}
	if upTo(log.End()); !anyRecord {
		return 0
	}
	return count
}
