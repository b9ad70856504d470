package txnapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/txn"
)

var writeTxnMarkersAPI = &frontend.API{
	Key:        kmsg.WriteTxnMarkers,
	Versions:   frontend.Versions(1, 2),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition", "Partitions"}},
	Permission: frontend.Needs(frontend.Unless(frontend.OpAlter, frontend.OnCluster(frontend.OpClusterAction))),
	Handler:    frontend.Handle(writeTxnMarkers),
}

// writeTxnMarkers serves the tools that abort a hanging transaction. Coordinators send theirs directly.
func writeTxnMarkers(p *node.Process, r *frontend.Request, req *kmsg.WriteTxnMarkersRequest) {
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	var writes []func(done func())
	fails := slices.ContainsFunc(req.Markers, func(m kmsg.WriteTxnMarkersRequestMarker) bool {
		return cannotBuild(p, m)
	})
	for _, asked := range req.Markers {
		m := batch.Marker{
			ProducerID: asked.ProducerID, Epoch: asked.ProducerEpoch, Commit: asked.Committed,
			CoordinatorEpoch: asked.CoordinatorEpoch,
		}
		answer := kmsg.WriteTxnMarkersResponseMarker{ProducerID: asked.ProducerID}
		topics := protocol.EachOnce(asked.Topics,
			func(t *kmsg.WriteTxnMarkersRequestMarkerTopic) (protocol.PartitionRef, *[]int32) {
				return protocol.PartitionRef{Topic: t.Topic}, &t.Partitions
			})
		for _, t := range topics {
			results := make([]kmsg.WriteTxnMarkersResponseMarkerTopicPartition, len(t.Partitions))
			answer.Topics = append(answer.Topics, kmsg.WriteTxnMarkersResponseMarkerTopic{
				Topic: t.Topic, Partitions: results,
			})
			for i, index := range t.Partitions {
				if fails {
					results[i].Partition, results[i].ErrorCode = index, code.UnknownServerError
					continue
				}
				writes = append(writes, func(done func()) {
					coordinator.WriteMarker(p, m, txn.Version(asked.TransactionVersion), txn.Partition{
						Topic: t.Topic, Index: index,
					}, func(refusal int16) {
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
	finishOne := node.AfterAll(len(writes), func() { r.Answer(resp) })
	for _, write := range writes {
		write(finishOne)
	}
}

// cannotBuild reports a marker without a producer or an epoch, for a partition of this broker's.
func cannotBuild(p *node.Process, m kmsg.WriteTxnMarkersRequestMarker) bool {
	return (m.ProducerID == -1 || m.ProducerEpoch == -1) &&
		slices.ContainsFunc(m.Topics, func(t kmsg.WriteTxnMarkersRequestMarkerTopic) bool {
			return slices.ContainsFunc(t.Partitions, func(index int32) bool {
				part, _ := p.Replica(p.Image.Topic(t.Topic), index, node.AnyEpoch)
				return part != nil
			})
		})
}
