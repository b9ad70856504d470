package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/testseed"
)

// holding returns a batch of one record, with a right CRC around any payload.
func holding(codec Codec, payload []byte) []byte {
	b := Build(Options{}, Record{})
	b.Bytes = append(b.Bytes[:HeaderSize], payload...)
	b.Bytes[attributesAt+1] = byte(codec)
	b.seal()
	return b.Bytes
}

// zstdZeros returns a frame with a window of 2^windowLog bytes, and blocks of 128 KiB of zeros.
func zstdZeros(windowLog byte, blocks int) []byte {
	return slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3}, bytes.Repeat([]byte{0x02, 0, 0x10, 0}, blocks), []byte{1, 0, 0})
}

// lz4Zeros returns a frame with blocks of nearly 4 MiB of zeros.
func lz4Zeros(blocks int) []byte {
	block := slices.Concat([]byte{0x1f, 0, 1, 0}, bytes.Repeat([]byte{0xff}, 16_000), []byte{0, 0x50, 0, 0, 0, 0, 0})
	block = append(binary.LittleEndian.AppendUint32(nil, uint32(len(block))), block...)
	return slices.Concat([]byte{0x04, 0x22, 0x4d, 0x18, 0x60, 0x70, 0x73}, bytes.Repeat(block, blocks), make([]byte, 4))
}

func TestBombIsRefusedWithoutBeingHeld(t *testing.T) {
	snappyBlock := Snappy.appendCompressed(nil, make([]byte, 32<<10))
	for name, test := range map[string]struct {
		batch []byte
		want  int16
		slow  bool
	}{
		"gzip, 4 GiB":             {holding(Gzip, bytes.Repeat(Gzip.appendCompressed(nil, make([]byte, 1<<20)), 4096)), code.MessageTooLarge, true},
		"lz4, 400 MiB":            {holding(LZ4, lz4Zeros(100)), code.MessageTooLarge, true},
		"zstd, 4 GiB":             {holding(Zstd, zstdZeros(20, 32<<10)), code.MessageTooLarge, true},
		"zstd, a window of 2 GiB": {holding(Zstd, zstdZeros(31, 1)), code.MessageTooLarge, false},
		"snappy, 257 MiB":         {holding(Snappy, append(snappyBlock, bytes.Repeat(snappyBlock[16:], 257*32)...)), code.MessageTooLarge, false},
		"snappy, claiming 4 GiB":  {holding(Snappy, []byte{0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0}), code.UnknownServerError, false},
		"snappy, claiming 128 MB": {holding(Snappy, []byte{0x80, 0x80, 0x80, 0x40, 0, 0}), code.UnknownServerError, false},
	} {
		if test.slow && testseed.RaceDetector() {
			continue // it makes inflating twenty times slower, and has no goroutine to watch here
		}
		var in Inspection
		if spent := allocatedBy(func() { in = Inspect(test.batch) }); in.Content == nil || in.Content.Code != test.want || spent > 6*keptOnTrust {
			t.Errorf("%s: the verdict is %v, after %d MiB", name, in.Content, spent>>20)
		}
	}
}

func TestStreamThatIsMeasuredFirstComesOutWhole(t *testing.T) {
	testseed.SkipUnderRace(t)
	for _, blocks := range []int{64, 65} {
		out, err := new(Budget).decompress(Zstd, zstdZeros(20, blocks))
		if err != nil || len(out) != blocks<<17 {
			t.Errorf("%d blocks give %d bytes and %v", blocks, len(out), err)
		}
	}
}

func FuzzCodecs(f *testing.F) {
	for codec := Gzip; codec <= Zstd; codec++ {
		f.Add(uint8(codec), codec.appendCompressed(nil, []byte(strings.Repeat("orders ", 20))))
	}
	f.Add(uint8(Snappy), []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01\xff\xff\xff\xff"))
	f.Add(uint8(Zstd), zstdZeros(31, 1))
	f.Add(uint8(Zstd), slices.Concat(zstdZeros(17, 1), Zstd.appendCompressed(nil, []byte("a"))))
	f.Fuzz(func(t *testing.T, number uint8, data []byte) {
		codec, original := Codec(number%uint8(Zstd+1)), bytes.Clone(data)
		first, firstErr := new(Budget).decompress(codec, data)
		if back, err := new(Budget).decompress(codec, codec.appendCompressed(nil, data)); len(data) > 0 && (err != nil || !bytes.Equal(back, data)) {
			t.Fatalf("a round trip gives %q, %v", back, err)
		}
		if stored, err := decompressInspected(codec, data); firstErr == nil && (err != nil || !bytes.Equal(stored, first)) {
			t.Fatalf("what was accepted as %q is read back as %q, %v", first, stored, err)
		}
		// Readers are pooled, so what one has read must not change what it reads next.
		second, secondErr := new(Budget).decompress(codec, data)
		if (firstErr == nil) != (secondErr == nil) || firstErr == nil && !bytes.Equal(first, second) || !bytes.Equal(data, original) {
			t.Fatalf("the same bytes gave %q, then %q: %v", first, second, errors.Join(firstErr, secondErr))
		}
	})
}

// FuzzBatch shows that whatever is accepted can be stored, read, recompressed and sent to an old client.
func FuzzBatch(f *testing.F) {
	records := []Record{{Key: []byte("k"), Value: []byte("v"), Timestamp: 5}, {Timestamp: -1}}
	for codec := range Zstd + 1 {
		f.Add(Build(Options{Codec: codec}, records...).Bytes, true)
	}
	f.Add(Build(Options{}, records...).AppendMessageSet(nil, 0), false)
	f.Add(Build(Options{}, records...).AppendMessageSet(nil, 1), false)
	f.Fuzz(func(t *testing.T, data []byte, seal bool) {
		if data = bytes.Clone(data); seal && len(data) >= HeaderSize {
			(&Batch{Bytes: data}).seal()
		}
		in := new(Budget).InspectMessageSet(data)
		if in.Framing != nil || in.Content != nil {
			return
		}
		in.Batch.Stamp(7, 1)
		stored := in.Batch.StoredRecords()
		if len(stored) != int(in.Batch.Count()) {
			t.Fatalf("%d records, of %d declared", len(stored), in.Batch.Count())
		}
		// Like Kafka, it stores these only in the codec in which they came.
		odd := in.Batch.ProducerID() != -1 && in.Batch.ProducerEpoch() == -1 || slices.ContainsFunc(stored, func(r Record) bool { return r.Timestamp < -1 })
		if err := in.Batch.Recompress(Snappy); (err != nil) != odd {
			t.Fatalf("recompressing gives %v", err)
		} else if odd {
			return
		}
		old := new(Budget).InspectMessageSet(in.Batch.AppendMessageSet(nil, 1))
		if old.Framing != nil || old.Content != nil {
			t.Fatal(old.Framing, old.Content)
		}
		if !slices.EqualFunc(stored, old.Batch.StoredRecords(), func(a, b Record) bool { return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value) }) {
			t.Fatalf("%v came back as %v", stored, old.Batch.StoredRecords())
		}
	})
}
