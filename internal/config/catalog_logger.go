package config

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
