package groups

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// ConsumingGuest is a guest whose members commit offsets. An application can move between it and the classic
// protocol while it has no members, and keeps its offsets.
type ConsumingGuest interface {
	Guest
	// AdmitFetch checks the member that asks for offsets, if the request names one.
	AdmitFetch(req kmsg.OffsetFetchRequestGroup, stable bool) (refusal int16)
}

func (c *Coordinator) consuming(id string) (ConsumingGuest, bool) {
	s, isGuest := c.groups[id].(seated)
	if !isGuest {
		return nil, false
	}
	g, consumes := s.Guest.(ConsumingGuest)
	return g, consumes
}

// SeatOverClassic is Seat for a join to a ConsumingGuest. An empty classic group gives way at the first Append.
func (c *Coordinator) SeatOverClassic(kind *GuestType, id string) (s *Seat, taken bool) {
	if old := c.classic(id); old != nil && old.isEmpty() {
		return c.newSeat(kind, id), false
	}
	return c.Seat(kind, id)
}

// unseat makes way for a classic group, if a guest has its name.
func (c *Coordinator) unseat(id string) (refusal int16) {
	if !c.isGuest(id) {
		return code.None
	}
	if g, ok := c.consuming(id); !ok || !g.IsEmpty() {
		return code.InconsistentGroupProtocol
	}
	return c.dropGroup(id, "a classic member joins it while it is empty")
}

// Storable lists the partitions of a commit that have no error of their own.
func (s *Seat) Storable(req *kmsg.OffsetCommitRequest) (partitions []Partition) {
	for _, t := range req.Topics {
		topic := cmp.Or(s.Image().Topic(t.Topic), s.Image().TopicByID(t.TopicID))
		for _, p := range t.Partitions {
			if topic.Partition(p.Partition) != nil && !s.c.isTooLarge(text(p.Metadata)) {
				partitions = append(partitions, Partition{topic.Name, p.Partition})
			}
		}
	}
	return partitions
}

// Moment is a time on both clocks. Only Millis, the date, outlives a coordinator.
type Moment struct {
	Millis int64
	Client clock.Time
}

// Moment returns the present one.
func (s *Seat) Moment() Moment { return Moment{s.c.nowMillis(), s.c.env.ClientTime.Now()} }

// HasPaused reports whether a pause between two pieces of work is over, as it does for a KIP-848 group.
func (s *Seat) HasPaused(pause time.Duration, since Moment, from Caller) bool {
	return s.c.hasPassed(pause, since.Millis, since.Client, from)
}

// Session is what only the present coordinator knows of a guest's member: how its client reaches it, and its timers.
type Session struct {
	contact
	seat              *Seat
	silence, deadline *clock.Timer
}

// NewSession returns one without timers, for a member with a stored host.
func (s *Seat) NewSession(host string) *Session { return &Session{contact: contactAt(host), seat: s} }

// StoredHost is the caller's host as a member's record has it.
func (from Caller) StoredHost() string { return hostText(from.Host) }

// HeardFrom notes a request of the member.
func (s *Session) HeardFrom(from Caller) { s.heardFrom(from) }

// IsConnected reports whether a connection on which it has spoken is open.
func (s *Session) IsConnected() bool { return s.connected() }

// Renew calls expired after a silence, unless it is renewed again.
func (s *Session) Renew(timeout time.Duration, expired func()) {
	s.restart(&s.silence, timeout, expired)
}

// SetDeadline calls missed after a time, unless ClearDeadline comes first.
func (s *Session) SetDeadline(timeout time.Duration, missed func()) {
	s.restart(&s.deadline, timeout, missed)
}

// ClearDeadline does nothing without one.
func (s *Session) ClearDeadline() { s.deadline.Stop() }

// End stops both timers.
func (s *Session) End() {
	s.silence.Stop()
	s.deadline.Stop()
}

func (s *Session) restart(timer **clock.Timer, timeout time.Duration, fire func()) {
	(*timer).Stop()
	*timer = s.seat.Timers(s.simulated).After(s.seat.c.env.Scope, timeout, fire)
}
