package shareapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/sharestate"
)

// These are the requests that Kafka's brokers send to a share coordinator. ksim's brokers call it without them.
var (
	initializeShareGroupStateAPI  = stateAPI(0, initializeState)
	readShareGroupStateAPI        = stateAPI(0, readState, "StateBatches")
	writeShareGroupStateAPI       = stateAPI(1, writeState, "StateBatches")
	deleteShareGroupStateAPI      = stateAPI(0, deleteState)
	readShareGroupStateSummaryAPI = stateAPI(1, summarizeState)
)

// stateCall is one partition of such a request. asked and result point to its entries in the request and the response.
type stateCall struct {
	request     *frontend.Request
	coordinator *sharestate.Coordinator
	key         sharestate.Key
	asked       any
	result      any
	done        func(refusal int16)
}

// stateAPI describes an API whose messages list topics by id, and below them partitions.
func stateAPI[R kmsg.Request](newest int16, serve func(R, stateCall), other ...string) *frontend.API {
	var none R
	shape := partitionsByID(other...)
	handle := func(p *node.Process, r *frontend.Request, req R) {
		resp := shape.Mirror(req)
		var calls []stateCall
		var results []protocol.Entry
		group, answers := shape.Root(req).Text("GroupID"), shape.Root(resp).Children()
		for i, topic := range shape.Root(req).Children() {
			results = append(results, answers[i].Children()...)
			for _, asked := range topic.Children() {
				calls = append(calls, stateCall{request: r, asked: asked.Addr().Interface(), key: sharestate.Key{
					Group: group, Topic: topic.TopicID(), Index: int32(asked.Field("Partition").Int()),
				}})
			}
		}
		finishOne := node.AfterAll(len(calls), func() { r.Answer(resp) })
		for i, call := range calls {
			call.result, call.done = results[i].Addr().Interface(), func(refusal int16) {
				if refusal != code.None {
					results[i].Fail(code.Errorf(refusal, "the share coordinator refuses %.300s", call.key))
					withoutEpoch(results[i], req)
				}
				finishOne()
			}
			var refusal int16
			if call.coordinator, refusal = coordinator.Shares.Find(p, call.key.String()); refusal != code.None {
				call.done(refusal)
			} else {
				serve(req, call)
			}
		}
	}
	return &frontend.API{
		Key: kmsg.Key(none.Key()), Versions: frontend.Versions(0, newest), Shape: shape,
		Permission: frontend.Needs(frontend.OnCluster(frontend.OpClusterAction)).Amended(withoutEpoch),
		Handler:    frontend.Handle(handle),
	}
}

// withoutEpoch gives a refusal the leader epoch 0, where other APIs have -1.
func withoutEpoch(e protocol.Entry, _ kmsg.Request) { e.Clear("LeaderEpoch") }

func initializeState(_ *kmsg.InitializeShareGroupStateRequest, c stateCall) {
	asked := c.asked.(*kmsg.InitializeShareGroupStateRequestTopicPartition)
	c.request.ShareObserver().ShareReset(c.key)
	c.coordinator.Initialize(c.key, asked.StateEpoch, max(asked.StartOffset, sharestate.Unset), c.done)
}

func readState(_ *kmsg.ReadShareGroupStateRequest, c stateCall) {
	asked := c.asked.(*kmsg.ReadShareGroupStateRequestTopicPartition)
	c.coordinator.Read(c.key, asked.LeaderEpoch, func(s sharestate.State, refusal int16) {
		result := c.result.(*kmsg.ReadShareGroupStateResponseTopicPartition)
		result.StateEpoch, result.StartOffset = s.StateEpoch, s.Start
		for _, span := range s.Spans {
			result.StateBatches = append(result.StateBatches, kmsg.ReadShareGroupStateResponseTopicPartitionStateBatch{
				FirstOffset: span.First, LastOffset: span.Last,
				DeliveryState: int8(span.Delivery), DeliveryCount: span.Count,
			})
		}
		c.done(refusal)
	})
}

func writeState(_ *kmsg.WriteShareGroupStateRequest, c stateCall) {
	asked := c.asked.(*kmsg.WriteShareGroupStateRequestTopicPartition)
	change := sharestate.State{
		StateEpoch: asked.StateEpoch, LeaderEpoch: asked.LeaderEpoch, Start: asked.StartOffset,
		Complete: asked.DeliveryCompleteCount,
	}
	for _, b := range asked.StateBatches {
		change.Spans = append(change.Spans, sharestate.Span{
			First: b.FirstOffset, Last: b.LastOffset,
			Delivery: sharestate.Delivery(b.DeliveryState), Count: b.DeliveryCount,
		})
	}
	c.request.ShareObserver().ShareReset(c.key)
	c.coordinator.Write(c.key, change, c.done)
}

func deleteState(_ *kmsg.DeleteShareGroupStateRequest, c stateCall) {
	c.request.ShareObserver().ShareReset(c.key)
	c.coordinator.Delete(c.key, c.done)
}

func summarizeState(_ *kmsg.ReadShareGroupStateSummaryRequest, c stateCall) {
	c.coordinator.Summarize(c.key, func(s sharestate.State, refusal int16) {
		result := c.result.(*kmsg.ReadShareGroupStateSummaryResponseTopicPartition)
		result.StateEpoch, result.LeaderEpoch = s.StateEpoch, s.LeaderEpoch
		result.StartOffset, result.DeliveryCompleteCount = s.Start, s.Complete
		c.done(refusal)
	})
}
