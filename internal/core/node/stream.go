package node

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/replication"
)

// stream is the connection on which one broker fetches from another, with its fetch session. One
// request or answer is under way at a time, and lists only the partitions in which something
// changed, so a write costs the same however many partitions there are.
type stream struct {
	follower, leader *Process
	route            network.Route
	slotCount        int
	closed           bool
	// broken says that a message was lost. The stream hangs until the route is mended.
	broken bool

	request, nudge, response network.Envelope
	asks                     []ask
	answers                  []answer

	// The follower's side, in stream_follower.go.
	changed  []*slot // to be listed in the next request
	fetching bool
	nudged   bool
	lag      clock.Timer

	// The leader's side, in stream_leader.go.
	active    []*slot
	arrivedAt clock.Time
	parked    bool
	resting   bool // parked, with the empty fetches that would follow taken for granted
	poked     bool
	hurried   bool
	expiry    clock.Timer
}

// slot is one partition in a stream, for one leader epoch.
type slot struct {
	stream *stream
	epoch  int32
	closed bool

	replica *Replica // the follower's
	listed  bool
	// caughtUp says that the follower had reached the high watermark at its latest answer.
	caughtUp bool

	source *Replica // the leader's, once found
	at     replication.Position
	start  int64 // the follower's log start, as its latest request said
	// idle says that the follower has the whole log and knows it. Each fetch then still counts as
	// caught up, but that is only worked out when the slot becomes active again.
	idle, active                 bool
	sentHighWatermark, sentStart int64
	// heldByFollower says that its latest request asked for no records, because of its throttle.
	heldByFollower, wasHeld bool
}

type ask struct {
	slot  *slot
	at    replication.Position
	start int64
	held  bool
}

type answer struct {
	slot               *slot
	refusal            int16
	diverging          replication.EpochEnd
	batches            []*batch.Batch
	head               replication.EpochEnd
	highWatermark, end int64
}

// The messages of a stream.
type (
	streamRequest  struct{ *stream }
	streamNudge    struct{ *stream }
	streamResponse struct{ *stream }
)

func (m streamRequest) Arrive()  { m.onRequest() }
func (m streamNudge) Arrive()    { m.hurry() }
func (m streamResponse) Arrive() { m.onResponse() }
func (s *stream) Lost()          { s.broken = true }

// close takes the slot out of its stream, and closes a stream that has no other.
func (sl *slot) close() {
	s := sl.stream
	if sl.source != nil {
		sl.activate()
		sl.source.slots = slices.DeleteFunc(sl.source.slots, func(other *slot) bool { return other == sl })
	}
	sl.closed = true
	if s.slotCount--; s.slotCount > 0 {
		return
	}
	s.closed, s.parked, s.resting = true, false, false
	s.lag.Stop()
	s.expiry.Stop()
	f := &s.follower.fetcher
	f.streams = slices.DeleteFunc(f.streams, func(other *stream) bool { return other == s })
}
