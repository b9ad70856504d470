package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// MaxDecompressedBytes limits the records of one batch.
const MaxDecompressedBytes = 256 << 20

var errTooLarge = fmt.Errorf("the batch inflates past ksim's limit of %d MiB", MaxDecompressedBytes>>20)

// Codec is a compression type, numbered as in a batch's attributes.
type Codec int8

// The codecs.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var codecNames = []string{"uncompressed", "gzip", "snappy", "lz4", "zstd"}

// CodecByName reads a value of compression.type. It reports false for "producer".
func CodecByName(name string) (Codec, bool) {
	i := slices.Index(codecNames, name)
	return Codec(i), i >= 0
}

// Readers are pooled because each holds tables and buffers far larger than a usual batch. The zstd
// reader is not: it owns a channel, which must not pass from one synctest bubble to another.
var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
)

func (c Codec) decompress(data []byte) ([]byte, error) {
	switch c {
	case Uncompressed:
		return data, nil
	case Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(data)); err != nil {
			return nil, err
		}
		return readLimited(r, len(data))
	case Snappy:
		return unsnappy(data)
	case LZ4:
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(data))
		return readLimited(r, len(data))
	}
	r, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(MaxDecompressedBytes))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	out, err := readLimited(r, len(data))
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errTooLarge
	}
	return out, err
}

func readLimited(r io.Reader, compressedSize int) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, min(4*compressedSize, 4<<20)+bytes.MinRead))
	if _, err := out.ReadFrom(io.LimitReader(r, MaxDecompressedBytes+1)); err != nil {
		return nil, err
	}
	if out.Len() > MaxDecompressedBytes {
		return nil, errTooLarge
	}
	return out.Bytes(), nil
}

// unsnappy grows its buffer step by step, so that a declared size alone claims little memory.
func unsnappy(data []byte) ([]byte, error) {
	for size := 4*len(data) + 64; ; size *= 8 {
		out, err := xerial.DecodeCapped(make([]byte, 0, min(size, MaxDecompressedBytes)), data)
		if !errors.Is(err, xerial.ErrDstTooSmall) {
			return out, err
		}
		if size >= MaxDecompressedBytes {
			return nil, errTooLarge
		}
	}
}

func (c Codec) appendCompressed(dst, data []byte) []byte {
	out := bytes.NewBuffer(dst)
	var w io.WriteCloser
	switch c {
	case Uncompressed:
		return append(dst, data...)
	case Snappy:
		return append(dst, xerial.Encode(nil, data)...)
	case Gzip:
		w = gzip.NewWriter(out)
	case LZ4:
		writer := lz4.NewWriter(out)
		_ = writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb)) // the option is valid
		w = writer
	default:
		w, _ = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true)) // the options are valid
	}
	// Writes to a bytes.Buffer do not fail.
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}
