package batch

import (
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the most that the zstd library, and so Kafka, accepts by default.
const maxZstdWindow = 128 << 20

var errZstdWindow = fmt.Errorf("the batch asks for a zstd window above %d MiB", maxZstdWindow>>20)

// newZstdReader returns one without goroutines, so it need not be closed. It cannot be pooled: it owns
// a channel, which must not pass from one synctest bubble to another.
func newZstdReader() *zstd.Decoder {
	r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), // the options are valid
		zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxDecompressedBytes))
	return r
}

// unzstd uses one reader for the whole request, since a stream claims its window however short it is.
func (b *Budget) unzstd(data []byte) ([]byte, error) {
	if b.zstd == nil {
		b.zstd = newZstdReader()
	}
	out, err := b.inflate(data, b.zstd, b.zstd.Reset)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		err = errZstdWindow
	}
	return out, err
}
