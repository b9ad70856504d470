package core_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// The values in this file are what Kafka 4.4 answers.

func TestDecompressedLimitAppliesToEachRecordOfACompressedBatch(t *testing.T) {
	l := newLab(t, "max.decompressed.message.bytes=1000")
	fits := strings.Repeat("v", 993)
	l.wantCode(l.offer(l.batch(batch.Options{}, fits+"v")).ErrorCode, code.None)
	for codec := batch.Gzip; codec <= batch.Zstd; codec++ {
		l.wantCode(l.offer(l.batch(batch.Options{Codec: codec}, fits, fits)).ErrorCode, code.None)
		l.wantCode(l.offer(l.batch(batch.Options{Codec: codec}, fits+"v")).ErrorCode, code.InvalidRecord)
	}
}

func TestInternalSegmentBytesOverridesSegmentBytes(t *testing.T) {
	l := newLab(t)
	l.configure("internal.segment.bytes=500")
	l.wantProduced(l.produce(1, 1, strings.Repeat("v", 600)), code.RecordListTooLarge)
}

func TestDamagedBatches(t *testing.T) {
	l := newLab(t)
	for name, c := range map[string]struct {
		damage            func([]byte) []byte
		plain, compressed int16
	}{
		"cut in half":       {func(b []byte) []byte { return b[:61+(len(b)-61)/2] }, code.InvalidRecord, code.UnknownServerError},
		"cut in the header": {func(b []byte) []byte { return b[:40] }, code.UnknownServerError, code.UnknownServerError},
		"a record too few":  {func(b []byte) []byte { b[26]++; b[60]++; return b }, code.InvalidRecord, code.InvalidRecord},
		"a record too many": {func(b []byte) []byte { b[26]--; b[60]--; return b }, code.InvalidRecord, code.InvalidRecord},
		"an unknown codec":  {func(b []byte) []byte { b[22] |= 7; return b }, code.UnknownServerError, code.UnknownServerError},
		"magic 1":           {func(b []byte) []byte { b[16] = 1; return b }, code.InvalidRecord, code.InvalidRecord},
	} {
		for codec := range batch.Zstd + 1 {
			want := c.compressed
			if codec == batch.Uncompressed {
				want = c.plain
			}
			got := l.offer(resealed(c.damage(l.batch(batch.Options{Codec: codec}, "a", "b", "c"))))
			l.equal(fmt.Sprint(name, ", codec ", codec), code.Name(got.ErrorCode), code.Name(want))
		}
	}
}

func TestMisnumberedRecordsPassOnlyUncompressed(t *testing.T) {
	l := newLab(t)
	const lengthAt, attributesAt, headerSize = 8, 22, 61
	plain := l.batch(batch.Options{}, "a", "b")
	plain[headerSize+3] = 2 // the first record's offset delta
	packed := slices.Concat(plain[:headerSize], snappy.Encode(nil, plain[headerSize:]))
	packed[attributesAt] = byte(batch.Snappy)
	binary.BigEndian.PutUint32(packed[lengthAt:], uint32(len(packed)-lengthAt-4))
	l.wantCode(l.offer(resealed(plain)).ErrorCode, code.None)
	l.wantCode(l.offer(resealed(packed)).ErrorCode, code.UnknownServerError)
}

func TestSenselessNumbersAreUnknownServerErrors(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	for _, spoil := range []func(*kmsg.FetchRequest){
		func(req *kmsg.FetchRequest) { req.IsolationLevel = 2 },
		func(req *kmsg.FetchRequest) { req.MaxBytes = -1 },
		func(req *kmsg.FetchRequest) { req.Topics[0].Partitions[0].PartitionMaxBytes = -1 },
	} {
		req := fetchRequest("t", 0)
		spoil(req)
		l.wantCode(l.fetchWith(1, req).ErrorCode, code.UnknownServerError)
	}
	list := listOffsetsRequest(7, -1)
	list.IsolationLevel = 2
	l.wantCode(ask[*kmsg.ListOffsetsResponse](l.dial(1), list).Topics[0].Partitions[0].ErrorCode, code.UnknownServerError)
	nameless := &kmsg.MetadataRequest{Version: 13, Topics: []kmsg.MetadataRequestTopic{{}}}
	l.wantCode(ask[*kmsg.MetadataResponse](l.dial(1), nameless).ErrorCode, code.UnknownServerError)
}

func TestAbortedTransactionsAreNullUnlessAskedForOrUnknown(t *testing.T) {
	l := newLab(t)
	committed := fetchRequest("t", 0)
	committed.IsolationLevel = 1
	for req, null := range map[*kmsg.FetchRequest]bool{fetchRequest("t", 0): true, fetchRequest("t", 9): true, committed: false, fetchRequest("absent", 0): false} {
		l.equal("null", l.fetchWith(1, req).AbortedTransactions == nil, null)
	}
}

func TestFetchOfNoPartitionsGetsASession(t *testing.T) {
	l := newLab(t)
	f := &fetcher{client: l.dial(1)}
	f.next(unchangedFetch())
	l.equal("granted", f.id != 0, true)
}

func TestPartitionListedTwiceGetsOneOffsetResult(t *testing.T) {
	l := newLab(t)
	req := listOffsetsRequest(7, -1)
	req.Topics[0].Partitions = slices.Repeat(req.Topics[0].Partitions, 2)
	l.equal("results", len(ask[*kmsg.ListOffsetsResponse](l.dial(1), req).Topics[0].Partitions), 1)
}

func TestOversizedAndCorruptBatchesAreToldNoLogStart(t *testing.T) {
	l := newLab(t, "message.max.bytes=100", "log.cleanup.policy=compact")
	corrupt := l.batch(batch.Options{}, "a")
	corrupt[17]++
	l.equal("too large", l.offer(l.batch(batch.Options{}, strings.Repeat("v", 100))).LogStartOffset, int64(-1))
	l.equal("corrupt", l.offer(corrupt).LogStartOffset, int64(-1))
	l.equal("without a key", l.offer(l.batch(batch.Options{}, "a")).LogStartOffset, int64(0))
}
