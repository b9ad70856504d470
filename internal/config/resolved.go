package config

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// Static returns the start-up settings of a cluster: the user's, over the few in which ksim's
// defaults differ from Kafka's.
func Static(user Values, brokers int) Values {
	replicas := strconv.Itoa(min(3, brokers))
	values := Values{
		"replica.lag.time.max.ms":                  "10000",
		"group.initial.rebalance.delay.ms":         "0",
		"group.streams.initial.rebalance.delay.ms": "0",
		"default.replication.factor":               replicas,
		"offsets.topic.replication.factor":         replicas,
		"transaction.state.log.replication.factor": replicas,
		"transaction.state.log.min.isr":            strconv.Itoa(min(2, brokers)),
	}
	if brokers < 3 {
		values["share.coordinator.state.topic.replication.factor"] = replicas
		values["share.coordinator.state.topic.min.isr"] = replicas
	}
	maps.Copy(values, user)
	return values
}

// Replication holds the broker settings that replication reads all the time. They are read when
// the broker is added.
type Replication struct {
	HeartbeatInterval  time.Duration
	SessionTimeout     time.Duration
	MaxLag             time.Duration
	FetchWait          time.Duration
	FetchBackoff       time.Duration
	FetchPartitionMax  int
	FetchResponseMax   int
	CheckpointInterval time.Duration

	StartCheckpointInterval time.Duration
	RetentionInterval       time.Duration
	CleanerInterval         time.Duration
	Cleaner                 bool
}

// Replication resolves the replication settings.
func (l Levels) Replication() Replication {
	// A wait of zero would let a loop of events run forever at one instant.
	period := func(name string) time.Duration { return max(l.BrokerValue(name).Millis(), time.Millisecond) }
	return Replication{
		HeartbeatInterval:  period("broker.heartbeat.interval.ms"),
		SessionTimeout:     period("broker.session.timeout.ms"),
		MaxLag:             period("replica.lag.time.max.ms"),
		FetchWait:          period("replica.fetch.wait.max.ms"),
		FetchBackoff:       period("replica.fetch.backoff.ms"),
		FetchPartitionMax:  l.BrokerValue("replica.fetch.max.bytes").Count(),
		FetchResponseMax:   l.BrokerValue("replica.fetch.response.max.bytes").Count(),
		CheckpointInterval: period("replica.high.watermark.checkpoint.interval.ms"),

		StartCheckpointInterval: period("log.flush.start.offset.checkpoint.interval.ms"),
		RetentionInterval:       period("log.retention.check.interval.ms"),
		CleanerInterval:         period("log.cleaner.backoff.ms"),
		Cleaner:                 l.BrokerValue("log.cleaner.enable").Bool(),
	}
}

// Topic holds the topic settings that every append reads. The rest are read from Levels.
type Topic struct {
	Levels
	MinISR          int
	MaxMessageBytes int
	SegmentBytes    int
	SegmentMillis   int64
	MaxRecordBytes  int    // of one record in a compressed batch
	Compression     string // "producer" keeps the batch's own codec
	Compact, Delete bool   // the cleanup policy
	LogAppendTime   bool
	TimestampBefore int64 // milliseconds
	TimestampAfter  int64
	FlushMessages   int64
	FlushInterval   time.Duration
	FlushCheck      time.Duration // between a broker's looks at FlushInterval
}

// IgnoresFlushInterval reports a flush.ms at which no broker ever looks, as is Kafka's default.
func (t *Topic) IgnoresFlushInterval() bool {
	never := clock.Millis(int64(math.MaxInt64))
	return t.FlushInterval < never && t.FlushCheck == never
}

// Resolver remembers its last result, since every broker of a topic usually asks for the same. The maps of the levels
// that it is given must never change.
type Resolver struct{ last *Topic }

// Topic is l.ResolveTopic. The caller must not modify the result.
func (r *Resolver) Topic(l Levels) *Topic {
	if t := r.last; t == nil || !maps.Equal(l.Topic, t.Topic) || !maps.Equal(l.Broker, t.Broker) ||
		!maps.Equal(l.Cluster, t.Cluster) || !maps.Equal(l.Static, t.Static) {
		r.last = l.ResolveTopic()
	}
	return r.last
}

// ResolveTopic resolves the settings of the topic whose own values are l.Topic.
func (l Levels) ResolveTopic() *Topic {
	policy := l.TopicValue("cleanup.policy").List()
	t := &Topic{
		Levels:          l,
		MinISR:          l.TopicValue("min.insync.replicas").Count(),
		MaxMessageBytes: l.TopicValue("max.message.bytes").Count(),
		SegmentBytes:    cmp.Or(l.TopicValue("internal.segment.bytes"), l.TopicValue("segment.bytes")).Count(),
		SegmentMillis:   l.TopicValue("segment.ms").Int(),
		MaxRecordBytes:  l.TopicValue("max.decompressed.message.bytes").Count(),
		Compression:     string(l.TopicValue("compression.type")),
		Compact:         slices.Contains(policy, "compact"),
		Delete:          slices.Contains(policy, "delete"),
		LogAppendTime:   l.TopicValue("message.timestamp.type") == "LogAppendTime",
		TimestampBefore: l.TopicValue("message.timestamp.before.max.ms").Int(),
		TimestampAfter:  l.TopicValue("message.timestamp.after.max.ms").Int(),
		FlushMessages:   l.TopicValue("flush.messages").Int(),
		FlushInterval:   l.TopicValue("flush.ms").Millis(),
		FlushCheck:      l.BrokerValue("log.flush.scheduler.interval.ms").Millis(),
	}
	if t.Compact {
		t.SegmentMillis = min(t.SegmentMillis, l.TopicValue("max.compaction.lag.ms").Int())
	}
	return t
}
