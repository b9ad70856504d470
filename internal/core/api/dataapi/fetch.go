package dataapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var fetchAPI = &frontend.API{
	Key:      kmsg.Fetch,
	Versions: frontend.Versions(4, 18),
	Shape: &protocol.Shape{
		Topic:     protocol.Fields{"Topic"},
		TopicID:   protocol.Fields{"TopicID"},
		Partition: protocol.Fields{"Partition"},
		Other:     protocol.Fields{"ForgottenTopics"},
	},
	Permission: frontend.Needs(frontend.Rule(mayFetch, frontend.Topic)),
	Handler:    frontend.Handle(fetch),
	OlderForm:  withNullRecords,
	Refusals:   fetchRefusals,
	Quota:      frontend.CountsReply(isFromReplica),
}

const (
	readCommitted = 1
	// debugReplica is the replica id of a tool that may read from any replica.
	debugReplica = -2
)

// fetching is a client's Fetch in progress.
type fetching struct {
	proc    *node.Process
	request *frontend.Request
	body    *kmsg.FetchRequest
	session *fetchSession
	// full says that the response lists every partition, not only those with news.
	full     bool
	replica  int32
	maxBytes int
	reads    []read
	parked   bool
	// metDeletion says that a topic was deleted while it was parked.
	metDeletion bool
}

func fetch(p *node.Process, r *frontend.Request, req *kmsg.FetchRequest) {
	f := &fetching{proc: p, request: r, body: req, replica: req.ReplicaID}
	if req.Version >= 15 {
		f.replica = req.ReplicaState.ID
	}
	var refusal int16
	if f.session, f.full, refusal = sessionsOf(p).open(req); refusal != code.None {
		r.Answer(&kmsg.FetchResponse{ErrorCode: refusal})
		return
	}
	f.maxBytes = min(int(req.MaxBytes), p.Setting("fetch.max.bytes").Count(), r.Burst())
	f.listReads()
	if (req.IsolationLevel < 0 || req.IsolationLevel > readCommitted) &&
		slices.ContainsFunc(f.reads, func(rd read) bool { return rd.screened == code.None }) {
		f.fail()
		return
	}
	if f.try(req.MaxWaitMillis <= 0) {
		return
	}
	partitions := make([]*node.Replica, 0, len(f.reads))
	for i := range f.reads {
		if part := f.reads[i].part; part != nil {
			partitions = append(partitions, part)
		}
	}
	f.parked = true
	r.Park(partitions, clock.Millis(req.MaxWaitMillis), f.try).Reads = true
}

func (f *fetching) listReads() {
	image := f.proc.Image
	guard := f.request.Guard()
	f.reads = make([]read, len(f.session.partitions))
	for i, wanted := range f.session.partitions {
		if topic := image.TopicByID(wanted.TopicID); topic != nil {
			wanted.knownAs = topic.Name
		}
		rd := read{wanted: wanted, topic: image.Topic(cmp.Or(wanted.Topic, wanted.knownAs))}
		switch {
		case f.session.usesIDs && wanted.knownAs == "":
			rd.screened = code.UnknownTopicID
		case rd.topic.Partition(wanted.Index) == nil:
			rd.screened = code.UnknownTopicOrPartition
		case f.replica < 0 && !guard.Allows(frontend.OpRead, acl.Topic(rd.topic.Name)):
			rd.screened = code.TopicAuthorizationFailed
		}
		f.reads[i] = rd
	}
}

// fail ends a request that makes no sense as a whole. It opens no session.
func (f *fetching) fail() {
	if f.full {
		delete(sessionsOf(f.proc).byID, f.session.id)
	}
	f.request.Answer(failFetch(f.body, code.UnknownServerError))
}

