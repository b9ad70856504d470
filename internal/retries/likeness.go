package retries

import (
	"math"

	"github.com/ksim/ksim/internal/batch"
)

// likeness is how much an attempt has in common with an earlier one. Clients differ in what they keep
// for a retry, so the closest likeness decides.
type likeness int8

const (
	unlike likeness = iota
	sameContent
	sameTimestamp
	sameBatch
	sameSequence
)

// fingerprint is equal for attempts of that likeness.
type fingerprint struct {
	likeness
	digest     uint64
	that, this int64
}

// fingerprints returns those of a record of the write, closest first.
func (w *Write) fingerprints(i int, r batch.Record) [3]fingerprint {
	sum := batch.Digest(r)
	closest := fingerprint{sameBatch, sum, int64(w.checksum), int64(i)}
	if s := sequenceOf(w.batch, i); s.producerID >= 0 {
		closest = fingerprint{sameSequence, sum, s.producerID, int64(s.epoch)<<32 | int64(s.number)}
	}
	return [3]fingerprint{closest, {sameTimestamp, sum, r.Timestamp, 0}, {sameContent, sum, 0, 0}}
}

// kin is the failed records that have one fingerprint.
type kin struct {
	first    *Record
	awaiting []*Record // oldest first
	// shared says that another record has the fingerprint too, so that it proves no retry.
	shared bool
	// touched is its producer's count of batches when a record last joined it or came again.
	touched  int
	suspects int
}

// nextSuspect takes its records in turn, since each of several equal ones can have come again.
func (k *kin) nextSuspect() *Record {
	if k.suspects++; len(k.awaiting) == 0 {
		return k.first
	}
	return k.awaiting[(k.suspects-1)%len(k.awaiting)]
}

type sequence struct {
	producerID int64
	epoch      int16
	number     int32
}

func sequenceOf(b *batch.Batch, i int) sequence {
	return sequence{b.ProducerID(), b.ProducerEpoch(), (b.FirstSequence() + int32(i)) & math.MaxInt32}
}
