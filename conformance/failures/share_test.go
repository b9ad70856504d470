package failures

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// shareExperiments are for the newest release alone, as the others have no share groups.
func shareExperiments() []experiment {
	return []experiment{{"share/leader-and-coordinators-killed", latest, brisk, killAroundShares}}
}

var queue = partition{"queue", 0}

// killAroundShares has two groups hold records: one that has acknowledged some, and one that starts at the end of the
// log and has acknowledged none.
func killAroundShares(l *lab) {
	const accept, release = 1, 2
	l.create(topic{"__consumer_offsets", [][]int32{{3, 1, 2}}, []string{"cleanup.policy=compact"}},
		topic{"__share_group_state", [][]int32{{3, 2, 1}}, []string{"min.insync.replicas=2"}},
		topic{queue.topic, [][]int32{{1, 2, 3}}, nil})
	early, late := joinShareGroup(l, "earliest"), joinShareGroup(l, "latest")
	defer early.hangUp()
	defer late.hangUp()
	late.open()
	var records []batch.Record
	for offset := range int64(4) {
		records = append(records, batch.Record{Offset: offset, Timestamp: time.Now().UnixMilli()})
	}
	encoded := batch.Build(batch.Options{}, records...).Bytes
	written, err := call[*kmsg.ProduceResponse](l.target, 1, &kmsg.ProduceRequest{
		Version: 9, Acks: -1, TimeoutMillis: adminTimeoutMillis, Topics: []kmsg.ProduceRequestTopic{
			{Topic: queue.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: encoded}}},
		},
	})
	l.check(err)
	l.check(kerr.ErrorForCode(written.Topics[0].Partitions[0].ErrorCode))
	late.open()
	early.open()
	early.acknowledge(1, accept)
	early.acknowledge(2, release)

	for _, line := range []string{"kill 1", "start 1"} {
		l.announce(line)
		l.fail(line)
		l.settle(time.Now())
	}
	late.open()
	early.open()

	l.announce("kill 3")
	l.fail("kill 3")
	l.settle(time.Now())
	early.acknowledge(0, accept)
	early.acknowledge(3, release)
	early.open()
}

// shareMember is the one member of a group, which has the name of its reset policy.
type shareMember struct {
	*lab
	group   string
	topicID [16]byte
	conn    net.Conn
	broker  int32
	next    int32 // the epoch in its session
}

func joinShareGroup(l *lab, reset string) *shareMember {
	configured := administer[*kmsg.IncrementalAlterConfigsResponse](l, &kmsg.IncrementalAlterConfigsRequest{
		Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: reset,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
				{Name: "share.auto.offset.reset", Value: &reset},
				{Name: "share.record.lock.duration.ms", Value: new("60000")},
			},
		}},
	})
	l.check(kerr.ErrorForCode(configured.Resources[0].ErrorCode))
	l.sleep(calm) // for the leader to hear of them
	m := &shareMember{lab: l, group: reset}
	m.await("an assignment", func() bool {
		r, err := call[*kmsg.ShareGroupHeartbeatResponse](l.target, 3, &kmsg.ShareGroupHeartbeatRequest{
			Version: 1, GroupID: reset, MemberID: "a", SubscribedTopicNames: []string{queue.topic},
		})
		if l.check(err); r.Assignment != nil && len(r.Assignment.TopicPartitions) > 0 {
			m.topicID = r.Assignment.TopicPartitions[0].TopicID
		}
		return m.topicID != [16]byte{}
	})
	return m
}

func (m *shareMember) await(what string, reached func() bool) {
	if !m.until(settleLimit, reached) {
		m.check(errors.New("the member waits in vain for " + what))
	}
}

func (m *shareMember) hangUp() {
	if m.conn != nil {
		m.conn.Close()
	}
}

// ask keeps its connection, since a session ends with that.
func (m *shareMember) ask(request kmsg.Request) kmsg.Response {
	_, err := m.conn.Write(encodeRequest(request, "sharer"))
	m.check(err)
	frame, err := readFrame(m.conn)
	m.check(err)
	return must(decodeResponse(frame, request))
}

// open opens a session on the leader, which keeps the member's locks, and acquires what is available.
func (m *shareMember) open() {
	m.announce(m.group + " fetches")
	if leader := m.currentView()[queue].leader; leader != m.broker {
		m.hangUp()
		m.broker, m.conn = leader, must(m.target.dial(leader))
	}
	var r *kmsg.ShareFetchResponse
	m.await("the leader to load its state", func() bool {
		r = m.ask(&kmsg.ShareFetchRequest{
			Version: 2, GroupID: &m.group, MemberID: new("a"), MaxWaitMillis: 1000, MinBytes: 1, MaxBytes: 1 << 20,
			MaxRecords: 10, BatchSize: 10, Topics: []kmsg.ShareFetchRequestTopic{
				{TopicID: m.topicID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}},
			},
		}).(*kmsg.ShareFetchResponse)
		return len(r.Topics) > 0 && r.Topics[0].Partitions[0].ErrorCode == code.None
	})
	var got []string
	for _, acquired := range r.Topics[0].Partitions[0].AcquiredRecords {
		for offset := acquired.FirstOffset; offset <= acquired.LastOffset; offset++ {
			got = append(got, fmt.Sprintf("%d:%d", offset, acquired.DeliveryCount))
		}
	}
	m.next = 1
	m.observe("broker %d: offsets and delivery counts %v", m.broker, got)
}

func (m *shareMember) acknowledge(offset int64, kind int8) {
	m.announce(fmt.Sprintf("%s acknowledges %d with type %d", m.group, offset, kind))
	r := m.ask(&kmsg.ShareAcknowledgeRequest{
		Version: 2, GroupID: &m.group, MemberID: new("a"), ShareSessionEpoch: m.next,
		Topics: []kmsg.ShareAcknowledgeRequestTopic{{
			TopicID: m.topicID, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{
				AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{
					{FirstOffset: offset, LastOffset: offset, AcknowledgeTypes: []int8{kind}},
				},
			}},
		}},
	}).(*kmsg.ShareAcknowledgeResponse)
	refusal := r.ErrorCode
	for _, t := range r.Topics {
		refusal = cmp.Or(refusal, t.Partitions[0].ErrorCode)
	}
	m.next++
	m.observe("%s", code.Name(refusal))
}
