package batch_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

func drawBatch(t *rapid.T) (*batch.Batch, [][]byte) {
	values := rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 1, 5).Draw(t, "values")
	records := make([]batch.Record, len(values))
	for i, v := range values {
		records[i].Value = v
	}
	return batch.Build(batch.Options{Codec: batch.Codec(rapid.IntRange(0, 4).Draw(t, "codec"))}, records...), values
}

func TestRecordsSurviveAnyRecompression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, values := drawBatch(t)
		if err := b.Recompress(batch.Codec(rapid.IntRange(0, 4).Draw(t, "new codec"))); err != nil {
			t.Fatal(err)
		}
		in := batch.Inspect(b.Bytes)
		if in.Framing != nil || in.Content != nil {
			t.Fatal(in.Framing, in.Content)
		}
		if got := in.Batch.StoredRecords(); !slices.EqualFunc(got, values, func(r batch.Record, v []byte) bool { return bytes.Equal(r.Value, v) }) {
			t.Fatalf("decoded %v", got)
		}
	})
}

func TestDamageToWhatTheCRCCoversIsNoticed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, _ := drawBatch(t)
		b.Bytes[rapid.IntRange(17, len(b.Bytes)-1).Draw(t, "position")] ^= rapid.ByteRange(1, 255).Draw(t, "bits")
		if in := batch.Inspect(b.Bytes); in.Content == nil || in.Content.Code != code.CorruptMessage {
			t.Fatalf("verdict: %v", in.Content)
		}
	})
}
