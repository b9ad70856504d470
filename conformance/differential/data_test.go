//go:build differential

package differential

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

func produce(w *world, d *dice) call {
	p := w.producers[len(w.producers)-1]
	switch {
	case !d.oneIn(2):
		p = nil
	case p.id < 0:
		return w.initAs(p, d)
	}
	return w.produceAs(p, d, d.version(3, 13))
}

// produceAs takes nil for a producer without an id.
func (w *world) produceAs(p *producer, d *dice, version int16) call {
	request := &kmsg.ProduceRequest{Version: version, Acks: twist(d, pick[int16](d, -1, -1, 1, 1, 0), 2, -2), TimeoutMillis: longMillis}
	to, t := w.toLeader(d), w.ownTopic(d)
	if p != nil {
		request.TransactionID = twist(d, p.transactionalID, nil, new(w.prefix+"other"))
	}
	sent := map[int32]sentBatch{}
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: some(d, 2, func() kmsg.ProduceRequestTopicPartition {
		index, content, options := t.partition(d).index, records(d), batch.Options{Codec: codec(d)}
		if p != nil {
			sent[index] = p.nextBatch(d, index, int32(len(content)))
			id, epoch := w.identity(p, d)
			options.Producer, options.Transactional = &batch.Producer{ID: id, Epoch: epoch, Sequence: sent[index].sequence}, p.transactionalID != nil
			for content = content[:min(len(content), int(sent[index].count))]; len(content) < int(sent[index].count); {
				content = append(content, content[0])
			}
		}
		return kmsg.ProduceRequestTopicPartition{Partition: index, Records: encode(d, options, content)}
	})}}
	return learning(call{to: to, request: request}, func(r *kmsg.ProduceResponse) {
		for _, t := range r.Topics {
			for _, result := range t.Partitions {
				if p != nil && result.ErrorCode == 0 {
					p.stored(result.Partition, sent[result.Partition])
				}
			}
		}
	})
}

func (w *world) offset(d *dice, index int32) int64 {
	end := w.ends[index]
	return twist(d, pick(d, 0, end, int64(d.roll(int(end)+1)), max(end-1, 0)), end+1, -1, -2, math.MaxInt64)
}

func (w *world) fetchRequest(d *dice, version int16) *kmsg.FetchRequest {
	request, t := kmsg.NewPtrFetchRequest(), w.ownTopic(d)
	request.Version, request.IsolationLevel = version, twist(d, pick[int8](d, 0, 1), 2)
	request.MaxBytes = twist(d, pick[int32](d, 1<<20, 1<<20, 300, 100), 0, 1, -1)
	request.MinBytes = twist(d, pick[int32](d, 1, 0, 1, 150), -1, 1<<21)
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: some(d, 2, func() kmsg.FetchRequestTopicPartition {
		asked, p := kmsg.NewFetchRequestTopicPartition(), t.partition(d)
		asked.Partition, asked.FetchOffset, asked.CurrentLeaderEpoch = p.index, w.offset(d, p.index), p.currentEpoch(d)
		asked.PartitionMaxBytes = twist(d, pick[int32](d, 1<<20, 1<<20, 200, 80), 0, 1, -1)
		asked.LastFetchedEpoch = twist(d, pick(d, -1, -1, p.epoch, 0), p.epoch+1, -2)
		return asked
	})}}
	if missing := w.missingTopic(d); d.oneIn(8) {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: missing.name, TopicID: missing.id, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}})
	}
	return request
}

// fetch may be held until a later step gives it enough to read.
func fetch(w *world, d *dice) call {
	to, request := w.toLeader(d), w.fetchRequest(d, d.version(4, 18))
	request.Rack = pick(d, "", "rack")
	// A replicated partition's followers learn of everything late, and its high watermark moves batch by batch.
	if w.isReplicated() {
		return call{to: to, request: request, lags: true}
	}
	request.MaxWaitMillis = pick[int32](d, 0, 1, longMillis, -1)
	// Kafka throws in whatever wakes such a fetch. If that is a change of metadata, the broker drops the rest
	// of the change, which spoils other sequences.
	if request.Version >= 13 && slices.ContainsFunc(request.Topics, func(t kmsg.FetchRequestTopic) bool { return t.TopicID == [16]byte{} }) {
		request.MaxWaitMillis = min(request.MaxWaitMillis, 1)
	}
	return call{to: to, request: request}
}

