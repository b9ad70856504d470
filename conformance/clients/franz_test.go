//go:build clients

package clients

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var franzCodecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

func franzClient(j job, options ...kgo.Opt) (*kgo.Client, error) {
	options, err := franzOptions(j, options...)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(options...)
}

func franzOptions(j job, options ...kgo.Opt) ([]kgo.Opt, error) {
	secure, err := j.tlsConfig()
	if err != nil {
		return nil, err
	}
	if j.mechanism != "" {
		options = append(options, kgo.SASL(map[string]sasl.Mechanism{
			"PLAIN":         plain.Auth{User: user, Pass: j.secret}.AsMechanism(),
			"SCRAM-SHA-256": scram.Auth{User: user, Pass: j.secret}.AsSha256Mechanism(),
			"SCRAM-SHA-512": scram.Auth{User: user, Pass: j.secret}.AsSha512Mechanism(),
			"OAUTHBEARER":   oauth.Auth{Token: j.secret}.AsMechanism(),
		}[j.mechanism]))
	}
	if j.isolation == "read_committed" {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	// By default a change of leader can go unnoticed for 5 s.
	return append(options, kgo.SeedBrokers(j.brokers...), kgo.DialTLSConfig(secure), kgo.MetadataMinAge(100*time.Millisecond)), nil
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
	if err := producer.Ping(ctx); err != nil { // a write would retry a refused login for ever
		return err
	}
	for w := range j.commands {
		var records []*kgo.Record
		for _, value := range w.values {
			records = append(records, &kgo.Record{Topic: j.topic, Partition: w.partition, Value: []byte(value)})
		}
		if err := franzSend(ctx, j, producer, records); err != nil {
			return err
		}
	}
	return nil
}

func franzSend(ctx context.Context, j job, producer *kgo.Client, records []*kgo.Record) error {
	if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	for _, r := range records {
		j.report(record{r.Partition, r.Offset, string(r.Value)})
	}
	return nil
}

func franzConsume(ctx context.Context, j job) error {
	options := []kgo.Opt{kgo.ConsumerGroup(j.group), kgo.ConsumeTopics(j.topic), kgo.DisableAutoCommit()}
	if j.protocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	if j.protocol == "share" { // each poll accepts the records of the one before it
		options = []kgo.Opt{kgo.ShareGroup(j.group), kgo.ConsumeTopics(j.topic), kgo.FetchMaxWait(time.Second)}
	}
	if j.group == "" {
		options = []kgo.Opt{kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{j.topic: {0: kgo.NewOffset().At(0)}})}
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
	if j.protocol == "share" {
		return consumer.FlushAcks(ctx)
	}
	if j.group == "" {
		return nil
	}
	return consumer.CommitUncommittedOffsets(ctx)
}

func franzTransact(ctx context.Context, j job) error {
	options, err := franzOptions(j, kgo.TransactionalID(transactionalID), kgo.ConsumerGroup(j.group), kgo.ConsumeTopics(j.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	session, err := kgo.NewGroupTransactSession(options...)
	if err != nil {
		return err
	}
	defer session.Close()
	for c := range j.commands {
		if c.verb == "copy" {
			err = franzCopy(ctx, j, session)
		} else {
			var committed bool
			if committed, err = session.End(ctx, c.verb == "commit"); err == nil && !committed && c.verb == "commit" {
				err = errors.New("the session aborted instead")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func franzCopy(ctx context.Context, j job, session *kgo.GroupTransactSession) error {
	var copies []*kgo.Record
	for len(copies) < perCopy {
		fetches := session.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			copies = append(copies, &kgo.Record{Topic: invoices, Partition: r.Partition, Value: r.Value})
		}
	}
	if err := session.Begin(); err != nil {
		return err
	}
	return franzSend(ctx, j, session.Client(), copies)
}
