package batch

import (
	"bytes"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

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
