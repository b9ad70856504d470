package framing

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

func TestGatheredFetchIsWhatKmsgWouldEncode(t *testing.T) {
	var g Gatherer
	rapid.Check(t, func(t *rapid.T) {
		response := &kmsg.FetchResponse{Version: rapid.Int16Range(0, 18).Draw(t, "version")}
		reply := core.Reply{Body: response}
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 100, smallestShared, 40_000}), 0, 3)
		for i := range rapid.IntRange(0, 3).Draw(t, "topics") {
			topic := kmsg.FetchResponseTopic{Topic: "t", Partitions: make([]kmsg.FetchResponseTopicPartition, i+1)}
			for range topic.Partitions {
				var records core.Records
				for _, size := range sizes.Draw(t, "sizes") {
					b := batch.Build(batch.Options{}, batch.Record{Value: bytes.Repeat([]byte{byte(size)}, size)})
					records.Batches, records.Tail = append(records.Batches, b), b.Bytes[:size/2]
				}
				reply.Records = append(reply.Records, records)
			}
			response.Topics = append(response.Topics, topic)
		}
		if rapid.Bool().Draw(t, "shared") {
			reply.Body = asShareFetch(response, reply.Records)
		}
		buffers := g.Encode([]byte("head"), reply)
		first, others := buffers[0], buffers[1:]
		got := slices.Concat(first, bytes.Join(others, nil))
		if slices.ContainsFunc(others, func(b []byte) bool { return len(b) == 0 }) {
			t.Fatal("an empty buffer would block a pipe")
		}
		if want := reply.Complete().AppendTo([]byte("head")); !bytes.Equal(got, want) {
			t.Fatalf("the %d bytes differ from kmsg's %d", len(got), len(want))
		}
	})
}

func asShareFetch(fetch *kmsg.FetchResponse, records []core.Records) *kmsg.ShareFetchResponse {
	response := &kmsg.ShareFetchResponse{Version: 1}
	for _, topic := range fetch.Topics {
		partitions := make([]kmsg.ShareFetchResponseTopicPartition, len(topic.Partitions))
		for i := range partitions {
			partitions[i].AcquiredRecords = make([]kmsg.ShareFetchResponseTopicPartitionAcquiredRecord, len(records[0].Batches))
			records = records[1:]
		}
		response.Topics = append(response.Topics, kmsg.ShareFetchResponseTopic{Partitions: partitions})
	}
	return response
}
