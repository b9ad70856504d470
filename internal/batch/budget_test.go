package batch

import (
	"hash/crc32"
	"runtime"
	"slices"
	"testing"

	"github.com/ksim/ksim/internal/code"
)

// nearlySpent has room for this many bytes.
func nearlySpent(room int64) *Budget { return &Budget{spent: maxDecompressedBytes - room} }

func verdicts(b *Budget, inspect func([]byte) Inspection, request ...[]byte) (codes []int16) {
	var inspections []Inspection
	for _, data := range request {
		inspections = append(inspections, inspect(data))
	}
	b.Enforce(inspections)
	for _, in := range inspections {
		refusal, _ := in.Content.Wire()
		if in.Framing != nil {
			refusal = in.Framing.Code
		}
		codes = append(codes, refusal)
	}
	return codes
}

func TestTheLimitHoldsForAllBatchesOfARequest(t *testing.T) {
	const ok, tooLarge = code.None, code.MessageTooLarge
	record := Record{Value: make([]byte, 1000)}
	plain := Build(Options{}, record).Bytes
	size := int64(len(plain) - HeaderSize)
	for codec := Gzip; codec <= Zstd; codec++ {
		good, malformed := Build(Options{Codec: codec}, record).Bytes, holding(codec, codec.appendCompressed(nil, make([]byte, size)))
		for name, test := range map[string]struct {
			request [][]byte
			want    []int16
		}{
			"exactly at it":      {[][]byte{good, plain, good}, []int16{ok, ok, ok}},
			"past it":            {[][]byte{good, good, good, plain, good}, []int16{tooLarge, tooLarge, tooLarge, ok, tooLarge}},
			"past it by garbage": {[][]byte{malformed, malformed, good}, []int16{code.InvalidRecord, code.InvalidRecord, tooLarge}},
		} {
			b := nearlySpent(2 * size)
			if got := verdicts(b, b.Inspect, test.request...); !slices.Equal(got, test.want) {
				t.Errorf("%s, %s: got %v, want %v", codecNames[codec], name, got, test.want)
			}
		}
	}
}

func TestTheLimitHoldsForAllMessageSetsOfARequest(t *testing.T) {
	inner := Build(Options{}, Record{Value: make([]byte, 1000)}).AppendMessageSet(nil, 1)
	set := Build(Options{}, Record{Value: Gzip.appendCompressed(nil, inner)}).AppendMessageSet(nil, 1)
	set[magicAt+1] = byte(Gzip)
	bigEndian.PutUint32(set[messageCRCAt:], crc32.ChecksumIEEE(set[magicAt:]))
	for sets, want := range map[int]int16{2: code.None, 3: code.MessageTooLarge} {
		b := nearlySpent(2 * int64(len(inner)))
		if got := verdicts(b, b.InspectMessageSet, slices.Repeat([][]byte{set}, sets)...); !slices.Equal(got, slices.Repeat([]int16{want}, sets)) {
			t.Errorf("%d sets get %v", sets, got)
		}
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestNothingIsInflatedOncePastTheLimit(t *testing.T) {
	b, bomb := nearlySpent(-1), holding(Zstd, zstdZeros(20, 1600))
	if spent := allocatedBy(func() { b.Inspect(bomb) }); spent > 1<<20 {
		t.Errorf("it allocated %d bytes", spent)
	}
}

func TestOnlyTheFirstBatchOfARequestCostsItsZstdWindow(t *testing.T) {
	record := Build(Options{}, Record{}).Bytes[HeaderSize:]
	const header = 6
	small := holding(Zstd, slices.Concat(zstdZeros(25, 0)[:header], []byte{byte(len(record))<<3 | 1, 0, 0}, record))
	var b Budget
	b.Inspect(small)
	if spent := allocatedBy(func() { b.Inspect(small).Batch.StoredRecords() }); spent > 1<<20 {
		t.Errorf("checking and reading a second one allocated %d MiB", spent>>20)
	}
}
