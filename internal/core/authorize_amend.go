package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// These give denials the forms that Kafka's have. The trace has the reason for one without a message.

func (e entry) clear(names ...string) {
	for _, name := range names {
		if field := e.field(name); field.IsValid() {
			field.SetZero()
		}
	}
}

func dropMessage(e entry, _ kmsg.Request)  { e.clear("ErrorMessage") }
func onlyCode(e entry, _ kmsg.Request)     { e.clear("ErrorMessage", "Entries", "User") }
func zeroProducer(e entry, _ kmsg.Request) { e.clear("ProducerID", "ProducerEpoch") }

func dropMessageAboutCluster(e entry, _ kmsg.Request) {
	if own := e.field("ErrorCode"); own.IsValid() && int16(own.Int()) == code.ClusterAuthorizationFailed {
		e.clear("ErrorMessage")
	}
}

func emptyMessageInList(e entry, _ kmsg.Request) {
	if coordinator, ok := e.Addr().Interface().(*kmsg.FindCoordinatorResponseCoordinator); ok {
		coordinator.ErrorMessage = new("")
	}
}

func echoPartitions(e entry, request kmsg.Request) {
	resp, ok := e.Addr().Interface().(*kmsg.ListPartitionReassignmentsResponse)
	if !ok {
		return
	}
	for _, asked := range request.(*kmsg.ListPartitionReassignmentsRequest).Topics {
		topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: asked.Topic}
		for _, partition := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: partition})
		}
		resp.Topics = append(resp.Topics, topic)
	}
}
