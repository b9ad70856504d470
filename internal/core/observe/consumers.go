package observe

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
)

// A fetch names no group. So the audit is told when each group's real consumers are there, and which partitions they
// have reason to fetch.

func (r *observedRequest) consumer(group, member string) ledger.Consumer {
	return ledger.Consumer{Group: group, Client: r.request.ClientID, Member: member, Connection: r.conn.account}
}

// auditConsumer goes by what a client has sent.
func (r *observedRequest) auditConsumer() {
	if r.request.Origin != nil {
		return
	}
	switch req := r.request.Body.(type) {
	case *kmsg.JoinGroupRequest:
		r.actsFor(req.Group, true)
		r.attends(req.Group, req.MemberID, true)
	case *kmsg.SyncGroupRequest:
		r.attends(req.Group, req.MemberID, true)
	case *kmsg.HeartbeatRequest:
		r.attends(req.Group, req.MemberID, true)
	case *kmsg.LeaveGroupRequest:
		r.attends(req.Group, req.MemberID, false)
		for _, m := range req.Members {
			r.attends(req.Group, m.MemberID, false)
		}
	case *kmsg.ConsumerGroupHeartbeatRequest:
		r.actsFor(req.Group, true)
		r.attends(req.Group, req.MemberID, req.MemberEpoch >= 0)
	case *kmsg.StreamsGroupHeartbeatRequest:
		r.actsFor(req.Group, true)
		r.attends(req.Group, req.MemberID, req.MemberEpoch >= 0)
	case *kmsg.OffsetFetchRequest:
		r.actsFor(req.Group, false)
		for _, t := range req.Topics {
			r.wants(req.Group, "", t.Topic, metadata.TopicID{}, t.Partitions)
		}
		for _, asked := range req.Groups {
			r.actsFor(asked.Group, false)
			for _, t := range asked.Topics {
				r.wants(asked.Group, "", t.Topic, t.TopicID, t.Partitions)
			}
		}
	}
}

// auditAssignment goes by what a client was told, as a member that keeps its own offsets fetches none.
func (r *observedRequest) auditAssignment(body kmsg.Response) {
	if r.request.Origin != nil {
		return
	}
	switch req := r.request.Body.(type) {
	case *kmsg.SyncGroupRequest:
		answered(body, func(resp *kmsg.SyncGroupResponse) {
			given, _ := consumerAssignment(req, resp)
			for _, t := range given.Topics {
				r.wants(req.Group, req.MemberID, t.Topic, metadata.TopicID{}, t.Partitions)
			}
		})
	case *kmsg.ConsumerGroupHeartbeatRequest:
		answered(body, func(resp *kmsg.ConsumerGroupHeartbeatResponse) {
			if resp.Assignment == nil || req.MemberEpoch < 0 {
				return
			}
			for _, t := range resp.Assignment.Topics {
				r.wants(req.Group, cmp.Or(orEmpty(resp.MemberID), req.MemberID), "", t.TopicID, t.Partitions)
			}
		})
	}
}

// consumerAssignment reports false for an error, and for an assignment that is not a consumer's.
func consumerAssignment(
	req *kmsg.SyncGroupRequest, resp *kmsg.SyncGroupResponse,
) (given kmsg.ConsumerMemberAssignment, ok bool) {
	if resp.ErrorCode != code.None || cmp.Or(orEmpty(req.ProtocolType), "consumer") != "consumer" ||
		len(resp.MemberAssignment) > 0 && given.ReadFrom(resp.MemberAssignment) != nil {
		return kmsg.ConsumerMemberAssignment{}, false
	}
	return given, true
}

func (r *observedRequest) actsFor(group string, joins bool) {
	if group != "" {
		r.conn.Ledger.ActsFor(group, r.request.ClientID, r.conn.account, joins)
	}
}

func (r *observedRequest) attends(group, member string, stays bool) {
	switch {
	case member == "":
	case stays:
		r.conn.Ledger.Attends(r.consumer(group, member))
	default:
		r.conn.Ledger.Leaves(r.consumer(group, member))
	}
}

func (r *observedRequest) wants(group, member, name string, id metadata.TopicID, partitions []int32) {
	topic, consumer := mentioned(r.request.Conn.Proc.Image, name, id), r.consumer(group, member)
	r.conn.Ledger.Attends(consumer)
	for _, index := range partitions {
		if topic.Partition(index) != nil {
			r.conn.Ledger.Wants(consumer, ledger.Key{TopicID: topic.ID, Index: index})
		}
	}
}
