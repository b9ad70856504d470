package observe

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// storedBatch is a fetched batch, without what follows from the rest or depends on the compressor: its length and CRC.
type storedBatch struct {
	FirstOffset                  int64
	LastOffsetDelta              int32
	LeaderEpoch                  int32
	Magic                        int8
	Attributes                   int16
	FirstTimestamp, MaxTimestamp int64
	ProducerID                   int64
	ProducerEpoch                int16
	FirstSequence                int32
	Records                      []batch.Record
	Flaw                         string
}

// Default gives the fields of a plain batch, which answers leave out.
func (b *storedBatch) Default() {
	b.Magic, b.ProducerID, b.ProducerEpoch, b.FirstSequence = 2, -1, -1, -1
}

func decodeBatches(data []byte) []storedBatch {
	const lengthEnd, magicAt = 12, 16
	batches := []storedBatch{}
	for len(data) > 0 {
		var decoded storedBatch
		decoded.Default()
		size := len(data) + 1
		if len(data) > magicAt {
			size = lengthEnd + int(binary.BigEndian.Uint32(data[8:]))
		}
		switch {
		case size > len(data):
			decoded.Flaw = fmt.Sprintf("cut off after %d bytes", len(data))
			return append(batches, decoded)
		case data[magicAt] < 2:
			decoded.readMessage(data[:size], int8(data[magicAt]))
		default:
			decoded.readBatch(data[:size])
		}
		batches, data = append(batches, decoded), data[size:]
	}
	return batches
}

func (b *storedBatch) readBatch(data []byte) {
	const checkedFrom = 21
	var header kmsg.RecordBatch
	if err := header.ReadFrom(data); err != nil {
		b.Flaw = "unreadable"
		return
	}
	records, err := batch.Split(data)[0].Records()
	*b = storedBatch{
		FirstOffset: header.FirstOffset, LastOffsetDelta: header.LastOffsetDelta, LeaderEpoch: header.PartitionLeaderEpoch,
		Magic: header.Magic, Attributes: header.Attributes, FirstTimestamp: header.FirstTimestamp,
		MaxTimestamp: header.MaxTimestamp,
		ProducerID:   header.ProducerID, ProducerEpoch: header.ProducerEpoch, FirstSequence: header.FirstSequence,
		Records: records,
	}
	if err != nil || uint32(header.CRC) != crc32.Checksum(data[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)) {
		b.Flaw = "corrupt"
	}
}

// readMessage reads the formats before batches.
func (b *storedBatch) readMessage(data []byte, magic int8) {
	const checkedFrom = 16
	var m kmsg.MessageV1
	err := m.ReadFrom(data)
	if magic == 0 {
		var old kmsg.MessageV0
		err = old.ReadFrom(data)
		m = kmsg.MessageV1{Offset: old.Offset, CRC: old.CRC, Attributes: old.Attributes, Key: old.Key, Value: old.Value}
	}
	b.Magic, b.FirstOffset, b.Attributes = magic, m.Offset, int16(m.Attributes)
	b.Records = []batch.Record{{Offset: m.Offset, Timestamp: m.Timestamp, Key: m.Key, Value: m.Value}}
	if err != nil || uint32(m.CRC) != crc32.ChecksumIEEE(data[checkedFrom:]) {
		b.Flaw = "corrupt"
	}
}

// abridge stands a length and a checksum in for long bytes.
func abridge(data []byte) string {
	if len(data) <= 120 {
		return string(data)
	}
	return fmt.Sprintf("%d bytes with CRC %08x", len(data), crc32.ChecksumIEEE(data))
}
