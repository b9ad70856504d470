package shareapi

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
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
	req, refused := r.Body.(*kmsg.ShareFetchRequest), map[node.Key]*code.Error{}
	group := *cmp.Or(req.GroupID, new(""))
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if key := (node.Key{TopicID: t.TopicID, Index: p.Partition}); len(p.AcknowledgementBatches) > 0 {
				refused[key] = f.Verdict(protocol.BarePartition, subjectOf(group, key, f.TopicName))
			}
		}
	}
	for _, t := range reply.Body.(*kmsg.ShareFetchResponse).Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			if err := refused[node.Key{TopicID: t.TopicID, Index: p.Partition}]; err != nil {
				p.AcknowledgeErrorCode = err.Code
			}
		}
	}
}

// withoutRecords empties a throttled client's reply. As in Kafka, the records stay locked.
func withoutRecords(_ *frontend.Request, reply *protocol.Reply) {
	reply.Body.(*kmsg.ShareFetchResponse).Topics, reply.Records = nil, nil
}
