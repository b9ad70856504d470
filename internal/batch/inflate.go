package batch

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/pierrec/lz4/v4"
)

// keptOnTrust is how much is inflated into memory before the whole is known to be within the limit.
const keptOnTrust = 8 << 20

// Readers are pooled because each holds tables and buffers far larger than a usual batch.
var (
	gzipReaders = sync.Pool{New: func() any { return new(gzipReader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
)

func (b *Budget) decompress(c Codec, data []byte) ([]byte, error) {
	switch {
	case c == Uncompressed:
		return data, nil
	case b.left() < 0:
		return nil, errTooLarge
	case c == Gzip:
		r := gzipReaders.Get().(*gzipReader)
		defer gzipReaders.Put(r)
		return b.inflate(data, r, r.Reset)
	case c == Snappy:
		return b.unsnappy(data)
	case c == LZ4:
		blocks, err := lz4Blocks(data)
		if err != nil {
			return nil, err
		}
		r := lz4Reader{lz4Readers.Get().(*lz4.Reader)}
		defer lz4Readers.Put(r.frame)
		return b.inflate(blocks, r, r.Reset)
	}
	return b.unzstd(data)
}

// decompressInspected is for records that are known to be within the limit, so zstd needs no window.
func decompressInspected(c Codec, data []byte) ([]byte, error) {
	if c == Zstd {
		return newZstdReader().DecodeAll(data, nil)
	}
	return new(Budget).decompress(c, data)
}

// gzipReader ignores what follows a stream unless that begins another, as Java does.
type gzipReader struct {
	stream gzip.Reader
	source io.Reader
	ended  bool
}

func (r *gzipReader) Reset(source io.Reader) error {
	r.source, r.ended = source, false
	err := r.stream.Reset(source)
	r.stream.Multistream(false)
	return err
}

func (r *gzipReader) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.stream.Read(p)
	if errors.Is(err, io.EOF) {
		r.ended, err = r.Reset(r.source) != nil, nil
	}
	return n, err
}

// inflate reads a large stream twice: first only to measure it, so that a bomb claims little memory.
func (b *Budget) inflate(data []byte, r io.Reader, reset func(io.Reader) error) ([]byte, error) {
	if err := reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(b.buffer(min(4*len(data), keptOnTrust) + bytes.MinRead)[:0])
	kept, err := out.ReadFrom(io.LimitReader(r, keptOnTrust))
	if err = cmp.Or(b.spend(kept), err); err != nil || kept < keptOnTrust {
		return out.Bytes(), err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(r, b.left()+1))
	if err = cmp.Or(b.spend(rest), err); err != nil {
		return nil, err
	}
	whole := make([]byte, kept+rest)
	if err = reset(bytes.NewReader(data)); err == nil {
		_, err = io.ReadFull(r, whole)
	}
	return whole, err
}
