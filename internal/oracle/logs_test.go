package oracle

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
)

// entry is one stored copy of a record, or a marker. Its batch is the one that the leader appended, so
// it is the same in each replica and after compaction.
type entry struct {
	*batch.Batch
	offset int64
}

// readBack is one replica's log at one instant.
type readBack struct {
	start, end int64
	batches    []*batch.Batch
	running    bool
}

// logs follows the replicas of a partition, to tell a deletion from a loss.
type logs struct {
	replicas map[int32]readBack
	// leader is the latest that ran, and elected its log. led says that it is in office. It serves on while no other
	// is elected.
	leader, epoch int32
	elected       readBack
	led, serves   bool
	// appended has every batch that was ever seen, by leader epoch and offset.
	appended map[[2]int64]*batch.Batch
	// deleted is what a leader dropped on purpose. expired is what other replicas dropped while the leader still had it.
	deleted map[entry]bool
	expired map[entry][]int32
	// troubled says that it has been without a leader, so that a marker may have been dropped.
	troubled bool
}

func (h *history) logsOf(p partition) *logs {
	if h.logs[p] == nil {
		h.logs[p] = &logs{replicas: map[int32]readBack{}, appended: map[[2]int64]*batch.Batch{}, deleted: map[entry]bool{}, expired: map[entry][]int32{}}
	}
	return h.logs[p]
}

// look reads every log back. It runs after each step and each instant of cluster time.
func (h *history) look() {
	fresh := h.newlyStored()
	running := &h.running
	h.EachBroker(func(id int32, state, _ string, _ bool) {
		running[id] = state == "running" || state == "paused" && running[id] // it may be paused while it starts
	})
	for _, topic := range h.Metadata().Topics() {
		if topic.Name == metadata.TransactionsTopic {
			continue
		}
		for index, state := range topic.Partitions {
			l := h.logsOf(partition{topic.Name, int32(index)})
			for _, id := range state.Replicas {
				view, batches, _ := h.Replica(topic.Name, int32(index), id) // it is one
				l.note(id, readBack{view.LogStart, view.LogEnd, batches, running[id]}, id == l.leader && (l.epoch == state.LeaderEpoch || state.Leader < 0))
			}
			if l.led = state.Leader > 0 && running[state.Leader]; l.led {
				l.leader, l.epoch = state.Leader, state.LeaderEpoch
			}
			if l.serves = l.led || state.Leader < 0 && running[l.leader]; l.serves {
				l.lead()
			}
			l.troubled = l.troubled || !l.led
		}
	}
	for _, a := range fresh {
		if l := h.logsOf(a.partition); l.serves {
			for _, e := range l.entries(readBack{batches: []*batch.Batch{a.batch}}) {
				if l.epoch == e.LeaderEpoch() && !l.elected.holds(e) || e.offset < l.elected.end && !l.elected.holds(e) && l.isAloneAt(e) {
					l.deleted[e] = true
				}
			}
		}
	}
}

// newlyStored finds attempts by the offset and leader epoch that a leader writes into their bytes. So
// it misses none that is stored and removed between two looks.
func (h *history) newlyStored() (stored []*attempt) {
	h.unseen = slices.DeleteFunc(h.unseen, func(a *attempt) bool {
		if a.batch.LeaderEpoch() >= 0 {
			a.batch, stored = batch.Split(a.batch.Bytes)[0], append(stored, a)
			h.logsOf(a.partition).see([]*batch.Batch{a.batch})
		}
		return a.batch.LeaderEpoch() >= 0
	})
	return stored
}

func placeOf(b *batch.Batch) [2]int64 { return [2]int64{int64(b.LeaderEpoch()), b.Base} }

