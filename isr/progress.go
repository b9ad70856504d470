// Package isr holds Kafka's rules for in-sync replicas as pure functions: when a follower is caught
// up, who may leave or join the ISR, how far the high watermark moves, and who wins an election.
//
// It is a part of ksim's engine, not of its promised API, and may change in any release.
package isr

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// Unknown is the log end of a follower that has not fetched from this leader yet.
const Unknown int64 = -1

// Progress is what a leader knows about one follower. It learns only from fetches as they arrive.
//
// Invariants:
//   - End is Unknown until the first fetch, and never a guess.
//   - caughtUpAt is never in the future. It moves back only when a new epoch finds the follower outside the ISR.
type Progress struct {
	ID int32
	// End is the offset that the latest fetch asked for. It moves back when the follower truncates.
	End int64
	// Start is the log start that the latest fetch reported.
	Start int64
	// BrokerEpoch is the registration under which the follower fetched.
	BrokerEpoch int64

	caughtUpAt       clock.Time
	fetchedAt        clock.Time
	leaderEndAtFetch int64
}

// NewProgress describes a follower that the leader knows nothing about.
func NewProgress(id int32) Progress {
	return Progress{
		ID: id, End: Unknown, BrokerEpoch: -1, caughtUpAt: clock.LongAgo, fetchedAt: clock.LongAgo,
		leaderEndAtFetch: Unknown,
	}
}

// BeginEpoch gives an ISR member a whole lag window under a new leader epoch, and others none.
func (p *Progress) BeginEpoch(inISR bool, leaderEnd int64, now clock.Time) {
	p.caughtUpAt, p.fetchedAt = clock.LongAgo, clock.LongAgo
	if inISR {
		p.caughtUpAt = now
	}
	if p.End != Unknown {
		p.leaderEndAtFetch = leaderEnd
		p.fetchedAt = p.caughtUpAt
	}
}

// Fetched records a fetch. Reaching the end that the leader had at the previous fetch counts as
// having been caught up then; without that, steady writes would push healthy followers out.
func (p *Progress) Fetched(offset, leaderEnd int64, now clock.Time) {
	if offset >= leaderEnd {
		p.caughtUpAt = max(p.caughtUpAt, now)
	} else if offset >= p.leaderEndAtFetch {
		p.caughtUpAt = max(p.caughtUpAt, p.fetchedAt)
	}
	p.End, p.fetchedAt, p.leaderEndAtFetch = offset, now, leaderEnd
}

// CaughtUp reports whether the follower has the whole log, or had it at most maxLag ago.
func (p *Progress) CaughtUp(leaderEnd int64, now clock.Time, maxLag time.Duration) bool {
	return p.End == leaderEnd || now-p.caughtUpAt <= maxLag
}
