package trace

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// Progress names a group's committed offset.
type Progress struct {
	Group string
	Partition
}

// Commit is a committed offset, or with the zero value none.
type Commit struct {
	Offset int64
	Exists bool
}

// Coordinator records the commits on one partition of the offsets topic, as one leader knows them.
type Coordinator struct {
	log     *Log // nil once another has taken over
	topicID metadata.TopicID
	epoch   int32
	// known is what was recorded; inherited is the part of its predecessor's that it has not confirmed.
	known, inherited map[Progress]Commit
}

// FollowCoordinator turns to a new leader of a partition of the offsets topic. It returns nil for
// one that a later epoch has replaced already.
func (l *Log) FollowCoordinator(offsetsTopic metadata.TopicID, index, epoch int32) *Coordinator {
	if l.EventsOnly {
		return nil
	}
	next := &Coordinator{log: l, topicID: offsetsTopic, epoch: epoch}
	if old := l.coordinators[index]; old != nil {
		if old.topicID == offsetsTopic && old.epoch > epoch {
			return nil
		}
		next.inherited, *old = old.known, Coordinator{}
	} else if l.coordinators == nil {
		l.coordinators = map[int32]*Coordinator{}
	}
	l.coordinators[index] = next
	return next
}

// Set records what the coordinator would now answer, unless that is as it was.
func (c *Coordinator) Set(now clock.Time, p Progress, commit Commit) {
	if c.log == nil {
		return
	}
	if commit != cmp.Or(c.known[p], c.inherited[p]) {
		c.log.commits.set(c.log, now, p, commit)
	}
	if delete(c.inherited, p); !commit.Exists {
		delete(c.known, p)
		return
	}
	if c.known == nil {
		c.known = map[Progress]Commit{}
	}
	c.known[p] = commit
}

// Loaded records the loss of the earlier commits that Set has not confirmed.
func (c *Coordinator) Loaded(now clock.Time) {
	for _, p := range slices.SortedFunc(maps.Keys(c.inherited), func(a, b Progress) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	}) {
		c.Set(now, p, Commit{})
	}
}
