package config

import (
	"slices"
	"strings"
)

// effective lists the broker and topic settings that ksim acts on.
var effective = []string{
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
	"controlled.shutdown.enable",
	"default.replication.factor",
	"delete.retention.ms",
	"delete.topic.enable",
	"fetch.max.bytes",
	"flush.messages",
	"flush.ms",
	"group.initial.rebalance.delay.ms",
	"group.max.session.timeout.ms",
	"group.max.size",
	"group.min.session.timeout.ms",
	"internal.segment.bytes",
	"leader.imbalance.check.interval.seconds",
	"listener.security.protocol.map",
	"log.cleaner.backoff.ms",
	"log.cleaner.enable",
	"log.dir.failure.timeout.ms",
	"log.dirs",
	"log.flush.start.offset.checkpoint.interval.ms",
	"log.retention.check.interval.ms",
	"max.compaction.lag.ms",
	"max.decompressed.message.bytes",
	"max.incremental.fetch.session.cache.slots",
	"max.message.bytes",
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
	"offsets.topic.num.partitions",
	"offsets.topic.replication.factor",
	"producer.id.expiration.check.interval.ms",
	"producer.id.expiration.ms",
	"replica.fetch.backoff.ms",
	"replica.fetch.max.bytes",
	"replica.fetch.response.max.bytes",
	"replica.fetch.wait.max.ms",
	"replica.high.watermark.checkpoint.interval.ms",
	"replica.lag.time.max.ms",
	"replica.selector.class",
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
	"transaction.state.log.min.isr",
	"transaction.state.log.replication.factor",
	"unclean.leader.election.enable",
	"unclean.leader.election.interval.ms",
}

// HasEffect reports whether ksim acts on a setting, or on a topic setting for which it stands in.
// The others are accepted and reported, and change nothing.
func HasEffect(name string) bool {
	return slices.Contains(effective, name) || slices.ContainsFunc(topicSettings, func(s Setting) bool {
		return slices.Contains(strings.Fields(s.Inherits), name) && slices.Contains(effective, s.Name)
	})
}
