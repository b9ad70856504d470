package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var errMalformedRecord = errors.New("the records do not match their declared lengths and count")

// Record is one record. Its slices point into the batch.
type Record struct {
	Offset     int64
	Timestamp  int64 // milliseconds
	Key, Value []byte
	Headers    []kmsg.Header
}

// Records decodes the batch.
func (b *Batch) Records() ([]Record, error) {
	var records []Record
	err := b.scan(true, func(r Record, _ int) {
		if b.HasLogAppendTime() {
			r.Timestamp = b.MaxTimestamp()
		}
		records = append(records, r)
	})
	return records, err
}

// StoredRecords decodes a batch from a log, which was checked when it was appended.
func (b *Batch) StoredRecords() []Record {
	records, err := b.Records()
	if err != nil {
		panic(fmt.Sprintf("the stored batch at offset %d does not decode: %v", b.Base, err))
	}
	return records
}

// scan visits each record with its size and the timestamp that its producer gave it. It is stricter
// than kmsg, which lets a record's declared length disagree with its content, and it allocates only
// for headers.
func (b *Batch) scan(withHeaders bool, visit func(r Record, size int)) error {
	data, err := b.Codec().decompress(b.Bytes[headerSize:])
	if err != nil {
		return err
	}
	all := cursor{rest: data}
	firstTimestamp := b.int64At(firstTimestampAt)
	for range b.Count() {
		c := cursor{rest: all.bytes()}
		size := len(c.rest)
		if size == 0 {
			return errMalformedRecord
		}
		c.rest = c.rest[1:] // attributes, unused
		r := Record{Timestamp: firstTimestamp + c.varint(), Offset: b.Base + c.varint(), Key: c.bytes(), Value: c.bytes()}
		headers := c.varint()
		for ; headers > 0 && !c.failed; headers-- {
			key, value := c.bytes(), c.bytes()
			c.failed = c.failed || key == nil
			if withHeaders {
				r.Headers = append(r.Headers, kmsg.Header{Key: string(key), Value: value})
			}
		}
		if c.failed || headers < 0 || len(c.rest) > 0 {
			return errMalformedRecord
		}
		visit(r, size)
	}
	if len(all.rest) > 0 {
		return errMalformedRecord
	}
	return nil
}

type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) varint() int64 {
	v, n := binary.Varint(c.rest)
	if n <= 0 {
		c.failed = true
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

// bytes reads a length and that many bytes. A negative length is null.
func (c *cursor) bytes() []byte {
	n := c.varint()
	if n < 0 {
		return nil
	}
	if c.failed || n > int64(len(c.rest)) || n > math.MaxInt32 {
		c.failed = true
		return nil
	}
	b := c.rest[:n:n]
	c.rest = c.rest[n:]
	return b
}
