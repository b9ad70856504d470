module github.com/ksim/ksim/conformance/bench/librdkafka

go 1.26.0

require github.com/confluentinc/confluent-kafka-go/v2 v2.15.0
