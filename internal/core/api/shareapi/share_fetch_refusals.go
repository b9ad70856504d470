package shareapi

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

// shareFetchRefusals leaves a ShareFetch whole, since its session must learn of every partition. The handler asks what
// is withheld, and neither acknowledges nor acquires there.
var shareFetchRefusals = frontend.Refusals{
	Subjects:   shareFetchSubjects,
	Withhold:   func(*frontend.Request, *frontend.Refusal) {},
	Finish:     refuseAcknowledgements,
	NoMessages: true,
	OnTopics:   isAboutPartitions,
	Throttle:   withoutRecords,
}

func subjectOf(group string, key node.Key, names protocol.TopicNames) protocol.Subject {
	return protocol.Subject{Group: group, Topic: names("", key.TopicID), InTopic: true, Partition: key.Index}
}

// shareFetchSubjects includes the partitions that the request leaves to its session.
func shareFetchSubjects(r *frontend.Request, reader protocol.Reader) []protocol.Subject {
	req := r.Body.(*kmsg.ShareFetchRequest)
	all := reader.Subjects()
	who, _ := identify(req.GroupID, req.MemberID)
	if s := sessionsOf(r.Conn.Proc).bySharer[who]; s != nil && req.ShareSessionEpoch > openEpoch {
		for _, p := range after(s.partitions, req) {
			all = append(all, subjectOf(who.group, p.Key, reader.TopicName))
		}
	}
	return all
}

// refuseAcknowledgements gives a refused partition's acknowledgements the same error, in their own field.
func refuseAcknowledgements(r *frontend.Request, f *frontend.Refusal, reply *protocol.Reply) {
	req := r.Body.(*kmsg.ShareFetchRequest)
	group, acked := *cmp.Or(req.GroupID, new("")), acknowledged(req)
	for _, t := range reply.Body.(*kmsg.ShareFetchResponse).Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			key := node.Key{TopicID: t.TopicID, Index: p.Partition}
			if !acked[key] {
				continue
			}
			if err := f.Verdict(protocol.BarePartition, subjectOf(group, key, f.TopicName)); err != nil {
				p.AcknowledgeErrorCode = err.Code
			}
		}
	}
}

// withoutRecords leaves a throttled client only the outcome of its acknowledgements. As in Kafka, the records stay
// locked.
func withoutRecords(r *frontend.Request, reply *protocol.Reply) {
	resp, acked := reply.Body.(*kmsg.ShareFetchResponse), acknowledged(r.Body.(*kmsg.ShareFetchRequest))
	topics := resp.Topics
	resp.Topics, resp.NodeEndpoints, reply.Records = nil, nil, nil
	for _, t := range topics {
		kept := kmsg.ShareFetchResponseTopic{TopicID: t.TopicID}
		for _, p := range t.Partitions {
			if acked[node.Key{TopicID: t.TopicID, Index: p.Partition}] {
				reply.Records = append(reply.Records, protocol.Records{})
				kept.Partitions = append(kept.Partitions, kmsg.ShareFetchResponseTopicPartition{
					Partition: p.Partition, Records: []byte{},
					AcknowledgeErrorCode: p.AcknowledgeErrorCode, AcknowledgeErrorMessage: p.AcknowledgeErrorMessage,
				})
			}
		}
		if kept.Partitions != nil {
			resp.Topics = append(resp.Topics, kept)
		}
	}
}

// acknowledged returns the partitions for which a request has acknowledgements.
func acknowledged(req *kmsg.ShareFetchRequest) map[node.Key]bool {
	keys := map[node.Key]bool{}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if len(p.AcknowledgementBatches) > 0 {
				keys[node.Key{TopicID: t.TopicID, Index: p.Partition}] = true
			}
		}
	}
	return keys
}
