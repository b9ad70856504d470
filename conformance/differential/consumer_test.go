//go:build differential

package differential

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// consumerNext does what KIP-848 asks of a member.
func consumerNext(w *world, d *dice) call {
	m := w.member(d)
	if !m.modern && m.next != 0 && !d.oneIn(4) {
		return classicNext(w, &dice{step: d.step})
	}
	return w.beatAs(m, d)
}

// consumerChange has a member say something new about itself, or restart.
func consumerChange(w *world, d *dice) call {
	m := w.member(d)
	if d.oneIn(5) {
		m.restart(w, d)
	}
	c := w.beatAs(m, d)
	switch request := c.request.(*kmsg.ConsumerGroupHeartbeatRequest); d.roll(6) {
	case 0, 1, 2:
		m.topics = w.subscription(d)
		request.SubscribedTopicNames = m.topics
	case 3:
		request.SubscribedTopicRegex = new(twist(d, pick(d, "standing-.*", "standing-b", "", w.prefix+".*", "standing"), "("))
	case 4:
		request.ServerAssignor = new(twist(d, pick(d, "range", "uniform"), "odd", ""))
	case 5:
		request.RackID = new(twist(d, "rack", ""))
	}
	return c
}

func consumerLeave(w *world, d *dice) call {
	m := w.member(d)
	c := w.beatAs(m, d)
	request := c.request.(*kmsg.ConsumerGroupHeartbeatRequest)
	if request.MemberEpoch = twist[int32](d, -1, -2, -3); m.instanceID != nil && !d.oneIn(3) {
		request.MemberEpoch = -2
	}
	return c
}

func (w *world) beatAs(m *member, d *dice) call {
	if !m.modern {
		m.restart(w, d)
		m.modern, m.generation = true, 0
		m.id = m.client + pick(d, "a", "b", "c")
	}
	request := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	request.Version, request.Group = pick[int16](d, 1, 1, 1, 0), w.groupID(d)
	request.MemberID, request.InstanceID, request.MemberEpoch = w.credentials(m, d)
	joins := m.generation == 0
	if !joins && d.oneIn(8) {
		request.MemberEpoch = m.previousEpoch // it has missed an answer
	}
	if joins && request.Version == 0 && d.oneIn(2) {
		request.MemberID = ""
	}
	if joins || d.oneIn(4) {
		request.RebalanceTimeoutMillis, request.SubscribedTopicNames = twist[int32](d, longMillis, -1), twist(d, m.topics, nil)
	}
	if joins || !d.oneIn(3) {
		all := []kmsg.ConsumerGroupHeartbeatRequestTopic{{TopicID: w.standing[0].id, Partitions: []int32{0, 1, 2, 3}}}
		request.Topics = twist(d, append([]kmsg.ConsumerGroupHeartbeatRequestTopic{}, m.assigned...), nil, all, all[:0])
	}
	w.modern = true
	return learning(call{to: toCoordinator(d, groupCoordinator), client: m.client, request: request}, m.heard)
}

func (m *member) heard(r *kmsg.ConsumerGroupHeartbeatResponse) {
	switch {
	case r.ErrorCode == code.FencedMemberEpoch, r.ErrorCode == code.UnknownMemberID, r.ErrorCode == code.GroupIDNotFound:
		m.generation, m.assigned = 0, nil
	case r.ErrorCode != code.None:
	case r.MemberEpoch < 0:
		m.modern = false
	default:
		if r.MemberID != nil {
			m.id = *r.MemberID
		}
		if r.MemberEpoch != m.generation {
			m.previousEpoch, m.generation = m.generation, r.MemberEpoch
		}
		if r.Assignment != nil {
			m.assigned = nil
			for _, t := range r.Assignment.Topics {
				m.assigned = append(m.assigned, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: t.TopicID, Partitions: t.Partitions})
			}
		}
	}
}
