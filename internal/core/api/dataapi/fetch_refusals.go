package dataapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
)

// fetchRefusals leaves a Fetch whole, since its session must learn of every partition, and drops records afterwards.
var fetchRefusals = frontend.Refusals{
	Subjects: fetchSubjects,
	Withhold: func(r *frontend.Request, f *frontend.Refusal) {
		req := r.Body.(*kmsg.FetchRequest)
		if f.EndsWait {
			req.MaxWaitMillis = 0
		}
		reportRefusedAgain(r, f, req.SessionID)
	},
	Finish: func(r *frontend.Request, f *frontend.Refusal, reply *protocol.Reply) {
		resp := reply.Body.(*kmsg.FetchResponse)
		reportRefusedAgain(r, f, resp.SessionID)
		dropRefusedRecords(resp, reply.Records)
	},
	OnTopics: func(refusal int16) bool {
		return refusal != code.FetchSessionIDNotFound && refusal != code.InvalidFetchSessionEpoch &&
			refusal != code.FetchSessionTopicIDError
	},
	Throttle: emptyFetch,
}

// fetchSubjects includes the partitions that the request leaves to its session.
func fetchSubjects(r *frontend.Request, reader protocol.Reader) (all []protocol.Subject) {
	req := r.Body.(*kmsg.FetchRequest)
	scratch := &fetchSession{usesIDs: req.Version >= 13, byName: map[protocol.PartitionRef]*fetchedPartition{}}
	if kept := sessionsOf(r.Conn.Proc).byID[req.SessionID]; kept != nil && req.SessionEpoch > 0 {
		for _, fp := range kept.partitions {
			own := *fp
			scratch.partitions, scratch.byName[fp.PartitionRef] = append(scratch.partitions, &own), &own
		}
	}
	scratch.update(req)
	scratch.forget(req)
	for _, fp := range scratch.partitions {
		all = append(all, fp.subject(reader.TopicName))
	}
	return all
}

func (fp *fetchedPartition) subject(names protocol.TopicNames) protocol.Subject {
	return protocol.Subject{Topic: names(fp.Topic, fp.TopicID), InTopic: true, Partition: fp.Index}
}

func reportRefusedAgain(r *frontend.Request, f *frontend.Refusal, sessionID int32) {
	sessionsOf(r.Conn.Proc).reportAgain(sessionID, func(fp *fetchedPartition) bool {
		return f.Refuses(fp.subject(f.TopicName))
	})
}

func dropRefusedRecords(resp *kmsg.FetchResponse, records []protocol.Records) {
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			if p.ErrorCode != code.None {
				records[i] = protocol.Records{}
			}
		}
		records = records[len(topic.Partitions):]
	}
}

// emptyFetch gives a throttled client a reply that lists no partition, and opens no session.
func emptyFetch(r *frontend.Request, reply *protocol.Reply) {
	resp, sessions := reply.Body.(*kmsg.FetchResponse), sessionsOf(r.Conn.Proc)
	resp.Topics, resp.Brokers, reply.Records = nil, nil, nil
	if r.Body.(*kmsg.FetchRequest).SessionEpoch == 0 {
		delete(sessions.byID, resp.SessionID)
		resp.SessionID = 0
	}
	sessions.reportAgain(resp.SessionID, func(*fetchedPartition) bool { return true })
}

// withNullRecords gives refused partitions the null records that older releases have.
func withNullRecords(kafka *release.Release, _ kmsg.Request, response kmsg.Response) {
	resp := response.(*kmsg.FetchResponse)
	failed := resp.ErrorCode != code.None && kafka.NullRecordsOnFailure
	if !failed && !kafka.OldFetchRefusesZstd {
		return
	}
	for _, topic := range resp.Topics {
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; failed || p.ErrorCode == code.UnsupportedCompressionType {
				p.RecordBatches, p.AbortedTransactions = nil, []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
			}
		}
	}
}

// mayFetch lets only brokers read as a replica, which sees records above the high watermark.
func mayFetch(g *frontend.Guard, e protocol.Entry, s protocol.Subject) *code.Error {
	if !isFromReplica(g.Request.Body) {
		return g.RequireOnTopic(frontend.OpRead, s)
	}
	if !s.InTopic || g.Require(frontend.OpClusterAction, acl.Cluster) == nil {
		return nil
	}
	return &code.Error{Code: code.TopicAuthorizationFailed}
}

func isFromReplica(request kmsg.Request) bool {
	req := request.(*kmsg.FetchRequest)
	return req.Version < 15 && req.ReplicaID >= 0 || req.Version >= 15 && req.ReplicaState.ID >= 0
}
