// Package replication is one replica of a partition: its log, epoch history and producer state, and
// what it does as a leader and as a follower.
//
// It is a part of ksim's engine, not of its promised API, and may change in any release.
package replication

import (
	"fmt"
	"slices"
	"sort"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/release"
)

// Log is one replica's records, and what is kept beside them on its disk. It outlives the broker's
// process. The batches are shared with other replicas; the list of them is this replica's own.
//
// Invariants:
//   - start <= highWatermark <= end.
//   - The offsets of batches rise, with gaps only where compaction has been, and all are below end.
//   - A stored batch is never modified. Compaction and Damage put another in its place.
//   - What a power loss would leave, disk.flushed, is not above end.
type Log struct {
	// Config is the topic's settings as this broker knows them.
	Config *config.Topic
	// Expiry may be nil, to remember producers for ever.
	Expiry Expiry
	// Origin is the date at which cluster time began, in milliseconds.
	Origin int64
	// Kafka says how the release that the broker stands in for differs from the newest.
	Kafka release.Behaviour

	// batches is only ever appended to in place, so a slice that Read returned stays valid. It begins
	// with those before start that a crash would bring back.
	batches []*batch.Batch
	// heldBack counts the bytes of deleted batches that the array behind batches still points to.
	heldBack int

	start, highWatermark, end int64
	// forgotten is the highest watermark that a crash has taken back, and is not above end. No broker goes by it.
	forgotten int64

	epochBeforeStart int32
	segments         []segment
	// cleaned is the end of what the cleaner has seen.
	cleaned int64

	epochs    epochHistory
	producers producers
	disk      disk
}

// Start is the first offset that can be read.
func (l *Log) Start() int64 { return l.start }

// Head is the end of what was deleted from the log, and the epoch of the last of it or -1.
func (l *Log) Head() EpochEnd { return EpochEnd{l.epochBeforeStart, l.start} }

// End is the offset that the next record will get.
func (l *Log) End() int64 { return l.end }

// HighWatermark is the end of what this replica knows to be committed.
func (l *Log) HighWatermark() int64 { return l.highWatermark }

// Batches returns the whole log, which the caller must not modify.
func (l *Log) Batches() []*batch.Batch { return l.From(l.start) }

// From returns the batches from the one that holds offset, or the next after it.
func (l *Log) From(offset int64) []*batch.Batch {
	return slices.Clip(l.batches[l.search(max(offset, l.start)):])
}

func (l *Log) search(offset int64) int {
	n := len(l.batches)
	if offset >= l.end {
		return n
	}
	if n > 0 && l.batches[n-1].Base <= offset && offset <= l.batches[n-1].Last {
		return n - 1
	}
	return sort.Search(n, func(i int) bool { return l.batches[i].Last >= offset })
}

// Read returns whole batches from offset up to limit, within maxBytes, and their size. With
// atLeastOne, the first batch is returned whatever its size.
func (l *Log) Read(offset, limit int64, maxBytes int, atLeastOne bool) ([]*batch.Batch, int) {
	batches := l.From(offset)
	n, size := 0, 0
	for _, b := range batches {
		if b.Last >= limit || size+len(b.Bytes) > maxBytes && (n > 0 || !atLeastOne) {
			break
		}
		n, size = n+1, size+len(b.Bytes)
	}
	return batches[:n:n], size
}

// append stores a stamped batch.
func (l *Log) append(b *batch.Batch, now clock.Time) {
	if b.Last < l.end {
		panic(fmt.Sprintf("a batch of offsets %d-%d is appended to a log that ends at %d", b.Base, b.Last, l.end))
	}
	l.FlushIfOld(now)
	l.addToSegment(b, now)
	if l.disk.flushed == l.end {
		l.disk.dirtySince = now
	}
	if n := len(l.batches); n == cap(l.batches) {
		l.batches = slices.Grow(l.batches, max(n, 4)) // append's smaller steps would leave five times the garbage
	}
	l.batches, l.end = append(l.batches, b), b.Last+1
	l.epochs.begin(b.LeaderEpoch(), b.Base)
	l.producers.record(b, now)
	if l.end-l.disk.flushed >= l.Config.FlushMessages {
		l.Flush()
	}
}

// truncate removes the batch that holds offset and all after it, and returns them.
func (l *Log) truncate(offset int64) []*batch.Batch {
	if offset >= l.end {
		l.epochs.truncate(l.end) // an epoch that this replica led without a write must go too
		return nil
	}
	i := l.search(offset)
	removed := l.batches[i:]
	if len(removed) > 0 {
		offset = min(offset, removed[0].Base)
	}
	// The log must not end in a gap that compaction left: no follower could fetch up to there.
	l.batches, l.end = slices.Clip(l.batches[:i]), min(offset, l.start)
	if i > 0 {
		l.end = max(l.end, l.batches[i-1].Last+1)
	}
	if l.end < l.start {
		l.start, l.epochBeforeStart = l.end, NoEpoch.Epoch
	}
	l.highWatermark, l.forgotten = min(l.highWatermark, l.end), min(l.forgotten, l.end)
	l.disk.truncate(l.end)
	l.truncateSegments()
	l.epochs.truncate(l.end)
	l.producers.rebuild(l.batches)
	return removed
}

// restartAt empties the log, and makes it start where another's deleted head ends.
func (l *Log) restartAt(head EpochEnd) {
	*l = Log{
		Config: l.Config, Expiry: l.Expiry, Origin: l.Origin, Kafka: l.Kafka,
		start: head.End, highWatermark: head.End, end: head.End, epochBeforeStart: head.Epoch,
	}
	l.Flush()
	l.SaveStart()
}
