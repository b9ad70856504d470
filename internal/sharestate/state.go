// Package sharestate is the share coordinator of one partition of __share_group_state. It keeps what must outlive the
// leader of a share partition: the start offset, and the states of the records above it.
package sharestate

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/metadata"
)

// Key names a share partition: a partition as one share group consumes it.
type Key struct {
	Group string
	Topic metadata.TopicID
	Index int32
}

// String is the key by which its coordinator is found.
func (k Key) String() string {
	return fmt.Sprintf("%s:%s:%d", k.Group, base64.RawURLEncoding.EncodeToString(k.Topic[:]), k.Index)
}

// IsKey reports whether a text has the form that Key.String gives.
func IsKey(text string) bool {
	rest, index, _ := cutLast(text)
	group, id, _ := cutLast(rest)
	topic, badID := base64.RawURLEncoding.DecodeString(strings.TrimRight(id, "="))
	_, badIndex := strconv.ParseInt(index, 10, 32)
	return strings.TrimSpace(group) != "" && badID == nil && len(topic) == len(Key{}.Topic) && badIndex == nil
}

func cutLast(text string) (before, after string, found bool) {
	i := strings.LastIndexByte(text, ':')
	return text[:max(i, 0)], text[i+1:], i >= 0
}

// Compare orders keys.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Group, other.Group), bytes.Compare(k.Topic[:], other.Topic[:]), cmp.Compare(k.Index, other.Index))
}

// Delivery is the state of a record, by Kafka's numbers.
type Delivery int8

// Acquired is never stored. A record is Archiving while its dead letter is being written.
const (
	Available Delivery = iota
	Acquired
	Acknowledged
	Archiving
	Archived
)

// IsFinal reports whether the group is done with the record.
func (d Delivery) IsFinal() bool { return d == Acknowledged || d == Archived }

// Span is consecutive offsets, both ends included, in one state.
type Span struct {
	First, Last int64
	Delivery    Delivery
	// Count is how often they were delivered.
	Count int16
}

// Size is the number of its offsets.
func (s Span) Size() int64 { return s.Last - s.First + 1 }

// Unset stands for an offset, epoch or count that nobody has given.
const Unset = -1

// State is what is stored of a share partition, or a change to that.
type State struct {
	// StateEpoch rises when the group's offsets are set anew. It and LeaderEpoch fence writers that have missed that, or
	// an election.
	StateEpoch, LeaderEpoch int32
	// Start is Unset until the first write, which leaves the choice to the group's reset policy.
	Start int64
	// Complete counts the final records from Start on.
	Complete int32
	// Spans are sorted and disjoint once stored.
	Spans []Span
}

// after returns the state that follows from a change.
func (s State) after(change State) State {
	if change.LeaderEpoch != Unset {
		s.LeaderEpoch = change.LeaderEpoch
	}
	// Writes can overtake each other, and then the one that has got further holds.
	if change.Start > s.Start {
		s.Start, s.Complete = change.Start, change.Complete
	} else if change.Start == s.Start {
		s.Complete = max(s.Complete, change.Complete)
	}
	added := slices.SortedStableFunc(slices.Values(change.Spans), func(a, b Span) int {
		return cmp.Compare(a.First, b.First)
	})
	for once := true; once || len(added) > 0; once = false {
		n := min(1, len(added))
		for n < len(added) && added[n-1].First <= added[n-1].Last && added[n].First > added[n-1].Last {
			n++
		}
		s.Spans, added = overlay(s.Spans, added[:n], s.Start), added[n:]
	}
	return s
}

// overlay joins two sorted lists of disjoint spans, from an offset on. Where both have an offset, the one with more
// deliveries holds, and then the one with the later state.
func overlay(a, b []Span, from int64) (joined []Span) {
	for from = max(from, 0); from >= 0; { // it wraps around after the highest offset
		a, b = spansFrom(a, from), spansFrom(b, from)
		if len(a) == 0 || len(b) > 0 && max(b[0].First, from) < max(a[0].First, from) {
			a, b = b, a
		}
		if len(a) == 0 {
			break
		}
		next := a[0]
		next.First = max(next.First, from)
		if len(b) > 0 && b[0].First > next.First {
			next.Last = min(next.Last, b[0].First-1)
		} else if len(b) > 0 {
			next.Last = min(next.Last, b[0].Last)
			if cmp.Or(cmp.Compare(b[0].Count, next.Count), cmp.Compare(b[0].Delivery, next.Delivery)) > 0 {
				next.Count, next.Delivery = b[0].Count, b[0].Delivery
			}
		}
		joined, from = Extend(joined, next), next.Last+1
	}
	return joined
}

func spansFrom(spans []Span, from int64) []Span {
	for len(spans) > 0 && spans[0].Last < max(from, spans[0].First) {
		spans = spans[1:]
	}
	return spans
}

// Extend appends a span, or joins it to the last if it continues that.
func Extend(spans []Span, next Span) []Span {
	if n := len(spans); n > 0 {
		if last := &spans[n-1]; last.Last+1 == next.First && last.Delivery == next.Delivery && last.Count == next.Count {
			last.Last = next.Last
			return spans
		}
	}
	return append(spans, next)
}
