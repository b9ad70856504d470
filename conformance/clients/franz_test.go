package clients

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var franzCodecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

func franzClient(j job, options ...kgo.Opt) (*kgo.Client, error) {
	// By default a change of leader can go unnoticed for 5 s.
	return kgo.NewClient(append(options, kgo.SeedBrokers(j.brokers...), kgo.MetadataMinAge(100*time.Millisecond))...)
}

func franzProduce(ctx context.Context, j job) error {
	options := []kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(franzCodecs[j.codec])}
	if j.acks == 1 {
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	}
	producer, err := franzClient(j, options...)
	if err != nil {
		return err
	}
	defer producer.Close()
	for w := range j.writes {
		var records []*kgo.Record
		for _, value := range w.values {
			records = append(records, &kgo.Record{Topic: j.topic, Partition: w.partition, Value: []byte(value)})
		}
		if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
		for _, r := range records {
			j.report(record{r.Partition, r.Offset, string(r.Value)})
		}
	}
	return nil
}

func franzConsume(ctx context.Context, j job) error {
	options := []kgo.Opt{kgo.ConsumerGroup(j.group), kgo.ConsumeTopics(j.topic), kgo.DisableAutoCommit()}
	if j.protocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	consumer, err := franzClient(j, options...)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for reading := j.finishing(ctx); reading.Err() == nil; {
		fetches := consumer.PollFetches(reading)
		if err := fetches.Err(); err != nil && reading.Err() == nil {
			return err
		}
		fetches.EachRecord(func(r *kgo.Record) { j.report(record{r.Partition, r.Offset, string(r.Value)}) })
	}
	return consumer.CommitUncommittedOffsets(ctx)
}