func failFetch(req *kmsg.FetchRequest, refusal int16) *kmsg.FetchResponse {
	resp := &kmsg.FetchResponse{ErrorCode: refusal, SessionID: req.SessionID}
	if req.Version >= 13 {
		return resp
	}
	for _, t := range req.Topics {
		topic := kmsg.FetchResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			result := emptyFetchResult(asked.Partition)
			result.ErrorCode, result.AbortedTransactions =
				resp.ErrorCode, []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
			topic.Partitions = append(topic.Partitions, result)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func emptyFetchResult(index int32) kmsg.FetchResponseTopicPartition {
	result := kmsg.NewFetchResponseTopicPartition()
	result.Partition, result.HighWatermark, result.RecordBatches = index, -1, []byte{}
	return result
}

// try reads all partitions anew, and answers if there is reason to.
func (f *fetching) try(expired bool) bool {
	total, waiting, budget, known, urgent := 0, 0, f.maxBytes, false, false
	for i := range f.reads {
		rd := &f.reads[i]
		if rd.screened != code.None {
			rd.result = emptyFetchResult(rd.wanted.Index)
			rd.result.ErrorCode, rd.result.AbortedTransactions =
				rd.screened, []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
			continue
		}
		urgent = f.read(rd, budget, total == 0) || urgent
		total, waiting = total+rd.records.Size(), waiting+min(rd.waiting, int(rd.wanted.maxBytes))
		budget, known = max(0, f.maxBytes-total), true
	}
	if !f.parked { // only at first does it count what was really read
		waiting = max(waiting, total)
	}
	if !expired && !urgent && known && waiting < min(int(f.body.MinBytes), f.maxBytes) {
		return false
	}
	f.finish()
	return true
}

func (f *fetching) finish() {
	resp := &kmsg.FetchResponse{SessionID: f.session.id}
	reply := protocol.Reply{Body: resp}
	var hints leaderHints
	unsayable := false // a session can hold a position from a later version, which the answer has no field for
	for rank := range 3 {
		for i := range f.reads {
			rd := &f.reads[i]
			if rd.rank() != rank || !rd.wanted.noteSent(&rd.result, rd.records) && !f.full {
				continue
			}
			if n := len(resp.Topics); n > 0 && f.body.Version >= 13 &&
				resp.Topics[n-1].TopicID == (metadata.TopicID{}) {
				f.fail() // Kafka cannot list anything after such a topic
				return
			}
			unsayable = unsayable || f.body.Version < 12 && rd.result.DivergingEpoch.Epoch >= 0
			if refusal := rd.result.ErrorCode; f.body.Version >= 16 &&
				(refusal == code.NotLeaderOrFollower || refusal == code.FencedLeaderEpoch) {
				rd.result.CurrentLeader.LeaderID, rd.result.CurrentLeader.LeaderEpoch =
					hints.add(f.proc, f.proc.Image.TopicByID(rd.topic.ID), rd.wanted.Index)
			}
			if n := len(resp.Topics); n == 0 || resp.Topics[n-1].Topic != rd.wanted.Topic ||
				resp.Topics[n-1].TopicID != rd.wanted.TopicID {
				resp.Topics = append(resp.Topics, kmsg.FetchResponseTopic{
					Topic: rd.wanted.Topic, TopicID: rd.wanted.TopicID,
				})
			}
			topic := &resp.Topics[len(resp.Topics)-1]
			topic.Partitions, reply.Records = append(topic.Partitions, rd.result), append(reply.Records, rd.records)
		}
	}
	if f.replica >= 0 {
		hints = nil // brokers know each other's addresses
	}
	for _, b := range hints {
		address := f.request.Address(b)
		resp.Brokers = append(resp.Brokers, kmsg.FetchResponseBroker{
			NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack,
		})
	}
	if !f.full {
		f.session.rotate()
	} else if f.session.id != 0 { // a new session takes the order of its first response
		f.session.partitions = nil
		for _, rd := range slices.SortedStableFunc(slices.Values(f.reads), func(a, b read) int {
			return a.rank() - b.rank()
		}) {
			f.session.partitions = append(f.session.partitions, rd.wanted)
		}
	}
	if unsayable {
		reply = protocol.Reply{Body: failFetch(f.body, code.UnsupportedVersion)}
	}
	f.request.AnswerWith(reply)
}
