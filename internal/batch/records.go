package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var errMalformedRecord = errors.New("the records do not match their declared lengths and count")

// smallestRecord is the size of one without key, value and headers.
const smallestRecord = 7

// Record is one record. Its slices point into the batch.
type Record struct {
	Offset     int64
	Timestamp  int64 // milliseconds
	Key, Value []byte
	Headers    []kmsg.Header
}

// Records decodes the batch.
func (b *Batch) Records() ([]Record, error) {
	s := b.scanner(decompressInspected)
	s.withHeaders = true
	records := make([]Record, 0, max(0, min(int(b.Count()), len(s.data)/smallestRecord)))
	for s.next() {
		if b.HasLogAppendTime() {
			s.Timestamp = b.MaxTimestamp()
		}
		records = append(records, s.Record)
	}
	return records, s.err
}

// StoredRecords decodes a batch from a log, which was checked when it was appended. Damage does not show.
func (b *Batch) StoredRecords() []Record {
	records, err := b.Whole().Records()
	if err != nil {
		panic(fmt.Sprintf("the stored batch at offset %d does not decode: %v", b.Base, err))
	}
	return records
}

// RecordsFrom is StoredRecords without those before an offset, such as the start of the log.
func (b *Batch) RecordsFrom(offset int64) []Record {
	return slices.DeleteFunc(b.StoredRecords(), func(r Record) bool { return r.Offset < offset })
}

// scanner reads a batch's records, with the timestamps that their producer gave them. It is stricter
// than kmsg, which lets a record's declared length disagree with its content, and it allocates only
// for headers.
type scanner struct {
	Record
	size int // of the record, in bytes
	err  error

	withHeaders          bool
	data                 []byte
	at                   int
	left                 int32
	base, firstTimestamp int64
}

func (b *Batch) scanner(decompress func(Codec, []byte) ([]byte, error)) scanner {
	data, err := decompress(b.Codec(), b.Bytes[HeaderSize:])
	return scanner{err: err, data: data, left: b.Count(), base: b.Base, firstTimestamp: b.int64At(firstTimestampAt)}
}

// next reads a record, and reports false at the end or an error.
func (s *scanner) next() bool {
	if s.err == nil && (s.left > 0 && !s.read() || s.left <= 0 && s.at < len(s.data)) {
		s.err = errMalformedRecord
	}
	s.left--
	return s.err == nil && s.left >= 0
}

func (s *scanner) read() (ok bool) {
	size, at := varint(s.data, s.at)
	if size <= 0 || size > int64(len(s.data)-at) {
		return false
	}
	data := s.data[:at+int(size)]
	timestamp, at := varint(data, at+1) // after the attributes, which are unused
	offset, at := varint(data, at)
	s.Key, at = field(data, at)
	s.Value, at = field(data, at)
	headers, at := varint(data, at)
	for s.Headers = nil; headers > 0; headers-- {
		var key, value []byte
		if key, at = field(data, at); key == nil {
			return false
		}
		if value, at = field(data, at); s.withHeaders {
			s.Headers = append(s.Headers, kmsg.Header{Key: string(key), Value: value})
		}
	}
	s.Timestamp, s.Offset, s.size, s.at = s.firstTimestamp+timestamp, s.base+offset, int(size), at
	return headers == 0 && at == len(data)
}

// beyond is the position after a read that failed. Every read from there fails too.
const beyond = math.MaxInt

// varint reads a number, and returns the position after it. Nearly all have one or two bytes.
func varint(data []byte, at int) (int64, int) {
	switch {
	case at >= len(data):
		return 0, beyond
	case data[at] < 0x80:
		return int64(data[at]>>1) ^ -int64(data[at]&1), at + 1
	case at+1 < len(data) && data[at+1] < 0x80:
		return (int64(data[at]&0x7f>>1) | int64(data[at+1])<<6) ^ -int64(data[at]&1), at + 2
	}
	v, n := binary.Varint(data[at:])
	if n <= 0 {
		return 0, beyond
	}
	return v, at + n
}

// field reads a length and that many bytes. A negative length is null.
func field(data []byte, at int) ([]byte, int) {
	n, at := varint(data, at)
	switch {
	case n < 0:
		return nil, at
	case n > int64(len(data)-at):
		return nil, beyond
	}
	end := at + int(n)
	return data[at:end:end], end
}
