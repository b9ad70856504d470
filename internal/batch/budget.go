package batch

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/ksim/ksim/internal/code"
)

// maxDecompressedBytes limits what the batches of one request inflate to, together.
const maxDecompressedBytes = 256 << 20

var errTooLarge = fmt.Errorf("the request's batches inflate past ksim's limit of %d MiB", maxDecompressedBytes>>20)

// Budget counts what is inflated for one request, including for batches that turn out to be malformed.
// The zero value has spent nothing.
type Budget struct {
	spent int64
	zstd  *zstd.Decoder // nil until needed
	// room is set while what is inflated is only looked at, and not kept.
	room *[]byte
}

// largestRoom bounds the buffers that are used again.
const largestRoom = 2 << 20

var rooms = sync.Pool{New: func() any { return new([]byte) }}

// buffer returns one of some size, with any content.
func (b *Budget) buffer(size int) []byte {
	if b.room == nil || size > largestRoom {
		return make([]byte, size)
	}
	*b.room = slices.Grow((*b.room)[:0], size)
	return (*b.room)[:size]
}

func (b *Budget) left() int64 { return maxDecompressedBytes - b.spent }

func (b *Budget) spend(size int64) error {
	if b.spent += size; b.left() < 0 {
		return errTooLarge
	}
	return nil
}

// Enforce refuses every compressed batch of a request that has passed the limit, those that came in
// time too. So their order does not matter, and none of them is inflated again under the cluster's lock.
func (b *Budget) Enforce(request []Inspection) {
	if b.left() >= 0 {
		return
	}
	refusal := code.Errorf(code.MessageTooLarge, "%v", errTooLarge)
	for i := range request {
		if in := &request[i]; in.Batch != nil && in.Content == nil && in.Codec != Uncompressed {
			in.Content = refusal
		}
	}
}

// InflatesWithin reports whether data that is no batch can be decompressed, to at most limit bytes.
func (c Codec) InflatesWithin(data []byte, limit int) bool {
	b := Budget{spent: max(0, maxDecompressedBytes-int64(limit))}
	_, err := b.decompress(c, data)
	return err == nil
}
