package core_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// bySize shows whether a request's cost is proportional to its size: then ns/element stays level.
func bySize(b *testing.B, prepare func(l txnLab, size int) (request func())) {
	for _, size := range []int{3000, 30_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l := txnLab{groupLab{newLabWith(b, core.Options{Brokers: 3})}}
			l.topic("t")
			l.topic(metadata.TransactionsTopic)
			request := prepare(l, size)
			for b.Loop() {
				request()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/element")
		})
	}
}

func BenchmarkListTransactionsWithManyFilters(b *testing.B) {
	bySize(b, func(l txnLab, size int) func() {
		req := &kmsg.ListTransactionsRequest{}
		for i := range size {
			req.StateFilters = append(req.StateFilters, fmt.Sprintf("%05d", i))
			req.ProducerIDFilters = append(req.ProducerIDFilters, l.producer(fmt.Sprint(i), 2).producerID)
		}
		req.StateFilters = append(req.StateFilters, "Empty")
		return func() {
			resp := ask[*kmsg.ListTransactionsResponse](l.dial(1), req)
			l.equal("listed and unknown", []int{len(resp.TransactionStates), len(resp.UnknownStateFilters)}, []int{size, size})
		}
	})
}

func BenchmarkManyMarkersForOnePartition(b *testing.B) {
	bySize(b, func(l txnLab, size int) func() {
		req := &kmsg.WriteTxnMarkersRequest{Version: 1}
		for i := range size {
			req.Markers = append(req.Markers, kmsg.WriteTxnMarkersRequestMarker{
				ProducerID: int64(i), Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}},
			})
		}
		return func() {
			resp := ask[*kmsg.WriteTxnMarkersResponse](l.dial(1), req)
			l.wantCode(resp.Markers[size-1].Topics[0].Partitions[0].ErrorCode, code.None)
		}
	})
}
