package config

// groupSettings holds the group settings of Kafka 4.4, sorted by name.
var groupSettings = []Setting{
	{Name: "consumer.assignment.interval.ms", Type: Int, Default: "1000", Min: "0", Inherits: "group.consumer.assignment.interval.ms"},
	{Name: "consumer.assignor.offload.enable", Type: Boolean, Default: "true", Hidden: true, Inherits: "group.consumer.assignor.offload.enable"},
	{Name: "consumer.heartbeat.interval.ms", Type: Int, Default: "5000", Min: "1", Inherits: "group.consumer.heartbeat.interval.ms"},
	{Name: "consumer.session.timeout.ms", Type: Int, Default: "45000", Min: "1", Inherits: "group.consumer.session.timeout.ms"},
	{Name: "errors.deadletterqueue.copy.record.enable", Type: Boolean, Default: "false"},
	{Name: "errors.deadletterqueue.topic.name", Type: String},
	{Name: "share.assignment.interval.ms", Type: Int, Default: "1000", Min: "0", Inherits: "group.share.assignment.interval.ms"},
	{Name: "share.assignor.offload.enable", Type: Boolean, Default: "true", Hidden: true, Inherits: "group.share.assignor.offload.enable"},
	{Name: "share.auto.offset.reset", Type: String, Default: "latest"},
	{Name: "share.delivery.count.limit", Type: Int, Default: "5", Min: "2", Inherits: "group.share.delivery.count.limit"},
	{Name: "share.heartbeat.interval.ms", Type: Int, Default: "5000", Min: "1", Inherits: "group.share.heartbeat.interval.ms"},
	{Name: "share.isolation.level", Type: String, Default: "read_uncommitted", Choices: "read_committed read_uncommitted"},
	{Name: "share.partition.max.record.locks", Type: Int, Default: "2000", Min: "100", Inherits: "group.share.partition.max.record.locks"},
	{Name: "share.record.lock.duration.ms", Type: Int, Default: "30000", Min: "1000", Inherits: "group.share.record.lock.duration.ms"},
	{Name: "share.renew.acknowledge.enable", Type: Boolean, Default: "true"},
	{Name: "share.session.timeout.ms", Type: Int, Default: "45000", Min: "1", Inherits: "group.share.session.timeout.ms"},
	{Name: "streams.acceptable.recovery.lag", Type: Long, Default: "10000", Min: "0", Hidden: true, Inherits: "group.streams.acceptable.recovery.lag"},
	{Name: "streams.assignment.interval.ms", Type: Int, Default: "1000", Min: "0", Inherits: "group.streams.assignment.interval.ms"},
	{Name: "streams.assignor.name", Type: String, Default: "sticky", Choices: "sticky", Inherits: "group.streams.assignors"},
	{Name: "streams.assignor.offload.enable", Type: Boolean, Default: "true", Hidden: true, Inherits: "group.streams.assignor.offload.enable"},
	{Name: "streams.heartbeat.interval.ms", Type: Int, Default: "5000", Min: "1", Inherits: "group.streams.heartbeat.interval.ms"},
	{Name: "streams.initial.rebalance.delay.ms", Type: Int, Default: "3000", Min: "0", Inherits: "group.streams.initial.rebalance.delay.ms"},
	{Name: "streams.num.standby.replicas", Type: Int, Default: "0", Min: "0", Inherits: "group.streams.num.standby.replicas"},
	{Name: "streams.num.warmup.replicas", Type: Int, Default: "2", Min: "0", Hidden: true, Inherits: "group.streams.num.warmup.replicas"},
	{Name: "streams.rack.aware.assignment.tags", Type: List, Inherits: "group.streams.rack.aware.assignment.tags"},
	{Name: "streams.session.timeout.ms", Type: Int, Default: "45000", Min: "1", Inherits: "group.streams.session.timeout.ms"},
	{Name: "streams.task.offset.interval.ms", Type: Int, Default: "60000", Min: "1", Hidden: true, Inherits: "group.streams.task.offset.interval.ms"},
}

// clientMetricsSettings holds the settings of a client metrics subscription, sorted by name.
var clientMetricsSettings = []Setting{
	{Name: "interval.ms", Type: Int, Default: "300000", Min: "100", Max: "3600000"},
	{Name: "match", Type: List},
	{Name: "metrics", Type: List},
}

// RootLogger gives its level to the loggers that have none.
const RootLogger = "root"

const logLevels = "TRACE DEBUG INFO WARN ERROR FATAL"

// loggerSettings holds the loggers that administrators usually turn up, sorted by name. A real broker
// also has one for each class that it has loaded.
var loggerSettings = []Setting{
	{Name: "kafka", Type: String, Default: "INFO", Choices: logLevels},
	{Name: "kafka.authorizer.logger", Type: String, Default: "INFO", Choices: logLevels},
	{Name: "kafka.request.logger", Type: String, Default: "INFO", Choices: logLevels},
	{Name: "kafka.server.KafkaApis", Type: String, Default: "INFO", Choices: logLevels},
	{Name: "kafka.server.ReplicaManager", Type: String, Default: "INFO", Choices: logLevels},
	{Name: "org.apache.kafka", Type: String, Default: "INFO", Choices: logLevels},
	{Name: "org.apache.kafka.controller", Type: String, Default: "INFO", Choices: logLevels},
	{Name: RootLogger, Type: String, Default: "INFO", Choices: logLevels},
	{Name: "state.change.logger", Type: String, Default: "INFO", Choices: logLevels},
}
