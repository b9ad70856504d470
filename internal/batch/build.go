package batch

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Producer identifies the writer of an idempotent batch.
type Producer struct {
	ID       int64
	Epoch    int16
	Sequence int32
}

// Options are the header fields of a new batch. The zero value makes a plain, uncompressed one.
type Options struct {
	Producer      *Producer
	Codec         Codec
	Transactional bool
	Control       bool
}

// Build encodes one or more records as a batch at offset 0. It ignores their Offset fields.
func Build(options Options, records ...Record) *Batch {
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1,
		Magic:                2,
		Attributes:           int16(options.Codec),
		LastOffsetDelta:      int32(len(records) - 1),
		FirstTimestamp:       records[0].Timestamp,
		MaxTimestamp:         records[0].Timestamp,
		ProducerID:           -1,
		ProducerEpoch:        -1,
		FirstSequence:        -1,
		NumRecords:           int32(len(records)),
	}
	if p := options.Producer; p != nil {
		header.ProducerID, header.ProducerEpoch, header.FirstSequence = p.ID, p.Epoch, p.Sequence
	}
	if options.Transactional {
		header.Attributes |= transactionalBit
	}
	if options.Control {
		header.Attributes |= controlBit
	}
	size := HeaderSize
	for i := range records {
		header.MaxTimestamp = max(header.MaxTimestamp, records[i].Timestamp)
		size += smallestRecord + len(records[i].Key) + len(records[i].Value)
	}
	wire := header.AppendTo(make([]byte, 0, size))
	for i := range records {
		wire = appendRecord(wire, &records[i], int32(i), header.FirstTimestamp)
	}
	if options.Codec != Uncompressed {
		wire = options.Codec.appendCompressed(wire[:HeaderSize:HeaderSize], wire[HeaderSize:])
	}
	b := &Batch{Bytes: wire, Last: int64(header.LastOffsetDelta)}
	b.seal()
	return b
}

func appendRecord(dst []byte, r *Record, offsetDelta int32, firstTimestamp int64) []byte {
	record := kmsg.Record{TimestampDelta64: r.Timestamp - firstTimestamp, OffsetDelta: offsetDelta, Key: r.Key,
		Value: r.Value, Headers: r.Headers}
	var scratch [128]byte
	body := record.AppendTo(scratch[:0])[1:] // without its length, which is not known yet
	return append(binary.AppendVarint(dst, int64(len(body))), body...)
}
