//go:build bench && linux

package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	starts       = 200
	wholeTests   = 20
	storyRecords = 100
	storyTimeout = time.Minute
	// leastMetadataAge is the least that franz-go accepts.
	leastMetadataAge = 10 * time.Millisecond
)

// eager makes franz-go retry as soon as it can.
var eager = []kgo.Opt{kgo.MetadataMinAge(leastMetadataAge), kgo.RetryBackoffFn(func(int) time.Duration { return 0 })}

var storyRows = []*row{
	{
		name: "start", title: "Start and close, with a topic",
		variants: on(ksim, ksimInMemory, kfakeName, librdkafka), baseline: kfakeName, pass: startAndClose,
		figures: []figure{wallTime, p50, cpuTime, allocations, allocated},
		goals: []goal{
			quicker("start and close", wallTime.name, ksim, kfakeName, 1),
			quicker("start and close", wallTime.name, ksimInMemory, kfakeName, 2),
		},
	},
	{
		name: "test", title: "With franz-go, a whole test: start, produce 100 records, read them in a group, commit, close",
		variants: on(ksim, ksimInMemory, kfakeName), baseline: kfakeName,
		pass:    func(t *trial) values { return t.timedEach(t.shrunk(wholeTests), func() { wholeTest(t) }) },
		figures: []figure{wallTime, p50, cpuTime, allocations, allocated},
		goals:   []goal{quicker("a whole test", wallTime.name, ksim, kfakeName, 1)},
	},
	{
		name: "crash", title: "A leader crash with franz-go: produce 100 records, kill the leader, produce 100 more, read all",
		variants: on(ksim, realKafka), baseline: realKafka, pass: leaderCrash,
		figures: []figure{wallTime, cpuTime},
		goals:   []goal{quicker("a leader crash", wallTime.name, ksim, realKafka, 200)},
	},
}

func startAndClose(t *trial) values {
	n := starts
	if t.Target == librdkafka {
		n = mockStarts
	}
	return t.timedEach(t.shrunk(n), func() { t.start().close() })
}

func wholeTest(t *trial) {
	ctx, cancel := context.WithTimeout(t.ctx, storyTimeout)
	defer cancel()
	c := t.start()
	defer c.close()
	writer := c.newClient()
	defer writer.Close()
	produceNumbers(ctx, writer, 0, storyRecords)

	reader := c.newClient(kgo.ConsumeTopics(c.topic), kgo.ConsumerGroup("billing"), kgo.DisableAutoCommit())
	defer reader.Close()
	consumeNumbers(ctx, reader, storyRecords)
	check(reader.CommitUncommittedOffsets(ctx))
	expect("the committed offset", reader.CommittedOffsets()[c.topic][0].Offset, storyRecords)
}

// leaderCrash leaves out the cluster's start, which the row "start" has.
func leaderCrash(t *trial) values {
	c := t.start()
	defer c.close()
	leader, _ := c.leader()
	ctx, cancel := context.WithTimeout(t.ctx, storyTimeout)
	defer cancel()
	return t.timed(1, func() {
		client := c.newClient(eager...)
		defer client.Close()
		produceNumbers(ctx, client, 0, storyRecords)
		c.crash(leader)
		produceNumbers(ctx, client, storyRecords, 2*storyRecords)
		client.AddConsumeTopics(c.topic)
		consumeNumbers(ctx, client, 2*storyRecords)
	})
}

// newClient turns off telemetry, or only the targets that serve it would pay for it.
func (c *cluster) newClient(options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{kgo.SeedBrokers(c.addrs...), kgo.DefaultProduceTopic(c.topic), kgo.ProducerLinger(0),
		kgo.DisableClientMetrics()}
	return must(kgo.NewClient(slices.Concat(common, c.clientOptions, options)...))
}

func produceNumbers(ctx context.Context, client *kgo.Client, from, to int) {
	var records []*kgo.Record
	for n := from; n < to; n++ {
		records = append(records, kgo.StringRecord(strconv.Itoa(n)))
	}
	check(client.ProduceSync(ctx, records...).FirstErr())
}

func consumeNumbers(ctx context.Context, client *kgo.Client, to int) {
	for next := 0; next < to; {
		fetches := client.PollFetches(ctx)
		check(fetches.Err())
		for record := range fetches.RecordsAll() {
			expect("the next record", string(record.Value), strconv.Itoa(next))
			next++
		}
	}
}
