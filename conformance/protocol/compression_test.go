package protocol

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// Each of these cases writes one record, compressed in a form that some libraries read and others do not.

const repeatedValue = "aaaaaaaaaaaaaaaaaaaaaaaa"

func addCompressed(name string, codec batch.Codec, compress func(plain []byte) []byte) {
	addWrite("compressed/"+name, nil, func() [][]byte {
		return [][]byte{altered(records(repeatedValue), func(b *kmsg.RecordBatch) { b.Attributes, b.Records = int16(codec), compress(b.Records) })}
	})
}

func lz4Frame(plain []byte, options ...lz4.Option) []byte {
	var frame bytes.Buffer
	w := lz4.NewWriter(&frame)
	_ = w.Apply(append([]lz4.Option{lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)}, options...)...)
	_, _ = w.Write(plain)
	_ = w.Close()
	return frame.Bytes()
}

// flipped changes the byte that is back bytes from the end.
func flipped(data []byte, back int) []byte {
	data[len(data)-back] ^= 1
	return data
}

// skippable is a frame that lz4 and zstd both define, with two bytes in it.
var skippable = []byte{0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 1, 2}

func init() {
	const headerSize = 7
	add := func(name string, compress func([]byte) []byte) { addCompressed("lz4-"+name, batch.LZ4, compress) }
	// A descriptor ends with its checksum.
	described := func(name string, descriptor ...byte) {
		add(name, func(p []byte) []byte { return slices.Concat(lz4Frame(p)[:4], descriptor, lz4Frame(p)[headerSize:]) })
	}
	described("plain", 0x60, 0x40, 0x82)
	described("linked-blocks", 0x40, 0x40, 0xc0)
	described("wrong-header-checksum", 0x60, 0x40, 0x83)
	described("version-2", 0xa0, 0x40, 0x0f)
	described("reserved-flag", 0x62, 0x40, 0xf0)
	described("dictionary-flag", 0x61, 0x40, 0xa1)
	described("reserved-size-bit", 0x60, 0x41, 0xbd)
	described("blocks-of-16-KiB", 0x60, 0x30, 0xd4)
	add("legacy-frame", func(p []byte) []byte { return lz4Frame(p, lz4.LegacyOption(true)) })
	add("skippable-frame-first", func(p []byte) []byte { return slices.Concat(skippable, lz4Frame(p)) })
	add("two-frames", func(p []byte) []byte { return slices.Concat(lz4Frame(p[:9]), lz4Frame(p[9:])) })
	add("content-size", func(p []byte) []byte { return lz4Frame(p, lz4.SizeOption(uint64(len(p)))) })
	described("wrong-content-size", 0x68, 0x40, 3, 0, 0, 0, 0, 0, 0, 0, 0x87)
	add("wrong-content-checksum", func(p []byte) []byte { return flipped(lz4Frame(p, lz4.ChecksumOption(true)), 1) })
	add("missing-content-checksum", func(p []byte) []byte { f := lz4Frame(p, lz4.ChecksumOption(true)); return f[:len(f)-4] })
	add("block-checksum", func(p []byte) []byte { return lz4Frame(p, lz4.BlockChecksumOption(true)) })
	add("wrong-block-checksum", func(p []byte) []byte { return flipped(lz4Frame(p, lz4.BlockChecksumOption(true)), 5) })
	add("no-end-mark", func(p []byte) []byte { f := lz4Frame(p); return f[:len(f)-4] })
	add("end-mark-of-a-stored-block", func(p []byte) []byte { f := lz4Frame(p); return append(f[:len(f)-1], 0x80) })
}

// snappyBlock holds the bytes as they are. There are at most 60.
func snappyBlock(plain []byte) []byte {
	return slices.Concat([]byte{byte(len(plain)), byte(len(plain)-1) << 2}, plain)
}

// snappyCopies makes 8 bytes of the value from two copies. With a second offset of 0, that is S2's code
// for the offset before.
func snappyCopies(plain []byte, secondOffset byte) []byte {
	at := bytes.Index(plain, []byte(repeatedValue)) + 1
	return slices.Concat([]byte{byte(len(plain))}, snappyBlock(plain[:at])[1:], []byte{1, 1, 1, secondOffset}, snappyBlock(plain[at+8:])[1:])
}

func xerialStream(version byte, blocks ...[]byte) []byte {
	stream := append([]byte("\x82SNAPPY\x00"), 0, 0, 0, version, 0, 0, 0, 1)
	for _, block := range blocks {
		stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(block))), block...)
	}
	return stream
}

func init() {
	add := func(name string, compress func([]byte) []byte) { addCompressed("snappy-"+name, batch.Snappy, compress) }
	followed := func(name string, tail []byte) {
		add(name, func(p []byte) []byte { return append(xerialStream(1, snappyBlock(p)), tail...) })
	}
	add("bare-block", func(p []byte) []byte { return snappyCopies(p, 1) })
	add("s2-code", func(p []byte) []byte { return snappyCopies(p, 0) })
	add("s2-code-in-a-stream", func(p []byte) []byte { return xerialStream(1, snappyCopies(p, 0)) })
	add("two-streams", func(p []byte) []byte {
		return slices.Concat(xerialStream(1, snappyBlock(p[:9])), xerialStream(1, snappyBlock(p[9:])))
	})
	add("empty-stream-first", func(p []byte) []byte { return slices.Concat(xerialStream(1), xerialStream(1, snappyBlock(p))) })
	add("empty-block-first", func(p []byte) []byte { return xerialStream(1, []byte{0}, snappyBlock(p)) })
	add("version-0", func(p []byte) []byte { return xerialStream(0, snappyBlock(p)) })
	add("version-2", func(p []byte) []byte { return xerialStream(2, snappyBlock(p)) })
	add("only-a-header", func([]byte) []byte { return xerialStream(1) })
	followed("empty-stream-last", xerialStream(1))
	followed("second-header-cut-off", xerialStream(1)[:10])
	followed("second-stream-of-version-0", xerialStream(0))
	followed("length-cut-off", []byte{0, 0, 1})
	followed("length-of-0", []byte{0, 0, 0, 0})
}

func init() {
	compressed := func(codec batch.Codec) []byte {
		var b kmsg.RecordBatch
		_ = b.ReadFrom(batchOf(batch.Options{Codec: codec}, repeatedValue))
		return b.Records
	}
	addCompressed("zstd-skippable-frame-first", batch.Zstd, func([]byte) []byte { return slices.Concat(skippable, compressed(batch.Zstd)) })
	addCompressed("zstd-wrong-checksum", batch.Zstd, func([]byte) []byte { return flipped(compressed(batch.Zstd), 1) })
	addCompressed("gzip-wrong-checksum", batch.Gzip, func([]byte) []byte { return flipped(compressed(batch.Gzip), 5) })
}
