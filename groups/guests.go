package groups

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Guests are the groups whose protocol another package implements. They share the coordinator's log, its names of
// groups, its offsets and its administration.

// GuestType is one such protocol.
type GuestType struct {
	// Decode fails for a record that is not of this type.
	Decode func(batch.Record) (GuestRecord, bool)
	// NewState returns the stored state of a group without records, for GuestRecord.Apply to change.
	NewState func() any
	// New returns the group of a seat. The coordinator may not be active yet.
	New func(*Seat) Guest
}

// GuestRecord is a record of a guest.
type GuestRecord interface {
	Group() string
	// Encode fails if a string is too long for the format.
	Encode() (key, value []byte, ok bool)
	// IsTombstone reports whether it deletes its key, and EndsGroup whether that key is the group's own.
	IsTombstone() bool
	EndsGroup() bool
	// Apply must expect no order among a group's records, since compaction leaves only the last of each key.
	Apply(state any)
}

// Guest is what offsets, expiry and administration need from a group.
type Guest interface {
	Summary() Summary
	IsEmpty() bool
	// AdmitCommit says whether the sender may commit now, and AdmitOffsetDelete whether offsets may be deleted.
	AdmitCommit(Caller, *kmsg.OffsetCommitRequest) (refusal int16)
	AdmitOffsetDelete() (refusal int16)
	// Subscription tells the topics whose offsets are in use. It does not shrink while the group has members.
	Subscription() func(topic string) bool
	// Expires says whether the group is deleted once it has neither members nor offsets.
	Expires() bool
	// Tombstones ends with the record that ends the group.
	Tombstones() []GuestRecord
	Rebalance(why string)
	// Evict removes the chosen members as if their sessions had ended.
	Evict(why string, chosen func(id string, connected bool) bool)
	// Activate starts the timers of a group that was read from the log, and Close ends them for good.
	Activate()
	Close()
}

// Seat is a guest's place in a coordinator.
type Seat struct {
	ID   string
	c    *Coordinator
	kind *GuestType
	// Guest is the group itself.
	Guest Guest
}

// Seat returns the seat of a group of a type. It is nil, and taken says so, if a group of another type has the name.
// For a name that is free it is new, and the group exists from its first Append.
func (c *Coordinator) Seat(kind *GuestType, id string) (s *Seat, taken bool) {
	switch g := c.groups[id].(type) {
	case nil:
		return c.newSeat(kind, id), false
	case seated:
		if g.kind == kind {
			return g.Seat, false
		}
	}
	return nil, true
}

func (c *Coordinator) newSeat(kind *GuestType, id string) *Seat {
	s := &Seat{ID: id, c: c, kind: kind}
	s.Guest = kind.New(s)
	return s
}

func (c *Coordinator) isGuest(id string) bool {
	_, is := c.groups[id].(seated)
	return is
}

// Exists reports whether the log has the group.
func (s *Seat) Exists() bool { return s.c.groups[s.ID] == group(seated{s}) }

// Latest returns the state after all of the group's records, and Committed that as of the high watermark. Either is
// nil without any, and must not be modified.
func (s *Seat) Latest() any    { return s.c.latest.guests[s.ID].state }
func (s *Seat) Committed() any { return s.c.visible().guests[s.ID].state }

// Append stores records as one batch, and applies them.
func (s *Seat) Append(records ...GuestRecord) (refusal int16) {
	all, old := s.wrap(records), s.c.classic(s.ID)
	hadMembers := s.Exists() && !s.Guest.IsEmpty()
	if old != nil {
		all = append(old.tombstones(), all...)
	}
	if refusal = s.c.append(all...); refusal == code.None && s.Latest() != nil {
		if old != nil {
			old.close()
		}
		if s.c.groups[s.ID] = (seated{s}); !hadMembers || s.Guest.IsEmpty() {
			s.c.watchExpiry(s.ID)
		}
	}
	return refusal
}

// Await tells done the outcome of an Append: its refusal, or else whether it was committed in time.
func (s *Seat) Await(appended int16, done func(refusal int16)) { s.c.await(appended, done) }

// Host and Environment are the coordinator's, once it is active.
func (s *Seat) Host() Host                { return s.c.host }
func (s *Seat) Environment() *Environment { return &s.c.env }

// Image returns the broker's metadata.
func (s *Seat) Image() *metadata.Image { return s.c.image() }

// Timers returns the queue on which a client's silence is measured.
func (s *Seat) Timers(simulated bool) *clock.Queue { return s.c.timers(simulated) }

func (s *Seat) wrap(records []GuestRecord) []record {
	wrapped := make([]record, len(records))
	for i, r := range records {
		wrapped[i] = guestRecord{r, s.kind}
	}
	return wrapped
}

// seated is a guest as the coordinator sees every group.
type seated struct{ *Seat }

func (g seated) summary() Summary                      { return g.Guest.Summary() }
func (g seated) isEmpty() bool                         { return g.Guest.IsEmpty() }
func (g seated) admitOffsetDelete() int16              { return g.Guest.AdmitOffsetDelete() }
func (g seated) subscription() func(topic string) bool { return g.Guest.Subscription() }
func (g seated) retainedSince(o Offset) (int64, bool)  { return o.CommitTimestamp, true }
func (g seated) tombstones() []record                  { return g.wrap(g.Guest.Tombstones()) }
func (g seated) rebalance(why string)                  { g.Guest.Rebalance(why) }
func (g seated) activate()                             { g.Guest.Activate() }
func (g seated) close()                                { g.Guest.Close() }

func (g seated) admitCommit(from Caller, req *kmsg.OffsetCommitRequest) int16 {
	return g.Guest.AdmitCommit(from, req)
}

func (g seated) evict(why string, chosen func(id string, connected bool) bool) {
	g.Guest.Evict(why, chosen)
}

// expiresWhenEmpty reports whether a group is deleted once it has neither members nor offsets.
func expiresWhenEmpty(g group) bool {
	s, isGuest := g.(seated)
	return !isGuest || s.Guest.Expires()
}

// guestState is what the log says of a guest.
type guestState struct {
	kind  *GuestType
	state any
}

type guestRecord struct {
	GuestRecord
	kind *GuestType
}

func (r guestRecord) encode() (key, value []byte, ok bool) { return r.Encode() }

func (r guestRecord) apply(l *logState) {
	id := r.Group()
	stored := l.guests[id]
	switch {
	case r.IsTombstone() && stored.kind != r.kind:
		return
	case r.EndsGroup():
		delete(l.guests, id)
		delete(l.groups, id)
		return
	case stored.kind != r.kind:
		stored = guestState{r.kind, r.kind.NewState()}
		l.guests[id], l.groups[id] = stored, nil
	}
	r.Apply(stored.state)
}

func decodeGuest(kinds []*GuestType, stored batch.Record) (record, bool) {
	for _, kind := range kinds {
		if r, ok := kind.Decode(stored); ok {
			return guestRecord{r, kind}, true
		}
	}
	return nil, false
}
