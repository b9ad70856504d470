//go:build bench && linux

package main

import (
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sharedBatches = 10_000
	// recordsPerFetch is the Java client's default.
	recordsPerFetch = 500
	accept          = 1
	plainFetches    = "ksim, plain fetches"
)

var recordRate = figure{"records", perSecond}

var shareRow = &row{
	name: "share-fetch", title: "Fetch and accept 500 records at a time, in batches of 10 × 100 B; costs per fetch",
	variants: append(on(ksim, kfakeName), variant{name: plainFetches, target: ksim, size: 1}), baseline: plainFetches,
	pass:    fetchShares,
	figures: []figure{recordRate, cpuTime, allocations, allocated},
}

func fetchShares(t *trial) values {
	c := t.start()
	defer c.close()
	p := newProducer(c, smallBatch)
	defer p.Close()
	var fetch func(offset int64) (records []byte)
	batches := recordsPerFetch / p.records
	if t.Size == 0 {
		fetch = newShareConsumer(c, p.conn).fetch
	} else {
		fetch = func(offset int64) []byte {
			request := fetchRequest(c.topic, offset, 0)
			request.MaxBytes = int32(batches * len(p.batch))
			part := call[*kmsg.FetchResponse](p.conn, request).Topics[0].Partitions[0]
			checkCode(part.ErrorCode)
			return part.RecordBatches
		}
	}
	n := t.shrunk(sharedBatches / batches)
	p.write(n*batches, pipelined)
	v := t.timed(n, func() {
		for i := range int64(n) {
			expect("the bytes of a fetch", len(fetch(i*recordsPerFetch)), batches*len(p.batch))
		}
	})
	v[recordRate.name] = recordsPerFetch / v[wallTime.name]
	return v
}

// shareConsumer accepts the records of each fetch with the next one.
type shareConsumer struct {
	leader  *conn
	request *kmsg.ShareFetchRequest
}

// newShareConsumer joins, and opens its session. The group then starts at the log's present end.
func newShareConsumer(c *cluster, leader *conn) *shareConsumer {
	const id = "AAAAAAAAAAAAAAAAAAAAAg"
	found := findCoordinator(leader, formingGroup)
	coordinator := dial(net.JoinHostPort(found.Host, fmt.Sprint(found.Port)))
	defer coordinator.Close()
	beat := newShareMember(id, c.topic)
	for deadline := time.Now().Add(storyTimeout); beat(coordinator) == 0; time.Sleep(time.Millisecond) {
		if expect("the member gets the partition in time", time.Now().Before(deadline), true); c.sim != nil {
			check(c.sim.Advance(formingPause))
		}
	}
	topic := call[*kmsg.MetadataResponse](leader,
		&kmsg.MetadataRequest{Version: 10, Topics: []kmsg.MetadataRequestTopic{{Topic: &c.topic}}}).Topics[0]
	s := &shareConsumer{leader, &kmsg.ShareFetchRequest{
		Version: 1, GroupID: new(formingGroup), MemberID: new(id), MinBytes: 1, MaxBytes: fetchBytes,
		MaxRecords: recordsPerFetch, BatchSize: recordsPerFetch,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: topic.TopicID,
			Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}}
	s.request.MaxWaitMillis = 10
	s.call()
	s.request.MaxWaitMillis = int32(storyTimeout.Milliseconds())
	return s
}

func (s *shareConsumer) call() *kmsg.ShareFetchResponse {
	response := call[*kmsg.ShareFetchResponse](s.leader, s.request)
	checkCode(response.ErrorCode)
	s.request.ShareSessionEpoch++
	return response
}

func (s *shareConsumer) fetch(offset int64) (records []byte) {
	part := s.call().Topics[0].Partitions[0]
	checkCode(part.ErrorCode)
	checkCode(part.AcknowledgeErrorCode)
	first, last := part.AcquiredRecords[0].FirstOffset, part.AcquiredRecords[len(part.AcquiredRecords)-1].LastOffset
	expect("the records acquired", [2]int64{first, last}, [2]int64{offset, offset + recordsPerFetch - 1})
	s.request.Topics[0].Partitions[0].AcknowledgementBatches = []kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch{
		{FirstOffset: first, LastOffset: last, AcknowledgeTypes: []int8{accept}},
	}
	return part.Records
}
