package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

const (
	consumerSession    = 45 * time.Second
	assignmentInterval = time.Second
)

type heartbeat = kmsg.ConsumerGroupHeartbeatRequest

// newConsumerLab adds the topic "w", with four partitions.
func newConsumerLab(t *testing.T, brokerSettings ...string) groupLab {
	l := newGroupLab(t, brokerSettings...)
	l.wideTopic("w", 4)
	return l
}

func (l groupLab) wideTopic(name string, partitions int32) {
	l.t.Helper()
	l.must(l.CreateTopic(controller.TopicSpec{Name: name, Partitions: partitions, Factor: 3}))
}

// consumer is a KIP-848 member of the group "g". Its generation is its epoch.
type consumer struct {
	*groupMember
	regex, assignor *string
	// told is the last assignment that it was sent.
	told []kmsg.ConsumerGroupHeartbeatRequestTopic
}

func (l groupLab) newConsumer(id string) *consumer {
	m := l.newMember()
	m.id, m.generation, m.topics = id, 0, []string{"w"}
	return &consumer{groupMember: m}
}

// bare is a heartbeat that says nothing.
func (m *consumer) bare() *heartbeat {
	return &heartbeat{Version: 1, Group: "g", MemberID: m.id, MemberEpoch: m.generation, InstanceID: m.instanceID, RebalanceTimeoutMillis: -1}
}

// full is a heartbeat with every field. It owns what it was last told to.
func (m *consumer) full() *heartbeat {
	req := m.bare()
	req.RebalanceTimeoutMillis, req.ServerAssignor = int32(groupRebalance.Milliseconds()), m.assignor
	req.SubscribedTopicNames, req.SubscribedTopicRegex = m.topics, m.regex
	req.Topics = append([]kmsg.ConsumerGroupHeartbeatRequestTopic{}, m.told...)
	return req
}

// beat sends a heartbeat that must succeed, and takes in the answer.
func (m *consumer) beat(req *heartbeat) *kmsg.ConsumerGroupHeartbeatResponse {
	m.t.Helper()
	resp := m.wantBeat(req, code.None)
	if m.id, m.generation = *resp.MemberID, resp.MemberEpoch; resp.Assignment != nil {
		m.told = nil
		for _, t := range resp.Assignment.Topics {
			m.told = append(m.told, kmsg.ConsumerGroupHeartbeatRequestTopic(t))
		}
	}
	return resp
}

func (m *consumer) wantBeat(req *heartbeat, want int16) *kmsg.ConsumerGroupHeartbeatResponse {
	m.t.Helper()
	resp := answerTo[*kmsg.ConsumerGroupHeartbeatResponse](m.lab, m.send(req))
	m.wantCode(resp.ErrorCode, want)
	return resp
}

func (m *consumer) at(epoch int32) *heartbeat {
	req := m.bare()
	req.MemberEpoch = epoch
	return req
}

func (m *consumer) partitions() (names []string) {
	for _, t := range m.told {
		for _, index := range t.Partitions {
			names = append(names, fmt.Sprint(m.Metadata().TopicByID(t.TopicID).Name, index))
		}
	}
	slices.Sort(names)
	return names
}

// step sends a full heartbeat, after which the member must have an epoch and partitions such as "w0".
func (m *consumer) step(epoch int32, partitions ...string) {
	m.t.Helper()
	m.beat(m.full())
	m.equal("epoch and partitions of "+m.id, []any{m.generation, m.partitions()}, []any{epoch, partitions})
}

// converge lets members heartbeat until each has its target.
func (l groupLab) converge(members ...*consumer) {
	l.t.Helper()
	for range 4 {
		for _, m := range members {
			m.beat(m.full())
		}
		l.skip(assignmentInterval)
	}
}

// consumerPair makes a stable group in epoch 3, in which "a" has w0 and w1, and "b" w2 and w3.
func (l groupLab) consumerPair() (a, b *consumer) {
	l.t.Helper()
	a, b = l.newConsumer("a"), l.newConsumer("b")
	l.converge(a, b)
	return a, b
}

// revokingPair stops half-way: "a" is in epoch 2, and has been told to give up w2 and w3.
func (l groupLab) revokingPair() (a, b *consumer) {
	l.t.Helper()
	a, b = l.newConsumer("a"), l.newConsumer("b")
	a.step(2, "w0", "w1", "w2", "w3")
	l.skip(assignmentInterval)
	b.step(3)
	a.step(2, "w0", "w1")
	return a, b
}

func (m *groupMember) commitOn(epoch int32, partitions ...int32) *call {
	req := m.commitRequest("w", 1)
	req.Generation, req.Topics[0].Partitions = epoch, nil
	for _, index := range partitions {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: index, Offset: 1})
	}
	return m.send(req)
}

func (l groupLab) describeConsumers(broker int32) kmsg.ConsumerGroupDescribeResponseGroup {
	l.t.Helper()
	return ask[*kmsg.ConsumerGroupDescribeResponse](l.dial(broker), &kmsg.ConsumerGroupDescribeRequest{Version: 1, Groups: []string{"g"}}).Groups[0]
}
