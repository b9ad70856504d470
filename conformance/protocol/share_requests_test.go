package protocol

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

// The types of acknowledgement.
const gap, accept, giveBack, reject, renew = 0, 1, 2, 3, 4

// shareKeyType asks FindCoordinator for a share coordinator.
const shareKeyType = 2

// sharer is a consumer of a share group that reads one topic from broker 1.
type sharer struct {
	group
	s  *session
	id string
	t  topic
	// epoch is that of its membership, and next that of the next request in its share session.
	epoch, next int32
}

type acked = kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch

func acks(first, last int64, types ...int8) acked {
	return acked{FirstOffset: first, LastOffset: last, AcknowledgeTypes: types}
}

// shareGroup gives a group its settings, and returns its member "a", which has not joined yet.
func (s *session) shareGroup(t topic, settings ...string) *sharer {
	for _, setting := range append([]string{"share.assignment.interval.ms=0"}, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		quietly(s, 1, resource{kmsg.ConfigResourceTypeGroupConfig, s.Name("g")}.set(name, value))
	}
	s.Sync()
	return &sharer{group: s.group("g"), s: s, id: "a", t: t}
}

func (m *sharer) other(id string) *sharer { return &sharer{group: m.group, s: m.s, id: id, t: m.t} }

func (m *sharer) beatAt(epoch int32) *kmsg.ShareGroupHeartbeatRequest {
	request := &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: m.name, MemberID: m.id, MemberEpoch: epoch}
	if epoch == 0 {
		request.SubscribedTopicNames = []string{m.t.name}
	}
	return request
}

// beat sends a heartbeat, which at first joins, and writes down the answer.
func (m *sharer) beat() { m.epoch = do(m.s, m.coordinator, m.beatAt(m.epoch)).MemberEpoch }

// awaitPartitions sends heartbeats until one brings so many partitions.
func (m *sharer) awaitPartitions(count int) *sharer {
	request := m.beatAt(m.epoch)
	await(m.s, m.coordinator, request, func(r *kmsg.ShareGroupHeartbeatResponse) bool {
		m.epoch, request.MemberEpoch, request.SubscribedTopicNames = r.MemberEpoch, r.MemberEpoch, nil
		return r.Assignment != nil && len(r.Assignment.TopicPartitions) > 0 &&
			len(r.Assignment.TopicPartitions[0].Partitions) == count
	})
	return m
}

func (m *sharer) leave() {
	quietly(m.s, m.coordinator, m.beatAt(-1))
	m.epoch = 0
	m.hangUp()
}

// hangUp closes the connection that its session is on.
func (m *sharer) hangUp() {
	m.s.Conn(1).Close()
	m.s.Reconnect(m.s.loginAs(admin))
}

func (m *sharer) step() int32 {
	m.next++
	return m.next - 1
}

// fetch is the next request of the session. It waits until there are records.
func (m *sharer) fetch(batches ...acked) *kmsg.ShareFetchRequest {
	p := kmsg.ShareFetchRequestTopicPartition{}
	for _, b := range batches {
		p.AcknowledgementBatches = append(p.AcknowledgementBatches,
			kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch(b))
	}
	return &kmsg.ShareFetchRequest{
		Version:           2,
		GroupID:           &m.name,
		MemberID:          new(m.id),
		ShareSessionEpoch: m.step(),
		MaxWaitMillis:     50_000,
		MinBytes:          1,
		MaxBytes:          1 << 20,
		MaxRecords:        500,
		BatchSize:         500,
		Topics: []kmsg.ShareFetchRequestTopic{
			{TopicID: m.t.id, Partitions: []kmsg.ShareFetchRequestTopicPartition{p}},
		},
	}
}

// peek is fetch where no records may be left.
func (m *sharer) peek(batches ...acked) *kmsg.ShareFetchRequest {
	return with(m.fetch(batches...), func(r *kmsg.ShareFetchRequest) { r.MaxWaitMillis = 200 })
}

// take fetches so many records, in a mode of acquiring.
func (m *sharer) take(count int32, mode int8) *kmsg.ShareFetchRequest {
	return with(m.fetch(), func(r *kmsg.ShareFetchRequest) { r.MaxRecords, r.ShareAcquireMode = count, mode })
}

func (m *sharer) acknowledge(batches ...acked) *kmsg.ShareAcknowledgeRequest {
	return &kmsg.ShareAcknowledgeRequest{
		Version: 2, GroupID: &m.name, MemberID: new(m.id), ShareSessionEpoch: m.step(),
		Topics: []kmsg.ShareAcknowledgeRequestTopic{
			{
				TopicID:    m.t.id,
				Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{AcknowledgementBatches: batches}},
			},
		},
	}
}

