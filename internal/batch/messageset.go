package batch

import (
	"bytes"
	"errors"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// Message sets are formats 0 and 1, which Produce below v3 and Fetch below v4 carry. Logs hold only
// batches, so they are converted on the way in and out.

const messageCRCAt = 12

// InspectMessageSet is Inspect for a Produce below v3. All of its messages become one batch.
func (b *Budget) InspectMessageSet(data []byte) Inspection {
	if len(data) > magicAt && data[magicAt] >= 2 {
		return b.Inspect(data)
	}
	set := messageSet{budget: *b}
	err := set.read(data, true)
	if *b = set.budget; err != nil {
		return Inspection{Framing: err}
	}
	if len(set.records) == 0 {
		return Inspect(data[:0])
	}
	return Inspect(Build(Options{Codec: set.codec}, set.records...).Bytes) // the budget has paid for these records
}

type messageSet struct {
	records []Record
	codec   Codec
	budget  Budget
}

func (s *messageSet) read(data []byte, outermost bool) *code.Error {
	for {
		size, err := entrySize(data)
		if size == 0 {
			return err
		}
		m, err := readMessage(data[:size])
		if err != nil {
			return err
		}
		switch codec := Codec(m.Attributes & codecMask); {
		case codec == Uncompressed:
			s.records = append(s.records, Record{Timestamp: m.Timestamp, Key: m.Key, Value: m.Value})
		case codec >= Zstd || !outermost:
			return code.Errorf(code.InvalidRecord, "a message is compressed twice, or with a codec that its format lacks")
		default:
			if err := s.readCompressed(codec, m); err != nil {
				return err
			}
		}
		data = data[size:]
	}
}

// oldLZ4Header starts every lz4 frame that Kafka's clients write in format 0. They got the checksum
// byte after it wrong.
var oldLZ4Header = []byte{0x04, 0x22, 0x4d, 0x18, 0x60, 0x40}

const rightLZ4Checksum = 0x82

func (s *messageSet) readCompressed(codec Codec, wrapper kmsg.MessageV1) *code.Error {
	if codec == LZ4 && wrapper.Magic == 0 && len(wrapper.Value) > len(oldLZ4Header) &&
		bytes.HasPrefix(wrapper.Value, oldLZ4Header) {
		wrapper.Value[len(oldLZ4Header)] = rightLZ4Checksum
	}
	inner, err := s.budget.decompress(codec, wrapper.Value)
	if errors.Is(err, errTooLarge) {
		return code.Errorf(code.MessageTooLarge, "%v", errTooLarge)
	}
	if err != nil {
		return code.Errorf(code.UnknownServerError, "a message does not decompress: %v", err)
	}
	s.codec = codec
	return s.read(inner, false)
}

func readMessage(entry []byte) (m kmsg.MessageV1, _ *code.Error) {
	var err error
	if entry[magicAt] == 0 {
		var old kmsg.MessageV0
		err = old.ReadFrom(entry)
		m = kmsg.MessageV1{CRC: old.CRC, Attributes: old.Attributes, Timestamp: -1, Key: old.Key, Value: old.Value}
	} else {
		err = m.ReadFrom(entry)
	}
	if err != nil || uint32(m.CRC) != crc32.ChecksumIEEE(entry[magicAt:]) {
		return m, code.Errorf(code.CorruptMessage, "a message's CRC or lengths do not match its content")
	}
	return m, nil
}

// AppendMessageSet appends the batch's records as uncompressed messages of format 0 or 1. Those
// formats have no headers and no transaction markers.
func (b *Batch) AppendMessageSet(dst []byte, format int8) []byte {
	if b.IsControl() {
		return dst
	}
	for _, r := range b.StoredRecords() {
		start := len(dst)
		if format == 0 {
			dst = (&kmsg.MessageV0{Offset: r.Offset, Key: r.Key, Value: r.Value}).AppendTo(dst)
		} else {
			attributes := int8(b.int16At(attributesAt) & logAppendTimeBit)
			dst = (&kmsg.MessageV1{Offset: r.Offset, Magic: 1, Attributes: attributes, Timestamp: r.Timestamp, Key: r.Key,
				Value: r.Value}).AppendTo(dst)
		}
		entry := dst[start:]
		bigEndian.PutUint32(entry[lengthAt:], uint32(len(entry)-messageCRCAt))
		bigEndian.PutUint32(entry[messageCRCAt:], crc32.ChecksumIEEE(entry[magicAt:]))
	}
	return dst
}
