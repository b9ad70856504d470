package batch

import (
	"errors"
	"math"

	"github.com/ksim/ksim/internal/code"
)

// smallestEntry is the least length that an entry of any message format can declare.
const smallestEntry = 14

// Inspection is all that can be known about a produced batch without the cluster's state. It is
// the costly part of a Produce, so it is made before the cluster's lock is taken. The faults are
// kept apart because Kafka checks other things between them.
type Inspection struct {
	// Framing says why the bytes are not exactly one batch. Batch is nil if it is set.
	Framing *code.Error
	Batch   *Batch
	// Unreadable says that Framing is about the first entry, and Transactional that this is so marked.
	Unreadable, Transactional bool
	// Codec is that of the first entry, if it is a whole batch.
	Codec Codec
	// Content is a wrong CRC, a header that no client may send, or undecodable records.
	Content *code.Error

	HasNullKey    bool
	LargestRecord int // in bytes, uncompressed
	// MinTimestamp leaves out records without a timestamp.
	MinTimestamp, MaxTimestamp int64
}

// Inspect examines a batch that is alone in its request.
func Inspect(data []byte) Inspection { return new(Budget).Inspect(data) }

// Inspect examines the records of one partition in a Produce request. The batch keeps data.
func (b *Budget) Inspect(data []byte) Inspection {
	size, err := entrySize(data)
	if err != nil {
		return Inspection{Framing: err, Unreadable: true}
	}
	in := Inspection{MinTimestamp: math.MaxInt64, MaxTimestamp: -1}
	if size >= HeaderSize && data[magicAt] == 2 {
		in.Transactional, in.Codec = data[attributesAt+1]&transactionalBit != 0, Codec(data[attributesAt+1]&codecMask)
	}
	if in.Framing = checkFrame(data, size); in.Framing != nil {
		return in
	}
	in.Batch = &Batch{Bytes: data[:size:size]}
	in.Batch.Base = in.Batch.int64At(0)
	if in.Content = in.Batch.checkHeader(); in.Content == nil {
		in.Content = in.checkRecords(b)
	}
	return in
}

// ErrNull is the Framing of records that are null.
var ErrNull = code.Errorf(code.InvalidRecord, "the records are null")

func checkFrame(data []byte, size int) *code.Error {
	switch {
	case data == nil:
		return ErrNull
	case size == 0:
		return code.Errorf(code.InvalidRecord, "the request holds no whole record batch for this partition")
	case data[magicAt] != 2:
		return code.Errorf(code.InvalidRecord, "message format %d is not accepted, only format 2", data[magicAt])
	}
	next, err := entrySize(data[size:])
	switch {
	case err != nil:
		return err
	case next > 0:
		return code.Errorf(code.InvalidRecord, "the request holds more than one record batch for this partition")
	case size < HeaderSize:
		return code.Errorf(code.UnknownServerError, "a batch of %d bytes is shorter than its header", size)
	}
	return nil
}

// entrySize returns the size of the entry at the start of data, or 0 if it is cut off.
func entrySize(data []byte) (int, *code.Error) {
	if len(data) < leaderEpochAt {
		return 0, nil
	}
	length := int(int32(bigEndian.Uint32(data[lengthAt:])))
	switch {
	case length < smallestEntry:
		return 0, code.Errorf(code.CorruptMessage, "a batch cannot be %d bytes long", length)
	case len(data) > magicAt && data[magicAt] > 2:
		return 0, code.Errorf(code.CorruptMessage, "there is no message format %d", data[magicAt])
	case length > len(data)-leaderEpochAt:
		return 0, nil
	}
	return leaderEpochAt + length, nil
}

func (b *Batch) checkHeader() *code.Error {
	switch {
	case b.CRC() != b.checksum():
		return code.Errorf(code.CorruptMessage, "the batch's CRC does not match its content")
	case b.Codec() > Zstd:
		return code.Errorf(code.UnknownServerError, "there is no compression codec %d", b.Codec())
	case b.Count() <= 0 || b.Count()-1 != b.int32At(lastDeltaAt):
		return code.Errorf(code.InvalidRecord, "the batch declares %d records and a last offset delta of %d",
			b.Count(), b.int32At(lastDeltaAt))
	case b.IsControl():
		return code.Errorf(code.InvalidRecord, "clients may not write control batches")
	case b.ProducerID() >= 0 && b.FirstSequence() < 0:
		return code.Errorf(code.InvalidRecord, "the batch has a producer id and the negative sequence %d", b.FirstSequence())
	}
	return nil
}

func (in *Inspection) checkRecords(budget *Budget) *code.Error {
	if in.Codec != Uncompressed {
		budget.room = rooms.Get().(*[]byte)
		defer func() {
			rooms.Put(budget.room)
			budget.room = nil
		}()
	}
	next, inOrder := in.Batch.Base, true
	s := in.Batch.scanner(budget.decompress)
	for s.next() {
		in.LargestRecord = max(in.LargestRecord, s.size)
		inOrder = inOrder && s.Offset == next
		next++
		in.HasNullKey = in.HasNullKey || s.Key == nil
		in.MaxTimestamp = max(in.MaxTimestamp, s.Timestamp)
		if s.Timestamp != -1 {
			in.MinTimestamp = min(in.MinTimestamp, s.Timestamp)
		}
	}
	if in.Batch.HasLogAppendTime() { // the header then speaks for every record
		in.MinTimestamp, in.MaxTimestamp = in.Batch.MaxTimestamp(), in.Batch.MaxTimestamp()
	}
	switch err := s.err; {
	case errors.Is(err, errTooLarge), errors.Is(err, errZstdWindow):
		return code.Errorf(code.MessageTooLarge, "%v", err)
	case errors.Is(err, errMalformedRecord):
		return code.Errorf(code.InvalidRecord, "%v", err)
	case err != nil:
		return code.Errorf(code.UnknownServerError, "the batch does not decompress: %v", err)
	case !inOrder && in.Batch.Codec() != Uncompressed: // Kafka stores an uncompressed one as it is
		return code.Errorf(code.UnknownServerError, "the records' offset deltas do not count up from 0")
	}
	return nil
}

// EachAsSent visits the records with the timestamps that their producer gave them, or their batch.
func (in *Inspection) EachAsSent(visit func(index int32, r Record)) {
	s := in.Batch.scanner(decompressInspected) // Inspect has reported any error
	for index := int32(0); s.next(); index++ {
		if in.Batch.HasLogAppendTime() {
			s.Timestamp = in.Batch.MaxTimestamp()
		}
		visit(index, s.Record)
	}
}

// Split returns the whole batches in what a Fetch returned. They point into data.
func Split(data []byte) (batches []*Batch) {
	for {
		size, _ := entrySize(data)
		if size < HeaderSize {
			return batches
		}
		b := &Batch{Bytes: data[:size:size]}
		b.Base = b.int64At(0)
		b.Last = b.Base + int64(b.int32At(lastDeltaAt))
		batches, data = append(batches, b), data[size:]
	}
}
