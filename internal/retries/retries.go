// Package retries recognises which writes are further attempts at earlier records, and in what order clients sent
// things. It follows each such record to its stored copies, and leaves the verdict on those to the ledger.
package retries

import (
	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// maxEntries bounds the retried records, and the producer ids.
const maxEntries = 100_000

// Recogniser holds what the producers of one cluster have in common. The zero Recogniser is empty.
type Recogniser struct {
	order     int64                // see Order
	answering map[*Connection]bool // those that remember answers
	issued    map[int64]int64      // by producer id, in the order of sending
	kin       int
	retried   []*Record
	recounted int
}

// Recounted is how many acknowledgements were for records that had had one.
func (rg *Recogniser) Recounted() int { return rg.recounted }

// Account is told what a producer's writes leave unclear.
type Account interface {
	// Lived is the time that clients have had for their retries.
	Lived() clock.Time
	// Doubt takes a finding that may not be true.
	Doubt(audit.Finding)
	// Blind notes that a limit hides further findings of some kinds.
	Blind(what string, kinds ...audit.Kind)
}

// NewProducer begins to follow a Sender.
func (rg *Recogniser) NewProducer(from Sender, account Account) *Producer {
	return &Producer{Sender: from, recogniser: rg, account: account}
}

// Partition is one that writes are stored in.
type Partition struct {
	Logs Logs
	// recallers are the producers that remember their latest writes to it.
	recallers []*Producer
}

// Logs is what the replicas of a partition have stored.
type Logs interface {
	// Before reports whether the log in which one place was written held the other by then.
	Before(written, other Place) bool
	// Batch returns the one that fills the place, or nil if no replica has it whole.
	Batch(Place) *batch.Batch
}

// Place is the records that one leader epoch wrote to a partition, from First up to, not including, End.
type Place struct {
	Partition  *Partition
	Epoch      int32
	First, End int64
}

func (p Place) size() int { return int(max(0, p.End-p.First)) }

func (p Place) within(first, end int64) Place {
	return Place{p.Partition, p.Epoch, max(p.First, first), min(p.End, end)}
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
