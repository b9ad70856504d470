package core

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

func init() { serve(kmsg.Fetch, 4, 18, (*process).fetch) }

const (
	readCommitted = 1
	// debugReplica is the replica id of a tool that may read from any replica.
	debugReplica = -2
)

// fetching is a client's Fetch in progress.
type fetching struct {
	proc    *process
	request *Request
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

// read is one partition's share of a Fetch.
type read struct {
	wanted *fetchedPartition
	topic  *metadata.Topic
	// screened is the error, if any, that the request's arrival gave it: it is unknown, or denied. Such
	// an error does not end the wait for the others.
	screened int16
	part     *partition
	result   kmsg.FetchResponseTopicPartition
	records  Records
	// waiting is the bytes that Kafka counts for it once the fetch is parked, up to MinBytes.
	waiting int
}

func (p *process) fetch(r *Request, req *kmsg.FetchRequest) {
	f := &fetching{proc: p, request: r, body: req, replica: req.ReplicaID}
	if req.Version >= 15 {
		f.replica = req.ReplicaState.ID
	}
	var refusal int16
	if f.session, f.full, refusal = p.openFetchSession(req); refusal != code.None {
		r.answer(&kmsg.FetchResponse{ErrorCode: refusal})
		return
	}
	f.maxBytes = min(int(req.MaxBytes), p.setting("fetch.max.bytes").Count())
	f.listReads()
	if (req.IsolationLevel < 0 || req.IsolationLevel > readCommitted) && slices.ContainsFunc(f.reads, func(rd read) bool { return rd.screened == code.None }) {
		f.fail()
		return
	}
	if f.try(req.MaxWaitMillis <= 0) {
		return
	}
	partitions := make([]*partition, 0, len(f.reads))
	for i := range f.reads {
		if part := f.reads[i].part; part != nil {
			partitions = append(partitions, part)
		}
	}
	f.parked = true
	r.park(partitions, clock.Millis(req.MaxWaitMillis), f.try)
}

func (f *fetching) listReads() {
	image := f.proc.image
	guard := f.request.guard(image)
	f.reads = make([]read, len(f.session.partitions))
	for i, wanted := range f.session.partitions {
		if topic := image.TopicByID(wanted.topicID); topic != nil {
			wanted.knownAs = topic.Name
		}
		rd := read{wanted: wanted, topic: image.Topic(cmp.Or(wanted.topic, wanted.knownAs))}
		switch {
		case f.session.usesIDs && wanted.knownAs == "":
			rd.screened = code.UnknownTopicID
		case rd.topic.Partition(wanted.index) == nil:
			rd.screened = code.UnknownTopicOrPartition
		case f.replica < 0 && !guard.allows(opRead, acl.Topic(rd.topic.Name)):
			rd.screened = code.TopicAuthorizationFailed
		}
		f.reads[i] = rd
	}
}

// fail ends a request that makes no sense as a whole. It opens no session.
func (f *fetching) fail() {
	if f.full {
		delete(f.proc.fetchSessions, f.session.id)
	}
	if f.parked {
		f.request.ignore("it has waited, and lists a topic without an id")
	} else {
		f.request.answer(failFetch(f.body))
	}
}

func failFetch(req *kmsg.FetchRequest) *kmsg.FetchResponse {
	resp := &kmsg.FetchResponse{ErrorCode: code.UnknownServerError, SessionID: req.SessionID}
	if req.Version >= 13 {
		return resp
	}
	for _, t := range req.Topics {
		topic := kmsg.FetchResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			result := emptyFetchResult(asked.Partition)
			result.ErrorCode, result.AbortedTransactions = resp.ErrorCode, []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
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
			rd.result = emptyFetchResult(rd.wanted.index)
			rd.result.ErrorCode, rd.result.AbortedTransactions = rd.screened, []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
			continue
		}
		urgent = f.read(rd, budget, total == 0) || urgent
		total, waiting = total+rd.records.Size(), waiting+rd.waiting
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

// read fills in one partition's result, and reports whether that ends the wait whatever its size.
func (f *fetching) read(rd *read, budget int, atLeastOne bool) (urgent bool) {
	result := &rd.result
	*result, rd.records = emptyFetchResult(rd.wanted.index), Records{}
	if result.ErrorCode = f.locate(rd); result.ErrorCode != code.None {
		return true
	}
	log, at := rd.part.log, rd.wanted.at
	limit := f.limit(log)
	rd.countWaiting(limit, int(f.body.MinBytes))
	diverging, refusal := log.Locate(at)
	if result.PreferredReadReplica = f.preferredReplica(rd); result.PreferredReadReplica == metadata.NoBroker && refusal != code.None {
		result.ErrorCode = refusal
		return !f.parked || at.Offset >= log.Start() // a parked fetch does not watch the log's start
	}
	result.HighWatermark, result.LastStableOffset, result.LogStartOffset = log.HighWatermark(), log.LastStable(), log.Start()
	if result.PreferredReadReplica != metadata.NoBroker {
		return true
	}
	if diverging != replication.NoEpoch {
		result.DivergingEpoch.Epoch, result.DivergingEpoch.EndOffset = diverging.Epoch, diverging.End
		return true
	}

	if f.replica < 0 && f.body.IsolationLevel == readCommitted {
		result.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
	}
	if budget = min(budget, int(rd.wanted.maxBytes)); budget < 0 && at.Offset < limit {
		*result = emptyFetchResult(rd.wanted.index)
		result.ErrorCode = code.UnknownServerError
		return !f.parked
	}
	var size int
	rd.records.Batches, size = log.Read(at.Offset, limit, budget, atLeastOne)
	rest := log.From(at.Offset)[len(rd.records.Batches):]
	if size > 0 && size < budget && len(rest) > 0 && rest[0].Last < limit {
		rd.records.Tail = rest[0].Bytes[:budget-size]
	}
	switch {
	case result.AbortedTransactions == nil || at.Offset >= limit:
	case size == 0 && budget > 0: // the first batch does not fit
		result.AbortedTransactions = nil
	default:
		rd.listAborted(size)
	}
	// A reader beyond the limit is not kept waiting, unless it is inside the batch that starts there.
	return at.Offset > limit && (len(rest) == 0 || rest[0].Base > limit)
}

// limit is the end of what the fetch may read.
func (f *fetching) limit(log *replication.Log) int64 {
	switch {
	case f.replica >= 0:
		return log.End()
	case f.body.IsolationLevel == readCommitted:
		return log.LastStable()
	}
	return log.HighWatermark()
}

// countWaiting goes by positions in the log, so what was trimmed since still counts.
func (rd *read) countWaiting(limit int64, enough int) {
	size := 0
	for _, b := range rd.part.log.From(rd.wanted.at.Offset) {
		if b.Last >= limit || size >= enough {
			break
		}
		size += len(b.Bytes)
	}
	rd.waiting = min(max(rd.waiting, size), int(rd.wanted.maxBytes))
}

// listAborted looks as far past what was read as Kafka's sparse offset index may, so a client also
// hears of transactions that begin after its last batch.
func (rd *read) listAborted(size int) {
	const indexInterval = 4096
	log, first := rd.part.log, rd.wanted.at.Offset
	covered, _ := log.Read(first, log.End(), size+indexInterval, true)
	if len(covered) == 0 {
		return
	}
	for _, t := range log.AbortedIn(first, covered[len(covered)-1].Last+1) {
		rd.result.AbortedTransactions = append(rd.result.AbortedTransactions, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: t.ProducerID, FirstOffset: t.First})
	}
}

func (f *fetching) locate(rd *read) (refusal int16) {
	if f.proc.image.TopicByID(rd.topic.ID) == nil {
		// Kafka deletes one replica after another, and the first ends the wait. The others are still read.
		if f.metDeletion && rd.part != nil {
			return code.None
		}
		f.metDeletion = true
		return code.UnknownTopicOrPartition
	}
	if f.proc.cluster.release.OldFetchRefusesZstd && f.body.Version < 10 && f.proc.levels(rd.topic).TopicValue("compression.type") == "zstd" {
		return code.UnsupportedCompressionType
	}
	find := f.proc.leading
	if f.replica < 0 && f.body.Version >= 11 {
		find = f.proc.replica
	}
	rd.part, refusal = find(rd.topic, rd.wanted.index, rd.wanted.leaderEpoch)
	switch {
	case rd.part != nil && f.session.usesIDs && rd.topic.ID != rd.wanted.topicID:
		return code.InconsistentTopicID // the session knew a namesake
	case refusal == code.KafkaStorageError && f.body.Version <= 5:
		return code.NotLeaderOrFollower
	case refusal != code.None || f.replica < 0 || rd.part.leader.Follower(f.replica) != nil:
		return refusal
	case rd.wanted.leaderEpoch != anyEpoch:
		return code.UnknownLeaderEpoch
	}
	return code.NotLeaderOrFollower
}

// preferredReplica picks the most advanced in-sync follower in the client's rack, unless the leader is there.
func (f *fetching) preferredReplica(rd *read) int32 {
	p, leader := f.proc, rd.part.leader
	if f.body.Rack == "" || f.replica >= 0 || leader == nil || p.setting("replica.selector.class") != "org.apache.kafka.common.replica.RackAwareReplicaSelector" {
		return metadata.NoBroker
	}
	inRack := func(id int32) bool {
		b := p.image.Unfenced(id)
		return b != nil && b.Rack != nil && *b.Rack == f.body.Rack
	}
	best, bestEnd := metadata.NoBroker, rd.wanted.at.Offset-1
	if inRack(p.id) || rd.wanted.at.Offset < rd.part.log.Start() {
		return best
	}
	for _, follower := range leader.Followers {
		if inRack(follower.ID) && leader.InSync(follower.ID) && follower.End > bestEnd {
			best, bestEnd = follower.ID, follower.End
		}
	}
	return best
}

// rank orders a response: what was read, then unknown ids, then whatever else was screened.
func (rd *read) rank() int {
	switch rd.screened {
	case code.None:
		return 0
	case code.UnknownTopicID:
		return 1
	}
	return 2
}

func (f *fetching) finish() {
	resp := &kmsg.FetchResponse{SessionID: f.session.id}
	reply := Reply{Body: resp}
	var hints leaderHints
	for rank := range 3 {
		for i := range f.reads {
			rd := &f.reads[i]
			if rd.rank() != rank || !rd.wanted.noteSent(&rd.result, rd.records) && !f.full {
				continue
			}
			if n := len(resp.Topics); n > 0 && f.body.Version >= 13 && resp.Topics[n-1].TopicID == (metadata.TopicID{}) {
				f.fail() // Kafka cannot list anything after such a topic
				return
			}
			if refusal := rd.result.ErrorCode; f.body.Version >= 16 && (refusal == code.NotLeaderOrFollower || refusal == code.FencedLeaderEpoch) {
				rd.result.CurrentLeader.LeaderID, rd.result.CurrentLeader.LeaderEpoch = hints.add(f.proc, f.proc.image.TopicByID(rd.topic.ID), rd.wanted.index)
			}
			if n := len(resp.Topics); n == 0 || resp.Topics[n-1].Topic != rd.wanted.topic || resp.Topics[n-1].TopicID != rd.wanted.topicID {
				resp.Topics = append(resp.Topics, kmsg.FetchResponseTopic{Topic: rd.wanted.topic, TopicID: rd.wanted.topicID})
			}
			topic := &resp.Topics[len(resp.Topics)-1]
			topic.Partitions, reply.Records = append(topic.Partitions, rd.result), append(reply.Records, rd.records)
		}
	}
	if f.replica >= 0 {
		hints = nil // brokers know each other's addresses
	}
	for _, b := range hints {
		address := f.request.address(b)
		resp.Brokers = append(resp.Brokers, kmsg.FetchResponseBroker{NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack})
	}
	if !f.full {
		f.session.rotate()
	} else if f.session.id != 0 { // a new session takes the order of its first response
		f.session.partitions = nil
		for _, rd := range slices.SortedStableFunc(slices.Values(f.reads), func(a, b read) int { return a.rank() - b.rank() }) {
			f.session.partitions = append(f.session.partitions, rd.wanted)
		}
	}
	f.request.answerWith(reply)
}
