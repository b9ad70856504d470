package workload

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/trace"
)

// Appetite is what a consume step does with the rows that it gets.
type Appetite struct {
	Max, Skip, Rows, Poll int
	Pace, Timeout         time.Duration
	// Stays keeps the consumer open when there is nothing more to handle.
	Stays bool
}

// Consume starts to read.
func (all *Set) Consume(wants Appetite, settings simclient.ConsumerSettings) Workload {
	if settings.Share.Group != "" {
		all.sharers++
		settings.Share.MemberID = fmt.Sprintf("%s-%d", settings.ClientID, all.sharers)
	}
	r := &Reading{wants: wants, settings: settings, cluster: all.cluster, codec: all.codec, Outcome: newOutcome()}
	r.progressAt = all.cluster.Now()
	r.consumer = simclient.NewConsumer(all.cluster, settings, r)
	all.lastReading, all.readingOf[settings.Group] = r, r
	return r
}

// FindReading returns a consume step's run by name, or the last one for an empty name.
func (all *Set) FindReading(name string) (*Reading, error) {
	if name == "" {
		if all.lastReading == nil {
			return nil, errors.New("no consume step has run yet")
		}
		return all.lastReading, nil
	}
	if r, ok := all.named[name].(*Reading); ok {
		return r, nil
	}
	return nil, fmt.Errorf("no consume step has name=%s", grammar.Shorten(name))
}

// Reading is one run of a consume step: the application around a consumer.
type Reading struct {
	Outcome
	wants    Appetite
	settings simclient.ConsumerSettings
	cluster  simclient.Cluster
	consumer *simclient.Consumer
	codec    func() serde.Codec

	// inHand is the polled records that are not wholly handled, and rowsDone how far the first is.
	inHand   []simclient.Record
	rowsDone int
	// touched is the records of which any row was handled.
	touched             []simclient.Record
	progressAt, nextRow clock.Time
}

// Turn implements simclient.Application.
func (r *Reading) Turn() (busy bool) {
	now := r.cluster.Now()
	for !r.sated() && r.nextRow <= now && r.holdsRecord() {
		r.handleRows()
		r.progressAt = now
	}
	full, resting := r.sated(), r.nextRow > now
	switch {
	case r.consumer.Fatal() != code.None:
		r.giveUp(r.consumer.Fatal())
	case !r.wants.Stays && (full || len(r.inHand) == 0 && r.consumer.CaughtUp()):
		r.consumer.Close()
	case full:
	case resting:
		r.consumer.WakeAt(r.nextRow)
	case r.wants.Stays:
	case now < max(r.progressAt, r.nextRow)+r.wants.Timeout:
		r.consumer.WakeAt(max(r.progressAt, r.nextRow) + r.wants.Timeout)
	default:
		r.giveUp(r.consumer.Obstacle())
	}
	return !full && len(r.inHand) > 0
}

func (r *Reading) sated() bool { return r.Skipped == r.wants.Skip && r.Handled == r.wants.Max }

func (r *Reading) holdsRecord() bool {
	if len(r.inHand) == 0 {
		r.inHand = r.consumer.Poll(r.wants.Poll)
		if len(r.inHand)*r.wants.Rows > 1 { // a single row is dealt with at once, which tells all
			for _, record := range r.inHand {
				r.consumer.Tell(trace.Poll, record, "")
			}
		}
		r.Fetched += len(r.inHand) * r.wants.Rows
		if n := len(r.inHand); n > 0 {
			r.Partition, r.Offset = r.inHand[n-1].Partition, r.inHand[n-1].Offset
		}
	}
	return len(r.inHand) > 0
}

// handleRows discards or handles as many rows of the first record in hand as it may at once.
func (r *Reading) handleRows() {
	n, verb := r.wants.Rows-r.rowsDone, trace.Handle
	if r.Skipped < r.wants.Skip {
		n, verb = min(n, r.wants.Skip-r.Skipped), trace.Discard
		r.Skipped += n
	} else {
		if n = min(n, r.wants.Max-r.Handled); r.wants.Pace > 0 {
			n, r.nextRow = 1, r.cluster.Now()+r.wants.Pace
		}
		if r.rowsDone == 0 || r.Handled == 0 {
			r.touched = append(r.touched, r.inHand[0])
		}
		r.Handled += n
	}
	if r.rowsDone += n; r.rowsDone == r.wants.Rows {
		r.consumer.Tell(verb, r.inHand[0], "")
		r.consumer.Handled(r.inHand[0])
		r.inHand, r.rowsDone = r.inHand[1:], 0
	} else if r.sated() {
		r.consumer.Tell(trace.Nibble, r.inHand[0], fmt.Sprintf("%d of the %d rows", r.rowsDone, r.wants.Rows))
	}
}

func (r *Reading) giveUp(refusal int16) {
	r.Error = code.Name(refusal)
	r.consumer.Close()
}

// Closed implements simclient.Application.
func (r *Reading) Closed() { r.Done = true }

// Result implements Workload.
func (r *Reading) Result() *Outcome {
	if acks := r.consumer.Acks(); acks.Stored+acks.Failed > 0 {
		if r.Acknowledged, r.Failed = acks.Stored, acks.Failed; acks.Failed > 0 {
			r.Error = code.Name(acks.LastError)
		}
	}
	return &r.Outcome
}

// End implements Workload.
func (r *Reading) End(crash bool) {
	if crash {
		r.consumer.Crash()
	} else {
		r.consumer.Close()
	}
}

func (r *Reading) String() string {
	noun := "row"
	if r.wants.Rows == 1 {
		noun = "record"
	}
	text := fmt.Sprintf("%s: %d of %s handled", r.settings.Topic, r.Handled, counted(r.Fetched, "fetched "+noun))
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", r.Skipped)
	}
	if r.Handled > 0 {
		text += ": " + grammar.Shorten(fmt.Sprintf("%q", r.values(min(len(r.touched), 100))))
	}
	if r.Result().Failed > 0 {
		text += fmt.Sprintf("; the acknowledgement of %s failed with %s", counted(r.Failed, "record"), r.Error)
	} else if r.Error != code.Name(code.None) {
		text += "; stopped by " + r.Error
	}
	return text
}

func (r *Reading) readable(record simclient.Record) batch.Record {
	return serde.Readable(r.codec(), r.settings.Topic, record.Record)
}

// values returns the first n of the records that were handled.
func (r *Reading) values(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = string(r.readable(r.touched[i]).Value)
	}
	return values
}

// State is what a store that is built from the handled records holds, as KEY:VALUE.
func (r *Reading) State() (entries []string) {
	seen := map[string]bool{}
	for _, stored := range slices.Backward(r.touched) {
		record := r.readable(stored)
		if key := string(record.Key); record.Key != nil && !seen[key] {
			if seen[key] = true; record.Value != nil {
				entries = append(entries, key+":"+string(record.Value))
			}
		}
	}
	slices.Sort(entries)
	return entries
}

// Values returns the records of which any row was handled.
func (r *Reading) Values() []string { return r.values(len(r.touched)) }

// Lag is that of its consumer.
func (r *Reading) Lag() int64 { return r.consumer.Lag() }

// Partitions lists those that its consumer reads.
func (r *Reading) Partitions() []int32 { return r.consumer.Partitions() }
