package broker_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestClientReadsThroughWhatCompactionLeaves(t *testing.T) {
	c := orders(t, "cleanup.policy=compact")
	for _, pairs := range []string{"a=1 b=2 c=3", "c=4", "c=5 a", "z=6"} {
		producer := newClient(t, c, kgo.ManualFlushing()) // each leaves at least an empty batch
		for pair := range strings.FieldsSeq(pairs) {
			key, value, hasValue := strings.Cut(pair, "=")
			record := &kgo.Record{Key: []byte(key)}
			if hasValue {
				record.Value = []byte(value)
			}
			producer.Produce(limited(t), record, nil)
		}
		equal(t, "flush", producer.Flush(limited(t)), nil)
	}
	read := func(n int) []string {
		return poll(t, newClient(t, c, kgo.ConsumeTopics("orders"), kgo.FetchMaxPartitionBytes(1)), n)
	}
	c.Compact("orders")
	equal(t, "values", read(4), []string{"2", "5", "", "6"})
	c.Advance(24 * time.Hour)
	c.Compact("orders")
	equal(t, "values", read(3), []string{"2", "5", "6"})
	equal(t, "lost", c.Audit().Lost, 0)
}

func TestClientFindsItsOffsetDeleted(t *testing.T) {
	c := orders(t)
	c.Advance(30 * 24 * time.Hour)
	producer := newClient(t, c)
	mustProduce(t, producer, "a", "b", "c", "d")
	c.Advance(time.Hour)

	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: "orders", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}}}}
	response, err := request.RequestWith(limited(t), producer)
	equal(t, "error", err, nil)
	equal(t, "low watermark", response.Topics[0].Partitions[0].LowWatermark, 1)
	c.Trim("orders", 0, 2)
	equal(t, "values", poll(t, newClient(t, c, kgo.ConsumeTopics("orders")), 2), []string{"c", "d"})

	c.Advance(8 * 24 * time.Hour)
	late := newClient(t, c, kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"orders": {0: kgo.NewOffset().At(3)}}))
	if err := late.PollFetches(limited(t)).Err(); !errors.Is(err, kerr.OffsetOutOfRange) {
		t.Errorf("reading an expired offset: %v", err)
	}
	equal(t, "lost", c.Audit().Lost, 0)
}

func TestRecreatedTopicStartsAtZero(t *testing.T) {
	c := orders(t)
	mustProduce(t, newClient(t, c), "old")
	c.Recreate("orders")
	mustProduce(t, newClient(t, c), "new")
	equal(t, "log end", c.Partition("orders", 0).LogEnd, 1)
	equal(t, "values", poll(t, newClient(t, c, kgo.ConsumeTopics("orders")), 1), []string{"new"})
	equal(t, "lost", c.Audit().Lost, 0)
}
