package groupapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/frontend"
)

func affordsOffsets(r *frontend.Request, topics []kmsg.OffsetFetchResponseGroupTopic) bool {
	entries, data := len(topics), 0
	for _, t := range topics {
		entries, data = entries+len(t.Partitions), data+len(t.Topic)
		for _, p := range t.Partitions {
			data += len(*p.Metadata)
		}
	}
	return r.Affords(entries, data)
}

func affordsMembers(r *frontend.Request, members []kmsg.DescribeGroupsResponseGroupMember) bool {
	data := 0
	for _, m := range members {
		data += len(m.MemberID) + len(m.ClientID) + len(m.ProtocolMetadata) + len(m.MemberAssignment)
	}
	return r.Affords(len(members), data)
}

func affordsConsumers(r *frontend.Request, members []kmsg.ConsumerGroupDescribeResponseGroupMember) bool {
	entries, data := len(members), 0
	for _, m := range members {
		data += len(m.MemberID) + len(m.ClientID) + len(*m.SubscribedTopicRegex)
		for _, name := range m.SubscribedTopics {
			entries, data = entries+1, data+len(name)
		}
		for _, a := range []kmsg.Assignment{m.Assignment, m.TargetAssignment} {
			for _, t := range a.TopicPartitions {
				entries += 1 + len(t.Partitions)
			}
		}
	}
	return r.Affords(entries, data)
}
