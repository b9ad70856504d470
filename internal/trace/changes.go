package trace

import (
	"bytes"
	"encoding/binary"

	"github.com/ksim/ksim/internal/clock"
)

// changeQueue holds each LogChange as its difference from the one before, and from its replica's marks before. That
// takes about six bytes, and a write to three replicas makes four or five.
type changeQueue struct {
	packed bytes.Buffer
	size   int
	newest Stamp
}

// The first byte of a change has a bit for each of the numbers that has moved, and these.
const (
	leadsBit = 1 << (len(markNumbers{}) + iota)
	goneBit
)

type markNumbers [4]int64

func (m Marks) numbers() markNumbers {
	return markNumbers{m.Start, m.HighWatermark, m.End, int64(m.Epoch)}
}

func (q *changeQueue) push(c LogChange, before Marks) {
	const longest = 1 + (3+len(markNumbers{}))*binary.MaxVarintLen64
	q.packed.Grow(longest)
	data := binary.AppendUvarint(append(q.packed.AvailableBuffer(), 0), c.Sequence-q.newest.Sequence)
	data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(c.At-q.newest.At)), uint64(c.Replica))
	was := before.numbers()
	for i, n := range c.numbers() {
		if n != was[i] {
			data = binary.AppendVarint(data, n-was[i])
			data[0] |= 1 << i
		}
	}
	if c.Leads {
		data[0] |= leadsBit
	}
	if c.Gone {
		data[0] |= goneBit
	}
	q.packed.Write(data)
	q.size, q.newest = q.size+1, c.Stamp
}

// unpack reads the first change of data, which follows a stamp and the marks that each replica had by then.
func unpack(data []byte, after Stamp, before func(ReplicaID) Marks) (c LogChange, size int) {
	flags, size := data[0], 1
	unsigned := func() uint64 {
		n, width := binary.Uvarint(data[size:])
		size += width
		return n
	}
	c.Sequence, c.At, c.Replica = after.Sequence+unsigned(), after.At+clock.Time(unsigned()), ReplicaID(unsigned())
	n := before(c.Replica).numbers()
	for i := range n {
		if flags&(1<<i) != 0 {
			by, width := binary.Varint(data[size:])
			n[i], size = n[i]+by, size+width
		}
	}
	c.Marks = Marks{n[0], n[1], n[2], int32(n[3]), flags&leadsBit != 0, flags&goneBit != 0}
	return c, size
}
