// Package trace is the bounded record of what happened in a cluster.
package trace

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// Kind says what happened, and thereby which fields of an Event are set.
type Kind uint8

// The kinds of events.
const (
	Step       Kind = iota // Note: a step as its user wrote it, or the end of a fault
	Broker                 // Broker, Note: a change in a broker's life
	Topic                  // Topic, Note
	Election               // Topic, Partition, Broker (-1 for none), Epoch, ISR, Note: how it was chosen
	ISRChange              // Topic, Partition, Broker (the leader), ISR, Note: why
	Truncation             // Topic, Partition, Broker, Offset, End: the range removed, Note: why
	Group                  // Broker, Topic (the group or transactional id), Note
	Write                  // Topic, Partition, Broker, Epoch, Offset, End, Acks, Note: the client id
	Answer                 // as Write, with Code
	Notice                 // Broker, Note: something about a client that its author should know
	Client                 // Topic (the client id), Offset (records that it has committed, if any), Note: what a simulated application did
)

// Event is one thing that happened. It holds values, and becomes text only when it is read.
type Event struct {
	At          clock.Time
	Kind        Kind
	Acks, Code  int16
	Broker      int32
	Partition   int32
	Epoch       int32
	Offset, End int64
	Topic       string
	Note        string
	ISR         []int32

	sequence uint64
}

// Sequence places the event among all events and changes.
func (e Event) Sequence() uint64 { return e.sequence }

// IsTraffic tells writes and their answers.
func (e *Event) IsTraffic() bool { return e.Kind == Write || e.Kind == Answer }

func (e Event) String() string {
	return fmt.Sprintf("%9.3fs  %s", e.At.Seconds(), e.Text())
}

// Controller stands for it in the place of a broker, as faults.Controller does.
const Controller int32 = -2

// Text describes the event without its time.
func (e Event) Text() string {
	partition := fmt.Sprintf("%s/%d", e.Topic, e.Partition)
	switch e.Kind {
	case Step:
		return "> " + e.Note
	case Topic:
		return fmt.Sprintf("topic %s %s", e.Topic, e.Note)
	case Election:
		if e.Broker < 0 {
			return fmt.Sprintf("%s has no leader in epoch %d", partition, e.Epoch)
		}
		return fmt.Sprintf("%s is led by broker %d in epoch %d (%s), ISR %s",
			partition, e.Broker, e.Epoch, e.Note, IDs(e.ISR))
	case ISRChange:
		return fmt.Sprintf("%s has ISR %s: %s", partition, IDs(e.ISR), e.Note)
	case Truncation:
		return fmt.Sprintf("%s loses %s on broker %d: %s", partition, Offsets(e.Offset, e.End), e.Broker, e.Note)
	case Group:
		return fmt.Sprintf("%q on broker %d: %s", e.Topic, e.Broker, e.Note)
	case Client:
		return fmt.Sprintf("%q %s", e.Topic, e.Note)
	case Write:
		return fmt.Sprintf("%s gets %s on broker %d from %q, acks=%s",
			partition, Offsets(e.Offset, e.End), e.Broker, e.Note, Acks(e.Acks))
	case Answer:
		if e.Code == code.None {
			return fmt.Sprintf("%s: broker %d acknowledges %s to %q", partition, e.Broker, Offsets(e.Offset, e.End), e.Note)
		}
		return fmt.Sprintf("%s: broker %d answers %q with %s", partition, e.Broker, e.Note, code.Name(e.Code))
	}
	if e.Broker == Controller {
		return "the controller " + e.Note
	}
	return fmt.Sprintf("broker %d %s", e.Broker, e.Note)
}

// Offsets describes the offsets from first up to, not including, end.
func Offsets(first, end int64) string {
	if end == first+1 {
		return fmt.Sprintf("offset %d", first)
	}
	return fmt.Sprintf("offsets %d-%d", first, end-1)
}

// Acks spells an acks setting as users do.
func Acks(acks int16) string {
	if acks == -1 {
		return "all"
	}
	return strconv.Itoa(int(acks))
}

// IDs spells a list of brokers as steps do.
func IDs(ids []int32) string {
	if len(ids) == 0 {
		return "none"
	}
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.Itoa(int(id))
	}
	return strings.Join(words, ",")
}