func (w *world) isReplicated() bool {
	for _, p := range w.own.partitions {
		if len(p.replicas) > 1 {
			return true
		}
	}
	return false
}

type fetchSession struct {
	broker, id, epoch int32
	version           int16
}

func fetchInSession(w *world, d *dice) call {
	s := &w.session
	if s.id == 0 || d.oneIn(8) {
		s.broker, s.epoch, s.version = 1, 0, d.version(7, 18)
	}
	request := w.fetchRequest(d, twist(d, s.version, 12, 13))
	request.SessionID, request.SessionEpoch = twist(d, s.id, 0), twist(d, s.epoch, s.epoch+1, -1, 0, -2)
	if s.epoch > 0 && d.oneIn(2) {
		request.Topics = nil
	}
	if t := w.ownTopic(d); d.oneIn(4) {
		request.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: t.name, TopicID: t.id, Partitions: t.indexes(d)}}
	}
	if w.isReplicated() {
		request.Version = min(request.Version, 10) // only leaders answer, and a follower's lag would stay in the session
	}
	return learning(call{to: s.broker, request: request}, func(r *kmsg.FetchResponse) {
		if r.ErrorCode == 0 {
			s.id, s.epoch = r.SessionID, max(request.SessionEpoch, 0)+1
		}
	})
}

func listOffsets(w *world, d *dice) call {
	t := w.ownTopic(d)
	request := &kmsg.ListOffsetsRequest{
		Version: d.version(1, 11), ReplicaID: twist[int32](d, -1, -2, 2), IsolationLevel: twist(d, pick[int8](d, 0, 1), 2), TimeoutMillis: longMillis,
		Topics: []kmsg.ListOffsetsRequestTopic{{Topic: t.name, Partitions: some(d, 2, func() kmsg.ListOffsetsRequestTopicPartition {
			p := t.partition(d)
			at := twist(d, pick(d, -1, -2, timestamp(d), timestamp(d), -3, 0), -4, -5, -6, -7, math.MaxInt64)
			return kmsg.ListOffsetsRequestTopicPartition{Partition: p.index, CurrentLeaderEpoch: p.currentEpoch(d), Timestamp: at}
		})}},
	}
	return call{to: w.toLeader(d), request: request, lags: w.isReplicated()}
}

func offsetForLeaderEpoch(w *world, d *dice) call {
	t := w.ownTopic(d)
	return call{to: w.toLeader(d), request: &kmsg.OffsetForLeaderEpochRequest{
		Version: d.version(2, 4), ReplicaID: pick[int32](d, -1, -2, 2),
		Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: t.name, Partitions: some(d, 2, func() kmsg.OffsetForLeaderEpochRequestTopicPartition {
			p := t.partition(d)
			return kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: p.index, CurrentLeaderEpoch: p.currentEpoch(d), LeaderEpoch: pick(d, p.epoch, 0, p.epoch-1, p.epoch+1, -2)}
		})}},
	}}
}

func deleteRecords(w *world, d *dice) call {
	t := w.ownTopic(d)
	return call{to: w.toLeader(d), request: &kmsg.DeleteRecordsRequest{
		Version: d.version(0, 2), TimeoutMillis: longMillis,
		Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: t.name, Partitions: some(d, 2, func() kmsg.DeleteRecordsRequestTopicPartition {
			index := t.partition(d).index
			return kmsg.DeleteRecordsRequestTopicPartition{Partition: index, Offset: w.offset(d, index)}
		})}},
	}}
}

func describeProducers(w *world, d *dice) call {
	t := w.ownTopic(d)
	request := &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: t.name, Partitions: t.indexes(d)}}}
	return call{to: w.toLeader(d), request: request, lags: w.isReplicated()}
}
