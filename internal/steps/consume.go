package steps

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/simclient"
)

const maxRowsPerRecord = 1_000_000

func init() {
	define(Definition{
		Verb: "consume", Group: Workloads,
		Usage: "TOPIC[/P] [group=G] [max=N] [skip=N] [rows=N] [poll=N] [rate=N] [auto-commit=on|off] [interval=D] [reset=earliest|latest|none] [isolation=read_committed|read_uncommitted] [timeout=D] [client=ID] [background] [for=D] [name=N]",
		Summary: "Reads with a simulated consumer until it has handled max rows or reached the end, and closes. A record holds `rows` rows; the first `skip` rows are read and discarded; a poll takes up to `poll` records. " +
			"The defaults are no auto-commit, reset=earliest, and 1 for rows and poll. In the background it stays open until `end`.",
		Example: "consume orders max=10",
		Parse:   parseConsume,
	})
}

// appetite is what a consume step does with the rows that it gets.
type appetite struct {
	max, skip, rows, poll int
	pace, timeout         time.Duration
	// stays keeps the consumer open when there is nothing more to handle.
	stays bool
}

func parseConsume(a *Args) Action {
	m := a.manner()
	settings := a.consumerSettings()
	wants := appetite{
		max: int(a.Int("max", math.MaxInt, 0, math.MaxInt)), skip: int(a.Int("skip", 0, 0, math.MaxInt)),
		rows: int(a.Int("rows", 1, 1, maxRowsPerRecord)), poll: int(a.Int("poll", 1, 1, math.MaxInt32)),
		pace: a.pace(), timeout: a.limit("timeout", simclient.DefaultAPITimeout), stays: m.background || m.lasts > 0,
	}
	return m.action(func(all *workloads) (workload, error) {
		r := &reading{appetite: wants, settings: settings, cluster: all.cluster, Outcome: newOutcome(), progressAt: all.cluster.Now()}
		r.consumer = simclient.NewConsumer(all.cluster, settings, r)
		all.lastReading, all.readingOf[settings.Group] = r, r
		return r, nil
	})
}

func (a *Args) consumerSettings() simclient.ConsumerSettings {
	s := simclient.ConsumerSettings{ClientID: a.Text("client", "consumer"), Group: a.Text("group", ""), ReadCommitted: a.readsCommitted(readUncommitted)}
	policies := map[string]simclient.Reset{"earliest": simclient.ResetEarliest, "latest": simclient.ResetLatest, "none": simclient.ResetNone}
	s.Reset = policies[a.Choice("reset", "earliest", "earliest", "latest", "none")]
	if interval := a.limit("interval", 5*time.Second); a.Switch("auto-commit", false) {
		if s.AutoCommit = interval; s.Group == "" {
			a.Failf("auto-commit needs a group to commit for; give group=NAME")
		}
	}
	name := a.topicOrPartition()
	s.Topic, s.Partition = name.Topic, name.Index
	return s
}

// The values of isolation.level.
const (
	readCommitted   = "read_committed"
	readUncommitted = "read_uncommitted"
)

func (a *Args) readsCommitted(fallback string) bool {
	return a.Choice("isolation", fallback, readCommitted, readUncommitted) == readCommitted
}

// reading is one run of a consume step: the application around a consumer.
type reading struct {
	appetite
	Outcome
	settings simclient.ConsumerSettings
	cluster  simclient.Cluster
	consumer *simclient.Consumer

	// inHand is the polled records that are not wholly handled, and rowsDone how far the first is.
	inHand   []simclient.Record
	rowsDone int
	// touched is the records of which any row was handled.
	touched             []simclient.Record
	progressAt, nextRow clock.Time
}

// Turn implements simclient.Application.
func (r *reading) Turn() (busy bool) {
	now := r.cluster.Now()
	for !r.sated() && r.nextRow <= now && r.holdsRecord() {
		r.handleRows()
		r.progressAt = now
	}
	full, resting := r.sated(), r.nextRow > now
	switch {
	case r.consumer.Fatal() != code.None:
		r.giveUp(r.consumer.Fatal())
	case !r.stays && (full || len(r.inHand) == 0 && r.consumer.CaughtUp()):
		r.consumer.Close()
	case full:
	case resting:
		r.consumer.WakeAt(r.nextRow)
	case r.stays:
	case now < max(r.progressAt, r.nextRow)+r.timeout:
		r.consumer.WakeAt(max(r.progressAt, r.nextRow) + r.timeout)
	default:
		r.giveUp(r.consumer.Obstacle())
	}
	return !full && len(r.inHand) > 0
}

func (r *reading) sated() bool { return r.Skipped == r.skip && r.Handled == r.max }

func (r *reading) holdsRecord() bool {
	if len(r.inHand) == 0 {
		r.inHand = r.consumer.Poll(r.poll)
		r.Fetched += len(r.inHand) * r.rows
		if n := len(r.inHand); n > 0 {
			r.Partition, r.Offset = r.inHand[n-1].Partition, r.inHand[n-1].Offset
		}
	}
	return len(r.inHand) > 0
}

// handleRows discards or handles as many rows of the first record in hand as it may at once.
func (r *reading) handleRows() {
	n := r.rows - r.rowsDone
	if r.Skipped < r.skip {
		n = min(n, r.skip-r.Skipped)
		r.Skipped += n
	} else {
		if n = min(n, r.max-r.Handled); r.pace > 0 {
			n, r.nextRow = 1, r.cluster.Now()+r.pace
		}
		if r.rowsDone == 0 || r.Handled == 0 {
			r.touched = append(r.touched, r.inHand[0])
		}
		r.Handled += n
	}
	if r.rowsDone += n; r.rowsDone == r.rows {
		r.inHand, r.rowsDone = r.inHand[1:], 0
	}
}

func (r *reading) giveUp(refusal int16) {
	r.Error = code.Name(refusal)
	r.consumer.Close()
}

// Closed implements simclient.Application.
func (r *reading) Closed() { r.Done = true }

func (r *reading) outcome() *Outcome { return &r.Outcome }

func (r *reading) end(crash bool) {
	if crash {
		r.consumer.Crash()
	} else {
		r.consumer.Close()
	}
}

func (r *reading) String() string {
	noun := "row"
	if r.rows == 1 {
		noun = "record"
	}
	text := fmt.Sprintf("%s: %d of %s handled", r.settings.Topic, r.Handled, counted(r.Fetched, "fetched "+noun))
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", r.Skipped)
	}
	if r.Handled > 0 {
		text += ": " + shorten(fmt.Sprintf("%q", r.values(min(len(r.touched), 100))))
	}
	if r.Error != code.Name(code.None) {
		text += "; stopped by " + r.Error
	}
	return text
}

// values returns the first n of the records that were handled.
func (r *reading) values(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = string(r.touched[i].Value)
	}
	return values
}

// state is what a store that is built from the handled records holds, as KEY:VALUE.
func (r *reading) state() (entries []string) {
	seen := map[string]bool{}
	for _, record := range slices.Backward(r.touched) {
		if key := string(record.Key); record.Key != nil && !seen[key] {
			if seen[key] = true; record.Value != nil {
				entries = append(entries, key+":"+string(record.Value))
			}
		}
	}
	slices.Sort(entries)
	return entries
}
