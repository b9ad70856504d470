package observe

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// traceMembership records that a client has joined or left a group of any protocol, or got its assignment.
func (r *observedRequest) traceMembership(body kmsg.Response) {
	switch req := r.request.Body.(type) {
	case *kmsg.JoinGroupRequest:
		answered(body, func(resp *kmsg.JoinGroupResponse) {
			if resp.ErrorCode != code.MemberIDRequired { // which is a part of every first join
				r.act(req.Group, cmp.Or(resp.MemberID, req.MemberID), trace.Act{Verb: trace.Join, Code: resp.ErrorCode})
			}
		})
	case *kmsg.SyncGroupRequest:
		answered(body, func(resp *kmsg.SyncGroupResponse) { r.traceSync(req, resp) })
	case *kmsg.LeaveGroupRequest:
		answered(body, func(resp *kmsg.LeaveGroupResponse) {
			member := req.MemberID
			if len(req.Members) > 0 {
				member = req.Members[0].MemberID
			}
			r.act(req.Group, member, trace.Act{Verb: trace.Leave, Code: resp.ErrorCode})
		})
	case *kmsg.ConsumerGroupHeartbeatRequest:
		answered(body, func(resp *kmsg.ConsumerGroupHeartbeatResponse) {
			member := cmp.Or(orEmpty(resp.MemberID), req.MemberID)
			if r.traceHeartbeat(req.Group, member, req.MemberEpoch, resp.ErrorCode); resp.Assignment != nil {
				a := trace.Act{Verb: trace.Assign}
				for _, t := range resp.Assignment.Topics {
					a.Assigned = r.appendNamed(a.Assigned, "", t.TopicID, t.Partitions)
				}
				r.act(req.Group, member, a)
			}
		})
	case *kmsg.ShareGroupHeartbeatRequest:
		answered(body, func(resp *kmsg.ShareGroupHeartbeatResponse) {
			if r.traceHeartbeat(req.GroupID, req.MemberID, req.MemberEpoch, resp.ErrorCode); resp.Assignment != nil {
				a := trace.Act{Verb: trace.Assign}
				for _, t := range resp.Assignment.TopicPartitions {
					a.Assigned = r.appendNamed(a.Assigned, "", t.TopicID, t.Partitions)
				}
				r.act(req.GroupID, req.MemberID, a)
			}
		})
	case *kmsg.StreamsGroupHeartbeatRequest:
		answered(body, func(resp *kmsg.StreamsGroupHeartbeatResponse) {
			r.traceHeartbeat(req.Group, req.MemberID, req.MemberEpoch, resp.ErrorCode)
		})
	}
}

func (r *observedRequest) traceHeartbeat(group, member string, epoch int32, refusal int16) {
	if epoch == 0 {
		r.act(group, member, trace.Act{Verb: trace.Join, Code: refusal})
	} else if epoch < 0 {
		r.act(group, member, trace.Act{Verb: trace.Leave, Code: refusal})
	}
}

// traceSync passes over an assignment that is not a consumer's.
func (r *observedRequest) traceSync(req *kmsg.SyncGroupRequest, resp *kmsg.SyncGroupResponse) {
	given, ok := consumerAssignment(req, resp)
	if !ok {
		return
	}
	a := trace.Act{Verb: trace.Assign}
	for _, t := range given.Topics {
		a.Assigned = r.appendNamed(a.Assigned, t.Topic, [16]byte{}, t.Partitions)
	}
	r.act(req.Group, req.MemberID, a)
}

// appendNamed takes only partitions that exist, as a group's leader may hand out anything.
func (r *observedRequest) appendNamed(to []trace.Partition, name string, id [16]byte, all []int32) []trace.Partition {
	const mostAssigned = 200
	topic := mentioned(r.request.Conn.Proc.Image, name, id)
	for _, index := range all {
		if topic.Partition(index) != nil && len(to) < mostAssigned {
			to = append(to, trace.Partition{Topic: topic.Name, Index: index})
		}
	}
	return to
}
