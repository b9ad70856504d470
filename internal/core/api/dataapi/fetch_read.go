package dataapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// read is one partition's share of a Fetch.
type read struct {
	wanted *fetchedPartition
	topic  *metadata.Topic
	// screened is the error, if any, that the request's arrival gave it: it is unknown, or denied. Such
	// an error does not end the wait for the others.
	screened int16
	part     *node.Replica
	result   kmsg.FetchResponseTopicPartition
	records  protocol.Records
	// waiting is the bytes that Kafka counts for it once the fetch is parked, up to MinBytes or the offset countedTo.
	waiting   int
	countedTo int64
	// ahead is the log from countedTo on, as it was at the last look.
	ahead []*batch.Batch
}

// read fills in one partition's result, and reports whether that ends the wait whatever its size.
func (f *fetching) read(rd *read, budget int, atLeastOne bool) (urgent bool) {
	result := &rd.result
	*result, rd.records = emptyFetchResult(rd.wanted.Index), protocol.Records{}
	if result.ErrorCode = f.locate(rd); result.ErrorCode != code.None {
		return true
	}
	f.passCleared(rd)
	log, at := rd.part.Log, rd.wanted.at
	limit := f.limit(log)
	rd.countWaiting(limit, int(f.body.MinBytes))
	diverging, refusal := log.Locate(at)
	if result.PreferredReadReplica = f.preferredReplica(rd); result.PreferredReadReplica == metadata.NoBroker &&
		refusal != code.None {
		result.ErrorCode = refusal
		return !f.parked || at.Offset >= log.Start() // a parked fetch does not watch the log's start
	}
	result.HighWatermark, result.LastStableOffset, result.LogStartOffset =
		log.HighWatermark(), log.LastStable(), log.Start()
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
		*result = emptyFetchResult(rd.wanted.Index)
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
		rd.listAborted()
	}
	// A reader beyond the limit is not kept waiting, unless it is inside the batch that starts there.
	return at.Offset > limit && (len(rest) == 0 || rest[0].Base > limit)
}

// passCleared takes a consumer that is behind over what the step clear has deleted, as over a gap that compaction has
// left. Out of range, it would fail or, by resetting to the latest offset, miss the records that came since.
func (f *fetching) passCleared(rd *read) {
	start := rd.part.Log.Start()
	if at := rd.wanted.at.Offset; f.replica < 0 && 0 <= at && at < start && start <= f.proc.Env.Cleared[rd.part.Key] {
		rd.wanted.at = replication.Position{Offset: start, LastEpoch: replication.NoEpoch.Epoch}
	}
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
	count := func(end int64) {
		for ; len(rd.ahead) > 0 && rd.ahead[0].Last < end && rd.waiting < enough; rd.ahead = rd.ahead[1:] {
			rd.waiting, rd.countedTo = rd.waiting+len(rd.ahead[0].Bytes), rd.ahead[0].Last+1
		}
	}
	count(rd.part.Log.Start())
	rd.ahead = rd.part.Log.From(max(rd.wanted.at.Offset, rd.countedTo))
	count(limit)
}

// listAborted looks past what was read up to the next entry of Kafka's sparse offset index, so a client
// also hears of transactions that begin after its last batch.
func (rd *read) listAborted() {
	log, first := rd.part.Log, rd.wanted.at.Offset
	batches, touched := log.From(first), len(rd.records.Batches)+min(len(rd.records.Tail), 1)
	if len(batches) == 0 {
		return
	}
	last, next := batches[0], first
	if touched > 0 {
		last, next = batches[touched-1], batches[touched-1].Last+1
	}
	for _, t := range log.AbortedIn(first, log.NextIndexed(last, next, len(rd.records.Tail) > 0)) {
		rd.result.AbortedTransactions = append(rd.result.AbortedTransactions,
			kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: t.ProducerID, FirstOffset: t.First})
	}
}

func (f *fetching) locate(rd *read) (refusal int16) {
	if f.proc.Image.TopicByID(rd.topic.ID) == nil {
		// Kafka deletes one replica after another, and the first ends the wait. The others are still read.
		if f.metDeletion && rd.part != nil {
			return code.None
		}
		f.metDeletion = true
		return code.UnknownTopicOrPartition
	}
	if f.proc.Kafka.OldFetchRefusesZstd && f.body.Version < 10 &&
		f.proc.Levels(rd.topic).TopicValue("compression.type") == "zstd" {
		return code.UnsupportedCompressionType
	}
	find := f.proc.Leading
	if f.replica < 0 && f.body.Version >= 11 {
		find = f.proc.Replica
	}
	rd.part, refusal = find(rd.topic, rd.wanted.Index, rd.wanted.leaderEpoch)
	switch {
	case rd.part != nil && f.session.usesIDs && rd.topic.ID != rd.wanted.TopicID:
		return code.InconsistentTopicID // the session knew a namesake
	case refusal == code.KafkaStorageError && f.body.Version <= 5:
		return code.NotLeaderOrFollower
	case refusal != code.None || f.replica < 0 || rd.part.Leader.Follower(f.replica) != nil:
		return refusal
	case rd.wanted.leaderEpoch != node.AnyEpoch:
		return code.UnknownLeaderEpoch
	}
	return code.NotLeaderOrFollower
}

// preferredReplica picks the most advanced in-sync follower in the client's rack, unless the leader is there.
func (f *fetching) preferredReplica(rd *read) int32 {
	p, leader := f.proc, rd.part.Leader
	if f.body.Rack == "" || f.replica >= 0 || leader == nil ||
		p.Setting("replica.selector.class") != config.RackAwareSelector {
		return metadata.NoBroker
	}
	inRack := func(id int32) bool {
		b := p.Image.Unfenced(id)
		return b != nil && b.Rack != nil && *b.Rack == f.body.Rack
	}
	best, bestEnd := metadata.NoBroker, rd.wanted.at.Offset-1
	if inRack(p.ID) || rd.wanted.at.Offset < rd.part.Log.Start() {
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
