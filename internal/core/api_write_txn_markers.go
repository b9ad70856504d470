package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/txn"
)

func init() { serve(kmsg.WriteTxnMarkers, 1, 2, (*process).writeTxnMarkers) }

// writeTxnMarkers serves the tools that abort a hanging transaction. Coordinators call writeMarker.
func (p *process) writeTxnMarkers(r *Request, req *kmsg.WriteTxnMarkersRequest) {
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	var writes []func(done func())
	fails := slices.ContainsFunc(req.Markers, p.cannotBuild)
	for _, asked := range req.Markers {
		m := batch.Marker{ProducerID: asked.ProducerID, Epoch: asked.ProducerEpoch, Commit: asked.Committed, CoordinatorEpoch: asked.CoordinatorEpoch}
		answer := kmsg.WriteTxnMarkersResponseMarker{ProducerID: asked.ProducerID}
		topics := eachOnce(asked.Topics, func(t *kmsg.WriteTxnMarkersRequestMarkerTopic) (partitionRef, *[]int32) {
			return partitionRef{topic: t.Topic}, &t.Partitions
		})
		for _, t := range topics {
			results := make([]kmsg.WriteTxnMarkersResponseMarkerTopicPartition, len(t.Partitions))
			answer.Topics = append(answer.Topics, kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: t.Topic, Partitions: results})
			for i, index := range t.Partitions {
				if fails {
					results[i].Partition, results[i].ErrorCode = index, code.UnknownServerError
					continue
				}
				writes = append(writes, func(done func()) {
					p.writeMarker(m, txn.Version(asked.TransactionVersion), txn.Partition{Topic: t.Topic, Index: index}, func(refusal int16) {
						results[i].Partition, results[i].ErrorCode = index, refusal
						done()
					})
				})
			}
		}
		if len(topics) > 0 {
			resp.Markers = append(resp.Markers, answer)
		}
	}
	finishOne := afterAll(len(writes), func() { r.answer(resp) })
	for _, write := range writes {
		write(finishOne)
	}
}

// cannotBuild reports a marker without a producer or an epoch, for a partition of this broker's.
func (p *process) cannotBuild(m kmsg.WriteTxnMarkersRequestMarker) bool {
	return (m.ProducerID == -1 || m.ProducerEpoch == -1) && slices.ContainsFunc(m.Topics, func(t kmsg.WriteTxnMarkersRequestMarkerTopic) bool {
		return slices.ContainsFunc(t.Partitions, func(index int32) bool {
			part, _ := p.replica(p.image.Topic(t.Topic), index, anyEpoch)
			return part != nil
		})
	})
}

func (p *process) writeMarker(m batch.Marker, v txn.Version, to txn.Partition, done func(refusal int16)) {
	part, refusal := p.leading(p.image.Topic(to.Topic), to.Index, anyEpoch)
	if part == nil || refusal == code.KafkaStorageError {
		refusal = code.UnknownTopicOrPartition
	} else if refusal == code.None {
		refusal = part.leader.CheckMarker(m, v >= txn.Version2)
	}
	if refusal != code.None {
		done(refusal)
	} else if h := part.groupHost(); h != nil {
		h.writeMarker(m, done)
	} else {
		b := m.Build(p.cluster.nowMillis())
		b.SetMaxTimestamp(b.MaxTimestamp(), part.log.Config.LogAppendTime)
		part.appendReplicated(b, p.setting("request.timeout.ms").Millis(), done)
	}
}
