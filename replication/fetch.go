package replication

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// Position is where a reader stands: the next offset it wants, and the epoch of what precedes it
// (-1 if it does not say).
type Position struct {
	Offset    int64
	LastEpoch int32
}

// Position is where this replica fetches from.
func (l *Log) Position() Position { return Position{Offset: l.end, LastEpoch: l.epochs.latest()} }

// Locate checks a reader's position against this log. If the reader holds records that this log
// does not, it returns where the two may last agree; otherwise NoEpoch.
func (l *Log) Locate(at Position) (diverging EpochEnd, refusal int16) {
	if at.LastEpoch >= 0 {
		known := l.EndOfEpoch(at.LastEpoch)
		if known == NoEpoch || at.Offset < l.start {
			return NoEpoch, code.OffsetOutOfRange
		}
		if known.Epoch < at.LastEpoch || known.End < at.Offset {
			return known, code.None
		}
	}
	if at.Offset < l.start || at.Offset > l.end {
		return NoEpoch, code.OffsetOutOfRange
	}
	return NoEpoch, code.None
}

// Overlaps reports whether fetched batches begin among this log's records, so that it cannot copy them. That takes
// a divergence which the leader cannot see, as it has deleted the records and their epochs.
func (l *Log) Overlaps(batches []*batch.Batch) bool { return l.start < l.end && l.endsInside(batches) }

func (l *Log) endsInside(batches []*batch.Batch) bool {
	return len(batches) > 0 && batches[0].Base < l.end
}

// Copy appends fetched batches without validating them, and adopts the leader's marks.
func (l *Log) Copy(batches []*batch.Batch, leaderHighWatermark, leaderStart int64, now clock.Time) {
	straddles := l.endsInside(batches)
	if straddles {
		l.restartAt(l.Head()) // or a crash could bring back hidden records at the same offsets
	}
	for _, b := range batches {
		l.append(b, now)
	}
	if straddles {
		l.epochs.advanceStart(l.start)
	}
	l.highWatermark = min(max(leaderHighWatermark, l.start), l.end)
	l.AdvanceStart(leaderStart)
}

// Reconcile cuts the log back after the leader reported a diverging epoch, and returns what it
// removed. Nothing keeps it from cutting below the high watermark. It may take several rounds.
func (l *Log) Reconcile(leader EpochEnd) []*batch.Batch {
	own := l.EndOfEpoch(leader.Epoch)
	switch {
	case own == NoEpoch:
		return l.truncate(leader.End)
	case own.Epoch < leader.Epoch:
		return l.truncate(own.End)
	}
	return l.truncate(min(own.End, leader.End))
}

// EnterRange moves a follower whose offset was out of range into the leader's range, and returns
// the records that it gave up.
func (l *Log) EnterRange(leaderHead EpochEnd, leaderEnd int64) []*batch.Batch {
	if leaderHead.End > l.end {
		discarded := l.Batches()
		l.restartAt(leaderHead)
		return discarded
	}
	return l.truncate(leaderEnd)
}
