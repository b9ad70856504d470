package core

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A short request can name the same large thing many times, and its answer is built under the cluster's lock.
const (
	maxAnswerBytes = 64 << 20
	// entryBytes is what an entry of a list counts for, apart from the data of clients in it.
	entryBytes = 64
)

// affords counts entries and clients' data towards the request's answer. If that makes it too large, it
// closes the connection and returns false.
func (r *Request) affords(entries, dataBytes int) bool {
	if r.answerBytes > maxAnswerBytes {
		return false
	}
	if r.answerBytes += entries*entryBytes + dataBytes; r.answerBytes > maxAnswerBytes {
		r.reject(fmt.Sprintf("the answer to its %s would pass ksim's limit of %d MiB", kmsg.NameForKey(r.Body.Key()), maxAnswerBytes>>20))
		return false
	}
	return true
}

func (r *Request) affordsOffsets(topics []kmsg.OffsetFetchResponseGroupTopic) bool {
	entries, data := len(topics), 0
	for _, t := range topics {
		entries, data = entries+len(t.Partitions), data+len(t.Topic)
		for _, p := range t.Partitions {
			data += len(*p.Metadata)
		}
	}
	return r.affords(entries, data)
}

func (r *Request) affordsMembers(members []kmsg.DescribeGroupsResponseGroupMember) bool {
	data := 0
	for _, m := range members {
		data += len(m.MemberID) + len(m.ClientID) + len(m.ProtocolMetadata) + len(m.MemberAssignment)
	}
	return r.affords(len(members), data)
}

func (r *Request) affordsConsumers(members []kmsg.ConsumerGroupDescribeResponseGroupMember) bool {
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
	return r.affords(entries, data)
}
