package batch

import (
	"bytes"
	"slices"
)

// flippedBit leaves digits and small letters printable.
const flippedBit = 0x40

// Damage returns a copy of a stored batch in which one bit of the records is flipped, so that its checksum fails. The
// bit is in a value if that can be done, where a client that checks nothing notices nothing.
func (b *Batch) Damage() *Batch {
	if b.IsDamaged() {
		return b
	}
	damaged := *b
	damaged.Bytes = bytes.Clone(b.Bytes)
	target := damaged.Bytes[:(HeaderSize+len(b.Bytes)+1)/2]
	if b.Codec() == Uncompressed {
		records := damaged.StoredRecords()
		if i := slices.IndexFunc(records, func(r Record) bool { return len(r.Value) > 0 }); i >= 0 {
			target = records[i].Value
		}
	}
	target[len(target)-1] ^= flippedBit
	damaged.whole = b
	return &damaged
}

// IsDamaged reports whether Damage made the batch.
func (b *Batch) IsDamaged() bool { return b.whole != nil }

// Whole returns the batch as it was written.
func (b *Batch) Whole() *Batch {
	if b.whole != nil {
		return b.whole
	}
	return b
}

// PassesChecksum is how a reader, who has only the bytes, finds damage.
func (b *Batch) PassesChecksum() bool { return b.checksum() == b.CRC() }