func (l *logs) note(broker int32, now readBack, leads bool) {
	before := l.replicas[broker]
	l.replicas[broker] = now
	n := len(before.batches)
	grew := now.start == before.start && n <= len(now.batches) && slices.Equal(before.batches, now.batches[:n])
	if !grew {
		n = 0
	}
	l.see(now.batches[n:])
	if grew || !before.running {
		return
	}
	for _, e := range l.entries(before) {
		switch {
		case e.offset >= now.end || now.at(e.offset) != nil: // it is still there, or the log was cut back
		case !now.running && e.offset >= now.start: // its broker has ended, and had not deleted it by then
		case leads:
			l.deleted[e] = true
		case l.elected.holds(e):
			l.expired[e] = append(l.expired[e], broker)
		}
	}
}

func (l *logs) see(batches []*batch.Batch) {
	for _, b := range batches {
		if l.appended[placeOf(b)] == nil {
			l.appended[placeOf(b)] = b
		}
	}
}

// lead makes the leader's log the partition's, with the deletions that it made as a follower.
func (l *logs) lead() {
	before := l.elected
	l.elected = l.replicas[l.leader]
	if l.elected.start > before.start {
		// A replica can copy a record, be elected and delete it between two looks.
		goesOn := slices.ContainsFunc(l.entries(before), l.elected.holds)
		for _, e := range l.entries(before) {
			if e.offset < l.elected.start && (goesOn || l.isAloneAt(e)) {
				l.deleted[e] = true
			}
		}
	}
	for e, by := range l.expired {
		if slices.Contains(by, l.leader) && e.offset < l.elected.end && !l.elected.holds(e) {
			l.deleted[e] = true
			delete(l.expired, e)
		}
	}
}

// isAloneAt reports whether no other record was ever stored at an entry's offset.
func (l *logs) isAloneAt(e entry) bool {
	for _, b := range l.appended {
		if b != e.Batch && b.Base <= e.offset && e.offset <= b.Last {
			return false
		}
	}
	return true
}

// offsetsOf leaves out those that compaction has taken.
func offsetsOf(b *batch.Batch) (offsets []int64) {
	if int64(b.Count()) > b.Last-b.Base {
		for offset := b.Base; offset <= b.Last; offset++ {
			offsets = append(offsets, offset)
		}
		return offsets
	}
	for _, record := range b.StoredRecords() {
		offsets = append(offsets, record.Offset)
	}
	return offsets
}

// at returns the batch that has a record at an offset, or nil.
func (r readBack) at(offset int64) *batch.Batch {
	for _, b := range r.batches {
		if r.start <= offset && b.Base <= offset && offset <= b.Last && slices.Contains(offsetsOf(b), offset) {
			return b
		}
	}
	return nil
}

func (r readBack) holds(e entry) bool {
	b := r.at(e.offset)
	return b != nil && placeOf(b) == placeOf(e.Batch)
}

func (l *logs) entries(r readBack) (entries []entry) {
	for _, b := range r.batches {
		for _, offset := range offsetsOf(b) {
			if offset >= r.start {
				entries = append(entries, entry{l.appended[placeOf(b)], offset})
			}
		}
	}
	return entries
}

// everStored lists every entry that any replica was seen to hold.
func (l *logs) everStored() []entry {
	return l.entries(readBack{batches: slices.Collect(maps.Values(l.appended))})
}

// kept returns the leader's log as it would be had nothing been deleted on purpose.
func (l *logs) kept() []entry {
	all := slices.AppendSeq(l.entries(l.elected), maps.Keys(l.deleted))
	slices.SortFunc(all, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.LeaderEpoch(), b.LeaderEpoch()), cmp.Compare(a.offset, b.offset))
	})
	return slices.Compact(all)
}

// ending is what follows a transaction's record in a log.
type ending int

const (
	noMarker ending = iota
	commitMarker
	abortMarker
)

// endingOf goes by the next marker of the same producer id, as a consumer does.
func endingOf(log []entry, at int) ending {
	for _, e := range log[at:] {
		if m, ok := e.Marker(); ok && m.ProducerID == log[at].ProducerID() {
			if m.Commit {
				return commitMarker
			}
			return abortMarker
		}
	}
	return noMarker
}
