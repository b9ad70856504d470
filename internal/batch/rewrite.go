package batch

// NoHorizon is the delete horizon of a batch that has none. Any negative number means the same.
const NoHorizon = -1

// DeleteHorizon is the date, in milliseconds, from which the cleaner may remove the batch's
// tombstones or its marker.
func (b *Batch) DeleteHorizon() int64 {
	if b.int16At(attributesAt)&deleteHorizonBit == 0 {
		return NoHorizon
	}
	return b.int64At(firstTimestampAt)
}

// Retain returns a copy of a stored batch that has only some of its records, and a delete horizon.
// It spans the same offsets and sequence numbers. Without records it is a bare, uncompressed header.
// Damage stays while a record does.
func (b *Batch) Retain(records []Record, horizon int64) *Batch {
	attributes := b.int16At(attributesAt) &^ deleteHorizonBit
	first, latest := int64(-1), b.MaxTimestamp()
	switch {
	case len(records) == 0:
		attributes &^= codecMask
	case horizon >= 0:
		attributes |= deleteHorizonBit
		first, latest = horizon, records[0].Timestamp
	default:
		first, latest = records[0].Timestamp, records[0].Timestamp
	}
	var encoded []byte
	for _, r := range records {
		latest = max(latest, r.Timestamp)
		encoded = appendRecord(encoded, &r, int32(r.Offset-b.Base), first)
	}
	header := append(make([]byte, 0, HeaderSize), b.Bytes[:HeaderSize]...)
	bigEndian.PutUint16(header[attributesAt:], uint16(attributes))
	bigEndian.PutUint64(header[firstTimestampAt:], uint64(first))
	bigEndian.PutUint64(header[maxTimestampAt:], uint64(latest))
	bigEndian.PutUint32(header[countAt:], uint32(len(records)))
	kept := *b.Whole()
	kept.Bytes = Codec(attributes&codecMask).appendCompressed(header, encoded)
	if kept.seal(); b.IsDamaged() && len(records) > 0 {
		return kept.Damage()
	}
	return &kept
}
