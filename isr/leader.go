package isr

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// EffectiveMin caps min.insync.replicas by the number of replicas.
func EffectiveMin(configured, replicas int) int { return min(configured, replicas) }

// Leader is a leader's view of its partition's replicas.
//
// Invariants:
//   - Followers has one entry for each assigned replica but the leader, whether or not it is in sync.
//   - Committed changes only by the controller's word, and is replaced, never modified.
//   - Joining is not in Committed. The two together, the maximal ISR, hold every ISR that the leader may have caused.
type Leader struct {
	// Committed is the ISR as the controller last confirmed it, the leader included.
	Committed []int32
	// Joining is a follower that was proposed for the ISR and is not confirmed yet, or NoBroker.
	// It holds back the high watermark at once; a proposed leaver does until it is confirmed.
	Joining   int32
	Followers []Progress
	// EpochStart is the log end at which this leader took up its epoch.
	EpochStart int64
	MinISR     int
	MaxLag     time.Duration
}

// Follower returns the progress of an assigned follower, or nil.
func (l *Leader) Follower(id int32) *Progress {
	for i := range l.Followers {
		if l.Followers[i].ID == id {
			return &l.Followers[i]
		}
	}
	return nil
}

// InSync reports whether a replica is in the committed ISR.
func (l *Leader) InSync(id int32) bool { return slices.Contains(l.Committed, id) }

// UnderMin reports whether acks=all writes are refused.
func (l *Leader) UnderMin() bool { return len(l.Committed) < l.MinISR }

// MaximalUnderMin reports whether the ISR is too small even with the follower that is joining.
func (l *Leader) MaximalUnderMin() bool {
	size := len(l.Committed)
	if l.Joining != metadata.NoBroker {
		size++
	}
	return size < l.MinISR
}

// Replicated returns the offset that every replica which counts has reached. Besides the maximal
// ISR, a follower counts if it is caught up and allowed to join, or it might never reach the mark.
func (l *Leader) Replicated(leaderEnd int64, now clock.Time, allowed func(*Progress) bool) int64 {
	reached := leaderEnd
	for i := range l.Followers {
		f := &l.Followers[i]
		if f.End < reached &&
			(l.InSync(f.ID) || f.ID == l.Joining || f.CaughtUp(leaderEnd, now, l.MaxLag) && allowed(f)) {
			reached = f.End
		}
	}
	return reached
}

// Shrunk returns the ISR without the followers that are not caught up, or nil if all are.
func (l *Leader) Shrunk(leaderEnd int64, now clock.Time) []int32 {
	lagging := func(id int32) bool {
		f := l.Follower(id)
		return f != nil && !f.CaughtUp(leaderEnd, now, l.MaxLag)
	}
	if !slices.ContainsFunc(l.Committed, lagging) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.Committed), lagging)
}

// Level reports whether every ISR member has the whole log, so that time alone cannot remove one.
func (l *Leader) Level(leaderEnd int64) bool {
	for i := range l.Followers {
		if f := &l.Followers[i]; f.End != leaderEnd && l.InSync(f.ID) {
			return false
		}
	}
	return true
}

// ReadyToJoin reports whether a follower outside the ISR holds all that may have been committed:
// up to the high watermark, and up to where earlier leaders may have moved it.
func (l *Leader) ReadyToJoin(f *Progress, highWatermark int64) bool {
	return !l.InSync(f.ID) && f.End >= highWatermark && f.End >= l.EpochStart
}
