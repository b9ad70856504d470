// Package batch reads, checks and builds record batches (message format 2).
package batch

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"time"
)

// Byte positions in a batch's header.
const (
	lengthAt         = 8
	leaderEpochAt    = 12
	magicAt          = 16
	crcAt            = 17
	attributesAt     = 21
	lastDeltaAt      = 23
	firstTimestampAt = 27
	maxTimestampAt   = 35
	producerIDAt     = 43
	producerEpochAt  = 51
	sequenceAt       = 53
	countAt          = 57
)

// HeaderSize is where a batch's records begin.
const HeaderSize = 61

// Bits of a batch's attributes.
const (
	codecMask        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

var (
	bigEndian  = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Batch is one record batch in wire form. Once a leader has stamped it, it never changes, and every
// replica that holds it shares the same *Batch.
type Batch struct {
	Bytes []byte
	// Base and Last are its first and last offset.
	Base, Last int64
	// Skew is how far the cluster's clock was ahead of the clock that made the timestamps. Adding it
	// keeps a record from ageing by time that was skipped before it was written.
	Skew time.Duration
	// whole is set in the copy that Damage makes for one replica.
	whole *Batch
}

func (b *Batch) int16At(i int) int16 { return int16(bigEndian.Uint16(b.Bytes[i:])) }
func (b *Batch) int32At(i int) int32 { return int32(bigEndian.Uint32(b.Bytes[i:])) }
func (b *Batch) int64At(i int) int64 { return int64(bigEndian.Uint64(b.Bytes[i:])) }

// LeaderEpoch is the epoch of the leader that appended the batch.
func (b *Batch) LeaderEpoch() int32 { return b.int32At(leaderEpochAt) }

// CRC covers everything but the offset and the leader epoch.
func (b *Batch) CRC() uint32 { return uint32(b.int32At(crcAt)) }

// Count is the number of records.
func (b *Batch) Count() int32 { return b.int32At(countAt) }

// MaxTimestamp is the latest timestamp of a record, in milliseconds.
func (b *Batch) MaxTimestamp() int64 { return b.int64At(maxTimestampAt) }

// ProducerID is negative unless the producer is idempotent.
func (b *Batch) ProducerID() int64 { return b.int64At(producerIDAt) }

// ProducerEpoch is the epoch of the producer id.
func (b *Batch) ProducerEpoch() int16 { return b.int16At(producerEpochAt) }

// FirstSequence is the sequence number of the first record.
func (b *Batch) FirstSequence() int32 { return b.int32At(sequenceAt) }

// LastSequence is the sequence number of the last record. Sequences wrap to 0.
func (b *Batch) LastSequence() int32 {
	return (b.FirstSequence() + b.int32At(lastDeltaAt)) & math.MaxInt32
}

// Codec tells how the records are compressed.
func (b *Batch) Codec() Codec { return Codec(b.int16At(attributesAt) & codecMask) }

// HasLogAppendTime reports whether MaxTimestamp stands for every record's timestamp.
func (b *Batch) HasLogAppendTime() bool { return b.int16At(attributesAt)&logAppendTimeBit != 0 }

// IsTransactional reports whether the batch belongs to a transaction.
func (b *Batch) IsTransactional() bool { return b.int16At(attributesAt)&transactionalBit != 0 }

// IsControl reports whether the batch is a transaction marker.
func (b *Batch) IsControl() bool { return b.int16At(attributesAt)&controlBit != 0 }

// Stamp gives the batch its place in a log.
func (b *Batch) Stamp(base int64, leaderEpoch int32) {
	b.Base, b.Last = base, base+int64(b.int32At(lastDeltaAt))
	bigEndian.PutUint64(b.Bytes, uint64(base))
	bigEndian.PutUint32(b.Bytes[leaderEpochAt:], uint32(leaderEpoch))
}

// SetMaxTimestamp sets the timestamp and its type, before the batch is stamped.
func (b *Batch) SetMaxTimestamp(millis int64, logAppendTime bool) {
	if millis == b.MaxTimestamp() && logAppendTime == b.HasLogAppendTime() {
		return
	}
	// Kafka writes the attributes anew, without the bits that it does not know.
	bigEndian.PutUint16(b.Bytes[attributesAt:],
		uint16(b.int16At(attributesAt))&(codecMask|transactionalBit|controlBit|deleteHorizonBit))
	if logAppendTime {
		b.Bytes[attributesAt+1] |= logAppendTimeBit
	}
	bigEndian.PutUint64(b.Bytes[maxTimestampAt:], uint64(millis))
	b.seal()
}

// Recompress builds a valid batch anew in another codec, before it is stamped.
func (b *Batch) Recompress(codec Codec) error {
	records, err := b.Records()
	if err != nil {
		return err
	}
	producer := Producer{b.ProducerID(), b.ProducerEpoch(), b.FirstSequence()}
	if producer.ID != -1 && producer.Epoch == -1 {
		return errors.New("the batch has a producer id and no epoch")
	}
	if slices.ContainsFunc(records, func(r Record) bool { return r.Timestamp < -1 }) {
		return errors.New("a record's timestamp is below -1")
	}
	b.Bytes = Build(Options{Producer: &producer, Codec: codec, Transactional: b.IsTransactional()}, records...).Bytes
	return nil
}

func (b *Batch) checksum() uint32 { return crc32.Checksum(b.Bytes[attributesAt:], castagnoli) }

// seal brings length and CRC up to date.
func (b *Batch) seal() {
	bigEndian.PutUint32(b.Bytes[lengthAt:], uint32(len(b.Bytes)-leaderEpochAt))
	bigEndian.PutUint32(b.Bytes[crcAt:], b.checksum())
}

// Size adds up the bytes of batches.
func Size(batches []*Batch) int {
	size := 0
	for _, b := range batches {
		size += len(b.Bytes)
	}
	return size
}

// Hold makes b the batch that a log has stored as these bytes, if they are enough for a header.
func (b *Batch) Hold(data []byte) bool {
	if len(data) < HeaderSize {
		return false
	}
	b.Bytes = slices.Clip(data)
	b.Base = b.int64At(0)
	b.Last = b.Base + int64(b.int32At(lastDeltaAt))
	return true
}