func (g group) describeShare() *kmsg.ShareGroupDescribeRequest {
	return &kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: []string{g.name}}
}

// shareOffsets asks about partition 0 of each topic, or without any about all.
func (g group) shareOffsets(topics ...topic) *kmsg.DescribeShareGroupOffsetsRequest {
	asked := kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: g.name}
	for _, t := range topics {
		asked.Topics = append(asked.Topics,
			kmsg.DescribeShareGroupOffsetsRequestGroupTopic{Topic: t.name, Partitions: []int32{0}})
	}
	return &kmsg.DescribeShareGroupOffsetsRequest{
		Version: 1,
		Groups:  []kmsg.DescribeShareGroupOffsetsRequestGroup{asked},
	}
}

func (g group) alterShareOffset(t topic, partition int32, offset int64) *kmsg.AlterShareGroupOffsetsRequest {
	return &kmsg.AlterShareGroupOffsetsRequest{GroupID: g.name, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{
		Topic:      t.name,
		Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{Partition: partition, StartOffset: offset}},
	}}}
}

func (g group) deleteShareOffsets(t topic) *kmsg.DeleteShareGroupOffsetsRequest {
	return &kmsg.DeleteShareGroupOffsetsRequest{
		GroupID: g.name, Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: t.name}},
	}
}

// stateKeeper finds the share coordinator of partition 0, once that has loaded.
func (m *sharer) stateKeeper() int32 {
	key := fmt.Sprintf("%s:%s:0", m.name, base64.RawURLEncoding.EncodeToString(m.t.id[:]))
	keeper := await(m.s, 1, findCoordinator(6, shareKeyType, key), func(r *kmsg.FindCoordinatorResponse) bool {
		return r.Coordinators[0].ErrorCode == 0
	}).Coordinators[0].NodeID
	await(m.s, keeper, m.summary(0), func(r *kmsg.ReadShareGroupStateSummaryResponse) bool {
		return r.Topics[0].Partitions[0].ErrorCode == 0
	})
	return keeper
}

func (m *sharer) initializeState(stateEpoch int32, start int64) *kmsg.InitializeShareGroupStateRequest {
	return &kmsg.InitializeShareGroupStateRequest{
		GroupID: m.name,
		Topics: []kmsg.InitializeShareGroupStateRequestTopic{
			{
				TopicID: m.t.id,
				Partitions: []kmsg.InitializeShareGroupStateRequestTopicPartition{
					{StateEpoch: stateEpoch, StartOffset: start},
				},
			},
		},
	}
}

func (m *sharer) readState(leaderEpoch int32) *kmsg.ReadShareGroupStateRequest {
	return &kmsg.ReadShareGroupStateRequest{GroupID: m.name, Topics: []kmsg.ReadShareGroupStateRequestTopic{{
		TopicID: m.t.id, Partitions: []kmsg.ReadShareGroupStateRequestTopicPartition{{LeaderEpoch: leaderEpoch}},
	}}}
}

type stateBatch = kmsg.WriteShareGroupStateRequestTopicPartitionStateBatch

func (m *sharer) writeState(
	stateEpoch, leaderEpoch int32, start int64, batches ...stateBatch,
) *kmsg.WriteShareGroupStateRequest {
	return &kmsg.WriteShareGroupStateRequest{
		Version: 1,
		GroupID: m.name,
		Topics: []kmsg.WriteShareGroupStateRequestTopic{{
			TopicID: m.t.id, Partitions: []kmsg.WriteShareGroupStateRequestTopicPartition{{
				StateEpoch: stateEpoch, LeaderEpoch: leaderEpoch, StartOffset: start, DeliveryCompleteCount: 2,
				StateBatches: batches,
			}},
		}},
	}
}

func (m *sharer) summary(version int16) *kmsg.ReadShareGroupStateSummaryRequest {
	return &kmsg.ReadShareGroupStateSummaryRequest{
		Version: version, GroupID: m.name, Topics: []kmsg.ReadShareGroupStateSummaryRequestTopic{{
			TopicID: m.t.id, Partitions: []kmsg.ReadShareGroupStateSummaryRequestTopicPartition{{}},
		}},
	}
}

func (m *sharer) deleteState() *kmsg.DeleteShareGroupStateRequest {
	return &kmsg.DeleteShareGroupStateRequest{GroupID: m.name, Topics: []kmsg.DeleteShareGroupStateRequestTopic{{
		TopicID: m.t.id, Partitions: []kmsg.DeleteShareGroupStateRequestTopicPartition{{}},
	}}}
}

var plainBatch batch.Options

func replyOf(response kmsg.Response) observe.Reply { return observe.Reply{Response: response} }
