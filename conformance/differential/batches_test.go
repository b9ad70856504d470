//go:build differential

package differential

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

const dayMillis = 24 * 60 * 60 * 1000

func timestamp(d *dice) int64 { return observe.T0 + int64(d.roll(6)) }

func records(d *dice) (built []batch.Record) {
	odd := twist(d, 0, 1, 2, 3, 4)
	for i := range 1 + d.roll(3) {
		r := batch.Record{Timestamp: timestamp(d), Key: []byte("k"), Value: pick(d, []byte("v"), nil, []byte{}, bytes.Repeat([]byte("long"), 30))}
		if d.oneIn(4) {
			r.Headers = []kmsg.Header{{Key: "h", Value: r.Value}}
		}
		switch {
		case i > 0 && d.oneIn(2):
		case odd == 1:
			r.Key = nil
		case odd == 2:
			r.Timestamp = pick(d, -1, observe.T0+dayMillis, observe.T0-2*dayMillis, -5)
		case odd == 3:
			r.Key, r.Timestamp = nil, observe.T0+dayMillis
		case odd == 4:
			r.Value = bytes.Repeat([]byte("huge"), 600)
		}
		built = append(built, r)
	}
	return built
}

func codec(d *dice) batch.Codec {
	return pick(d, batch.Uncompressed, batch.Uncompressed, batch.Uncompressed, batch.Gzip, batch.Snappy, batch.LZ4, batch.Zstd)
}

// headerFlaws change a batch that then gets a right length and CRC again.
var headerFlaws = []func(*kmsg.RecordBatch){
	func(b *kmsg.RecordBatch) { b.FirstOffset = 5 },
	func(b *kmsg.RecordBatch) { b.PartitionLeaderEpoch = 9 },
	func(b *kmsg.RecordBatch) { b.Magic = 1 },
	func(b *kmsg.RecordBatch) { b.Magic = 3 },
	func(b *kmsg.RecordBatch) { b.Attributes |= 0x07 },  // no such codec
	func(b *kmsg.RecordBatch) { b.Attributes |= 0x08 },  // LogAppendTime
	func(b *kmsg.RecordBatch) { b.Attributes ^= 0x10 },  // transactional
	func(b *kmsg.RecordBatch) { b.Attributes |= 0x20 },  // control
	func(b *kmsg.RecordBatch) { b.Attributes |= 0x100 }, // unused
	func(b *kmsg.RecordBatch) { b.Attributes = b.Attributes&^0x07 | (b.Attributes&0x07+1)%5 },
	func(b *kmsg.RecordBatch) { b.LastOffsetDelta++ },
	func(b *kmsg.RecordBatch) { b.NumRecords++ },
	func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = b.NumRecords+1, b.LastOffsetDelta+1 },
	func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = b.NumRecords-1, b.LastOffsetDelta-1 },
	func(b *kmsg.RecordBatch) { b.MaxTimestamp += 9 },
	func(b *kmsg.RecordBatch) { b.MaxTimestamp = -1 },
	func(b *kmsg.RecordBatch) { b.FirstSequence = -1 },
	func(b *kmsg.RecordBatch) { b.Records = nil },
	func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)-1] },
	func(b *kmsg.RecordBatch) { b.Records = slices.Concat(b.Records, []byte("junk after the records")) },
}

// frameFlaws change the bytes that are sent.
var frameFlaws = []func([]byte) []byte{
	func([]byte) []byte { return nil },
	func([]byte) []byte { return []byte{} },
	func(b []byte) []byte { return b[:len(b)-1] },
	func(b []byte) []byte { return b[:10] },
	func(b []byte) []byte { return slices.Concat(b, b) },
	func(b []byte) []byte { return slices.Concat(b, b[:20]) },
	func(b []byte) []byte { return slices.Concat(b[:len(b)-1], []byte{^b[len(b)-1]}) },
	func(b []byte) []byte { return slices.Concat(b[:8], []byte{0, 0, 0, 3}, b[12:]) },
}

// encode builds a batch, and if the step is twisted spoils it.
func encode(d *dice, options batch.Options, content []batch.Record) []byte {
	const lengthAt, lengthEnd, crcAt, crcEnd = 8, 12, 17, 21
	encoded := batch.Build(options, content...).Bytes
	if flaw := pick(d, headerFlaws...); d.twisted() {
		var b kmsg.RecordBatch
		if err := b.ReadFrom(encoded); err != nil {
			panic(err)
		}
		flaw(&b)
		encoded = b.AppendTo(nil)
		binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthEnd))
		binary.BigEndian.PutUint32(encoded[crcAt:], crc32.Checksum(encoded[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	}
	if flaw := pick(d, frameFlaws...); d.twisted() {
		return flaw(encoded)
	}
	return encoded
}
