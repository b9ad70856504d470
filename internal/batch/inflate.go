package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	// maxDecompressedBytes limits the records of one batch.
	maxDecompressedBytes = 256 << 20
	// keptOnTrust is how much is inflated into memory before the whole is known to be within the limit.
	keptOnTrust = 8 << 20
	// maxZstdWindow is the most that the zstd library, and so Kafka, accepts by default.
	maxZstdWindow = 128 << 20
	// maxSnappyRatio is more than the format can reach: a copy of 64 bytes takes 3.
	maxSnappyRatio = 22
)

var (
	errTooLarge     = fmt.Errorf("the batch inflates past ksim's limit of %d MiB", maxDecompressedBytes>>20)
	errSnappyLength = errors.New("it declares more bytes than it can hold")
)

// Readers are pooled because each holds tables and buffers far larger than a usual batch. The zstd
// reader is not: it owns a channel, which must not pass from one synctest bubble to another.
var (
	gzipReaders = sync.Pool{New: func() any { return new(gzipReader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
)

func (c Codec) decompress(data []byte) ([]byte, error) {
	switch c {
	case Uncompressed:
		return data, nil
	case Gzip:
		r := gzipReaders.Get().(*gzipReader)
		defer gzipReaders.Put(r)
		return inflate(data, r, r.Reset)
	case Snappy:
		return unsnappy(data)
	case LZ4:
		if len(data) == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		return inflate(firstLZ4Frame(data), r, func(source io.Reader) error { r.Reset(source); return nil })
	}
	r, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	out, err := inflate(data, r, r.Reset)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		err = fmt.Errorf("%w, or asks for a zstd window above %d MiB", errTooLarge, maxZstdWindow>>20)
	}
	return out, err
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

// firstLZ4Frame leaves out what follows a frame, which Kafka never reads. Whatever is malformed is left
// for the decoder to report.
func firstLZ4Frame(data []byte) []byte {
	const flagsAt, plainHeader, sizeMask = 4, 7, 1<<31 - 1
	if len(data) < plainHeader {
		return data
	}
	flagged := func(bit byte, size int64) int64 { return size * int64(data[flagsAt]&bit/bit) }
	contentSize, blockChecksum, contentChecksum := flagged(0x08, 8), flagged(0x10, 4), flagged(0x04, 4)
	for at := plainHeader + contentSize; at+4 <= int64(len(data)); {
		size := int64(binary.LittleEndian.Uint32(data[at:]) & sizeMask)
		if size == 0 {
			return data[:min(at+4+contentChecksum, int64(len(data)))]
		}
		at += 4 + size + blockChecksum
	}
	return data
}

// inflate reads a large stream twice: first only to measure it, so that a bomb claims little memory.
func inflate(data []byte, r io.Reader, reset func(io.Reader) error) ([]byte, error) {
	if err := reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(make([]byte, 0, min(4*len(data), keptOnTrust)+bytes.MinRead))
	if _, err := out.ReadFrom(io.LimitReader(r, keptOnTrust)); err != nil || out.Len() < keptOnTrust {
		return out.Bytes(), err
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(r, maxDecompressedBytes-keptOnTrust+1))
	if err != nil {
		return nil, err
	}
	if keptOnTrust+rest > maxDecompressedBytes {
		return nil, errTooLarge
	}
	whole := make([]byte, keptOnTrust+rest)
	if err = reset(bytes.NewReader(data)); err == nil {
		_, err = io.ReadFull(r, whole)
	}
	return whole, err
}

func unsnappy(data []byte) ([]byte, error) {
	switch size := declaredBySnappy(data); {
	case size > maxDecompressedBytes:
		return nil, errTooLarge
	case size > maxSnappyRatio*int64(len(data)):
		return nil, errSnappyLength
	default:
		return xerial.DecodeCapped(make([]byte, 0, size), data)
	}
}

// declaredBySnappy adds up the lengths of one bare block, or of those in Java's framing. Whatever is
// malformed is left for the decoder to report.
func declaredBySnappy(data []byte) (size int64) {
	const magic, headerSize = "\x82SNAPPY\x00", 16
	if !bytes.HasPrefix(data, []byte(magic)) {
		n, _ := s2.DecodedLen(data)
		return int64(n)
	}
	for rest := data[min(len(data), headerSize):]; len(rest) >= 4; {
		end := 4 + min(int64(bigEndian.Uint32(rest)), int64(len(rest)-4))
		n, _ := s2.DecodedLen(rest[4:end])
		size, rest = size+int64(n), rest[end:]
	}
	return size
}
