// Package browse pages through the records that replicas hold, and searches them, for the live page. Only Take needs
// the cluster's lock.
package browse

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/serde"
)

const (
	pageSize = 50
	// stride is how many records a search reads between two looks at the clock.
	stride = 64
)

// Topic is one log for each of some partitions, at one instant.
type Topic struct {
	name  string
	id    metadata.TopicID
	codec serde.Codec
	logs  []*replicaLog
}

// Source says whose log a partition's records are from.
type Source struct {
	Partition int32 `json:"partition"`
	Broker    int32 `json:"broker"`
	// Leaderless says that the partition has no leader, and Offline that the broker is down or its disk has failed.
	Leaderless bool `json:"leaderless"`
	Offline    bool `json:"offline"`
}

type replicaLog struct {
	Source
	view    core.ReplicaView
	batches []*batch.Batch
	// outcomes has an entry for each batch, once one is asked for.
	outcomes []batch.Outcome
}

// Take notes the logs of a partition, or with Any of all. They are those of a broker, or with Any the leader's, or
// while there is no leader the longest.
func Take(c *core.Cluster, name string, partition, broker int32) (*Topic, error) {
	if err := c.CheckPartition(name, max(partition, 0)); err != nil {
		return nil, err
	}
	offline := map[int32]bool{}
	c.EachBroker(func(id int32, state, _ string, diskFailed bool) { offline[id] = state == "down" || diskFailed })
	t := &Topic{name: name, id: c.Metadata().Topic(name).ID, codec: c.Codec()}
	for i, state := range c.Metadata().Topic(name).Partitions {
		if partition != Any && partition != int32(i) {
			continue
		}
		holders := state.Replicas
		if broker != Any {
			holders = []int32{broker}
		} else if state.Leader != metadata.NoBroker {
			holders = []int32{state.Leader}
		}
		log, err := longestLog(c, name, int32(i), holders)
		if err != nil {
			return nil, err
		}
		log.Source = Source{int32(i), log.view.Broker, state.Leader == metadata.NoBroker, offline[log.view.Broker]}
		t.logs = append(t.logs, log)
	}
	return t, nil
}

// Any stands for a partition or a broker that was not chosen.
const Any = -1

func longestLog(c *core.Cluster, name string, partition int32, holders []int32) (longest *replicaLog, _ error) {
	failure := fmt.Errorf("%s/%d has no replica", name, partition)
	for _, id := range holders {
		view, batches, err := c.Replica(name, partition, id)
		if err != nil {
			failure = err
		} else if longest == nil || view.LogEnd > longest.view.LogEnd {
			longest = &replicaLog{view: view, batches: batches}
		}
	}
	if longest == nil {
		return nil, failure
	}
	return longest, nil
}

// Position lies just before a record. Records are ordered by partition, and then by offset.
type Position struct {
	Partition int32 `json:"at"`
	Offset    int64 `json:"offset"`
}

// Query asks for the records after a position, or for those before it.
type Query struct {
	Position
	Backward bool
	// Resumed says that all before the position was searched already, and need not be looked at again.
	Resumed bool
	Filter  Filter
	// Deadline is when a search answers with what it has found so far.
	Deadline time.Time
}

// Page is some records in order, and whether there may be more on either side.
type Page struct {
	Records []Record `json:"records"`
	Earlier bool     `json:"earlier"`
	Later   bool     `json:"later"`
	Sources []Source `json:"sources"`
	// Resume is where to go on with a search that the deadline has cut short.
	Resume *Position `json:"resume,omitempty"`
}

// Page gives up when ctx ends.
func (t *Topic) Page(ctx context.Context, q Query) (Page, error) {
	page, matcher := Page{Records: []Record{}}, newMatcher(q.Filter, t)
	for _, log := range t.logs {
		page.Sources = append(page.Sources, log.Source)
	}
	var ahead, behind bool
	read := 0
	isLate := func() bool {
		read++
		return read%stride == 0 && time.Now().After(q.Deadline)
	}
	t.walk(ctx, q.Position, q.Backward, func(r stored) bool {
		switch {
		case isLate():
			ahead, page.Resume = true, &Position{r.log.Partition, r.Offset}
			if q.Backward {
				page.Resume.Offset++
			}
		case !matcher.matches(r):
		case len(page.Records) == pageSize:
			ahead = true
		default:
			page.Records = append(page.Records, t.describe(r, false))
		}
		return !ahead
	})
	if !q.Resumed {
		t.walk(ctx, q.Position, !q.Backward, func(r stored) bool {
			behind = isLate() || matcher.matches(r)
			return !behind
		})
	}
	page.Earlier, page.Later = behind, ahead
	if q.Backward {
		page.Earlier, page.Later = ahead, behind
		slices.Reverse(page.Records)
	}
	return page, ctx.Err()
}

// Whole returns one record with all its bytes.
func (t *Topic) Whole(ctx context.Context, at Position) (record Record, err error) {
	err = fmt.Errorf("%s/%d has no record at offset %d", t.name, at.Partition, at.Offset)
	t.walk(ctx, at, false, func(r stored) bool {
		if (Position{r.log.Partition, r.Offset}) == at {
			record, err = t.describe(r, true), nil
		}
		return false
	})
	return record, err
}

// stored is a record in the batch of a log that has this index.
type stored struct {
	*batch.Record
	log   *replicaLog
	index int
}

func (r stored) batch() *batch.Batch { return r.log.batches[r.index] }

// walk visits records in one direction, for as long as visit returns true.
func (t *Topic) walk(ctx context.Context, from Position, backward bool, visit func(stored) bool) {
	for _, log := range inOrder(t.logs, backward) {
		first, end := log.view.LogStart, log.view.LogEnd
		switch {
		case log.Partition == from.Partition && backward:
			end = min(end, from.Offset)
		case log.Partition == from.Partition:
			first = max(first, from.Offset)
		case log.Partition > from.Partition == backward:
			continue
		}
		low := sort.Search(len(log.batches), func(i int) bool { return log.batches[i].Last >= first })
		high := sort.Search(len(log.batches), func(i int) bool { return log.batches[i].Base >= end })
		for i, b := range inOrder(log.batches[low:max(low, high)], backward) {
			if ctx.Err() != nil {
				return
			}
			records := b.StoredRecords()
			for j := range records {
				if backward {
					j = len(records) - 1 - j
				}
				if r := &records[j]; first <= r.Offset && r.Offset < end && !visit(stored{r, log, low + i}) {
					return
				}
			}
		}
	}
}

func inOrder[T any](items []T, backward bool) iter.Seq2[int, T] {
	if backward {
		return slices.Backward(items)
	}
	return slices.All(items)
}
