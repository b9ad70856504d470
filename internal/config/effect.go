package config

import (
	"slices"
	"strings"
)

// effective lists the settings that ksim acts on. A test compares it with the source.
var effective = []string{
	"add.partitions.to.txn.retry.backoff.max.ms",
	"add.partitions.to.txn.retry.backoff.ms",
	"allow.everyone.if.no.acl.found",
	"authorizer.class.name",
	"auto.create.topics.enable",
	"auto.leader.rebalance.enable",
	"broker.heartbeat.interval.ms",
	"broker.rack",
	"broker.session.timeout.ms",
	"cleanup.policy",
	"compression.type",
	"connections.max.idle.ms",
	"connections.max.reauth.ms",
	"consumer.assignment.interval.ms",
	"consumer.heartbeat.interval.ms",
	"consumer.session.timeout.ms",
	"controlled.shutdown.enable",
	"cordoned.log.dirs",
	"default.replication.factor",
	"delete.retention.ms",
	"delete.topic.enable",
	"fetch.max.bytes",
	"flush.messages",
	"flush.ms",
	"group.consumer.assignment.interval.ms",
	"group.consumer.assignors",
	"group.consumer.heartbeat.interval.ms",
	"group.consumer.max.size",
	"group.consumer.migration.policy",
	"group.consumer.session.timeout.ms",
	"group.coordinator.rebalance.protocols",
	"group.initial.rebalance.delay.ms",
	"group.max.session.timeout.ms",
	"group.max.size",
	"group.min.session.timeout.ms",
	"internal.segment.bytes",
	"leader.imbalance.check.interval.seconds",
	"listener.security.protocol.map",
	"log.cleaner.backoff.ms",
	"log.cleaner.enable",
	"log.dir",
	"log.dir.failure.timeout.ms",
	"log.dirs",
	"log.flush.scheduler.interval.ms",
	"log.flush.start.offset.checkpoint.interval.ms",
	"log.retention.check.interval.ms",
	"max.compaction.lag.ms",
	"max.connections",
	"max.connections.per.ip",
	"max.connections.per.ip.overrides",
	"max.decompressed.message.bytes",
	"max.incremental.fetch.session.cache.slots",
	"max.message.bytes",
	"max.request.partition.size.limit",
	"message.timestamp.after.max.ms",
	"message.timestamp.before.max.ms",
	"message.timestamp.type",
	"min.cleanable.dirty.ratio",
	"min.compaction.lag.ms",
	"min.insync.replicas",
	"num.partitions",
	"offset.metadata.max.bytes",
	"offsets.commit.timeout.ms",
	"offsets.retention.check.interval.ms",
	"offsets.retention.minutes",
	"offsets.topic.compression.codec",
	"offsets.topic.num.partitions",
	"offsets.topic.replication.factor",
	"offsets.topic.segment.bytes",
	"producer.id.expiration.check.interval.ms",
	"producer.id.expiration.ms",
	"replica.fetch.backoff.ms",
	"replica.fetch.max.bytes",
	"replica.fetch.response.max.bytes",
	"replica.fetch.wait.max.ms",
	"replica.high.watermark.checkpoint.interval.ms",
	"replica.lag.time.max.ms",
	"replica.selector.class",
	"request.timeout.ms",
	"retention.bytes",
	"retention.ms",
	"sasl.enabled.mechanisms",
	"sasl.server.max.receive.size",
	"segment.bytes",
	"segment.ms",
	"socket.request.max.bytes",
	"ssl.client.auth",
	"ssl.principal.mapping.rules",
	"super.users",
	"transaction.abort.timed.out.transaction.cleanup.interval.ms",
	"transaction.max.timeout.ms",
	"transaction.partition.verification.enable",
	"transaction.remove.expired.transaction.cleanup.interval.ms",
	"transaction.state.log.min.isr",
	"transaction.state.log.num.partitions",
	"transaction.state.log.replication.factor",
	"transaction.state.log.segment.bytes",
	"transactional.id.expiration.ms",
	"unclean.leader.election.enable",
	"unclean.leader.election.interval.ms",
}

// HasEffect reports whether ksim acts on a setting, or on a topic or group setting for which it stands in.
// The others are accepted and reported, and change nothing.
func HasEffect(name string) bool {
	return slices.Contains(effective, name) || slices.ContainsFunc(slices.Concat(topicSettings, groupSettings), func(s Setting) bool {
		return slices.Contains(strings.Fields(s.Inherits), name) && slices.Contains(effective, s.Name)
	})
}

// RackAwareSelector is the one replica.selector.class that ksim can stand in for.
const RackAwareSelector = "org.apache.kafka.common.replica.RackAwareReplicaSelector"

// IsOtherSelector reports a setting that names a plug-in in its place, which ksim cannot run.
func IsOtherSelector(name, value string) bool {
	return name == "replica.selector.class" && strings.TrimSpace(value) != RackAwareSelector
}
