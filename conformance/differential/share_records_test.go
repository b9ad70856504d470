//go:build differential

package differential

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// The types of acknowledgement.
const gap, accept, release, reject, renew int8 = 0, 1, 2, 3, 4

// How long a ShareFetch waits, in milliseconds. One that opens a session leaves Kafka time to load the partition.
const shareWait, openingShareWait = 10, 400

type ackBatch = kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch

func (w *world) leaderFor(m *sharer) int32 {
	if int(m.partition) < len(w.own.partitions) {
		return w.own.partitions[m.partition].leader
	}
	return 1
}

// acknowledgements takes some of what the member holds.
func (m *sharer) acknowledgements(d *dice, version int16) (batches []ackBatch, renews bool) {
	var kept []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord
	for _, held := range m.held {
		if d.oneIn(5) {
			kept = append(kept, held)
			continue
		}
		b := ackBatch{FirstOffset: held.FirstOffset, LastOffset: held.LastOffset}
		if rest := held; held.LastOffset > held.FirstOffset && d.oneIn(3) {
			b.LastOffset, rest.FirstOffset = b.FirstOffset, b.FirstOffset+1
			kept = append(kept, rest)
		}
		for range pick(d, 1, 1, b.LastOffset-b.FirstOffset+1) {
			kind := pick(d, accept, release, release, accept, reject, release, gap, renew)
			if kind == renew && version < 2 {
				kind = accept
			}
			b.AcknowledgeTypes = append(b.AcknowledgeTypes, kind)
		}
		if !slices.ContainsFunc(b.AcknowledgeTypes, func(kind int8) bool { return kind != renew }) {
			kept = append(kept, kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{
				FirstOffset: b.FirstOffset, LastOffset: b.LastOffset,
			})
		}
		batches, renews = append(batches, b), renews || slices.Contains(b.AcknowledgeTypes, renew)
	}
	m.held = kept
	slices.SortFunc(batches, func(a, b ackBatch) int { return int(a.FirstOffset - b.FirstOffset) })
	// Only one offset, as Kafka throws at a range that lies across the start offset while nothing is in flight.
	offset := int64(d.roll(8))
	unheld := ackBatch{FirstOffset: offset, LastOffset: offset, AcknowledgeTypes: []int8{accept}}
	return twist(d, batches, []ackBatch{unheld}), renews
}

// counted moves the session on after an answer to a request with this epoch.
func (m *sharer) counted(epoch int32, errorCode int16) {
	switch {
	case errorCode == code.ShareSessionNotFound, errorCode == code.InvalidShareSessionEpoch:
		m.sessionEpoch = 0
	case errorCode != code.None:
	case epoch == -1:
		m.sessionEpoch, m.held = 0, nil
	default:
		m.sessionEpoch = epoch + 1
	}
}

func (m *sharer) nextEpoch(d *dice) int32 {
	if m.sessionEpoch > 0 && d.oneIn(12) {
		return -1
	}
	return twist(d, m.sessionEpoch, m.sessionEpoch+1, 0, -1)
}

func shareFetch(w *world, d *dice) call {
	m := w.sharer(d)
	request := &kmsg.ShareFetchRequest{
		Version: d.version(1, 2), GroupID: new(w.group()), MemberID: &m.id, ShareSessionEpoch: m.nextEpoch(d),
		MaxWaitMillis: shareWait, MinBytes: 1, MaxBytes: pick[int32](d, 1<<20, 1<<20, 1<<20, 1),
		MaxRecords: pick[int32](d, 500, 1, 2, 3, 500), ShareAcquireMode: pick[int8](d, 0, 1),
	}
	if request.BatchSize = pick(d, request.MaxRecords, request.MaxRecords, 1); request.Version < 2 {
		request.ShareAcquireMode = 0
	}
	asked := kmsg.ShareFetchRequestTopicPartition{Partition: m.partition}
	if request.ShareSessionEpoch == 0 {
		request.MaxWaitMillis = openingShareWait
	} else if !d.oneIn(3) {
		var batches []ackBatch
		batches, request.IsRenewAck = m.acknowledgements(d, request.Version)
		for _, b := range batches {
			asked.AcknowledgementBatches = append(asked.AcknowledgementBatches,
				kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch(b))
		}
	}
	if request.IsRenewAck {
		request.MaxWaitMillis, request.MinBytes, request.MaxBytes, request.MaxRecords = 0, 0, 0, 0
	}
	if request.ShareSessionEpoch == 0 || asked.AcknowledgementBatches != nil || d.oneIn(2) {
		request.Topics = []kmsg.ShareFetchRequestTopic{
			{TopicID: w.own.id, Partitions: []kmsg.ShareFetchRequestTopicPartition{asked}},
		}
	}
	if request.ShareSessionEpoch > 0 && d.oneIn(12) {
		request.ForgottenTopicsData = []kmsg.ShareFetchRequestForgottenTopicsData{
			{TopicID: w.own.id, Partitions: []int32{m.partition}},
		}
	}
	return learning(call{to: w.leaderFor(m), request: request}, func(r *kmsg.ShareFetchResponse) {
		m.counted(request.ShareSessionEpoch, r.ErrorCode)
		m.held = append(m.held, acquired(r)...)
	})
}

func acquired(r *kmsg.ShareFetchResponse) (all []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord) {
	for _, t := range r.Topics {
		for _, p := range t.Partitions {
			all = append(all, p.AcquiredRecords...)
		}
	}
	return all
}

// awaitRecords lets Kafka take its time over a ShareFetch at which ksim had records.
func awaitRecords(request kmsg.Request, model *answer) {
	if model == nil {
		return
	}
	fetch, ok := request.(*kmsg.ShareFetchRequest)
	if r, answered := model.response.(*kmsg.ShareFetchResponse); ok && answered && len(acquired(r)) > 0 {
		fetch.MaxWaitMillis = int32(probePatience.Milliseconds())
	}
}

func shareAcknowledge(w *world, d *dice) call {
	m := w.sharer(d)
	if m.sessionEpoch == 0 && !d.oneIn(8) {
		return shareFetch(w, &dice{step: d.step})
	}
	request := &kmsg.ShareAcknowledgeRequest{
		Version: d.version(1, 2), GroupID: new(w.group()), MemberID: &m.id, ShareSessionEpoch: m.nextEpoch(d),
	}
	asked := kmsg.ShareAcknowledgeRequestTopicPartition{Partition: m.partition}
	asked.AcknowledgementBatches, request.IsRenewAck = m.acknowledgements(d, request.Version)
	if asked.AcknowledgementBatches != nil {
		request.Topics = []kmsg.ShareAcknowledgeRequestTopic{
			{TopicID: w.own.id, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{asked}},
		}
	}
	return learning(call{to: w.leaderFor(m), request: request}, func(r *kmsg.ShareAcknowledgeResponse) {
		m.counted(request.ShareSessionEpoch, r.ErrorCode)
	})
}
