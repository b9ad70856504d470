package trace

import "github.com/ksim/ksim/internal/clock"

// ActCapacity is the most acts that a Log keeps.
const ActCapacity = 30_000

// Verb says what an Act is, and thereby which of its fields are set. The timeline's page goes by these words.
type Verb string

// What a client does, or is told. Any of those that are requests may have a Code.
const (
	Join    Verb = "join"
	Assign  Verb = "assign" // Assigned
	Leave   Verb = "leave"
	Resume  Verb = "resume"  // Partition, Offset: its group's commit, or -1
	Reset   Verb = "reset"   // Partition, Offset, Note: earliest or latest
	Fetch   Verb = "fetch"   // Partition, Offset, End
	Acquire Verb = "acquire" // as Fetch, with Count: which delivery it is
	Confirm Verb = "confirm" // Partition, Code: a share consumer's acknowledgement, only if it is refused
	Send    Verb = "send"    // Partition, Offset, End, Epoch and, in a Transaction, Producer
	Offer   Verb = "offer"   // Partition, Offset: a commit, which in a Transaction is pending
	Init    Verb = "init"    // Transaction
	Finish  Verb = "finish"  // Transaction, Note: commit or abort, as the producer asks
)

// What the code around a client does. Only simulated clients and services under test tell this.
const (
	Poll    Verb = "poll"    // Partition, Offset, End
	Handle  Verb = "handle"  // as Poll
	Discard Verb = "discard" // as Poll
	Nibble  Verb = "nibble"  // as Poll, with Note: how many of the record's rows it has handled
	Launch  Verb = "launch"
	Close   Verb = "close"  // Note: how, if that is known
	Crash   Verb = "crash"  // as Close
	Strike  Verb = "strike" // Note: the request at which a fault struck
	Print   Verb = "log"    // Note: a line of a service's log
)

// What brokers do.
const (
	Decide  Verb = "decide"  // Transaction, Note: commit or abort
	Mark    Verb = "mark"    // Broker, Partition, Offset, End, Epoch, Producer, Note: commit or abort
	Share   Verb = "share"   // Group, Partition, Offset: where a new leader has a share group go on
	Settle  Verb = "settle"  // Group, Partition, Offset, End, Note: what became of a share group's records
	Compact Verb = "compact" // Broker, Partition, Ranges: the last gaps in its log
	Damage  Verb = "damage"  // Broker, Partition, Ranges: its corrupt batches
	Certify Verb = "certify" // Broker, Note: what is wrong with its new certificate, if anything
)

// Actor is all that is known of who acts.
type Actor struct {
	Client, Group, Member string
	// Instance names a process of a service under test, and Origin tells a simulated consumer from all others.
	Instance string
	Origin   any
}

// Act is a part of the applications' story. Only a timeline shows acts, so they are kept apart from events.
type Act struct {
	Stamp
	Verb Verb
	Actor
	Partition
	Offset, End, Producer int64
	Broker, Epoch         int32
	Code, Count           int16
	Transaction, Note     string
	Assigned              []Partition
	// Ranges are of offsets, each from its first up to its end.
	Ranges [][2]int64
}

// AddAct records an act. Records that are polled, handled or discarded in a row, at one instant, make one.
func (l *Log) AddAct(now clock.Time, a Act) {
	if l.EventsOnly {
		return
	}
	if (a.Verb == Poll || a.Verb == Handle || a.Verb == Discard) && l.acts.size() > 0 {
		last := l.acts.at(l.acts.added - 1)
		if last.Stamp == (Stamp{l.added, now}) && last.Verb == a.Verb && last.Actor == a.Actor &&
			last.Partition == a.Partition && last.End == a.Offset {
			last.End = a.End
			return
		}
	}
	if l.acts.size() == ActCapacity {
		l.acts.dropOldest()
	}
	a.Stamp = l.stamp(now)
	*l.acts.push() = a
}
