package core

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

func init() {
	serve(kmsg.JoinGroup, 0, 9, (*process).joinGroup)
	serve(kmsg.SyncGroup, 0, 5, (*process).syncGroup)
	serve(kmsg.Heartbeat, 0, 4, (*process).groupHeartbeat)
	serve(kmsg.LeaveGroup, 0, 5, (*process).leaveGroup)
}

func (p *process) joinGroup(r *Request, req *kmsg.JoinGroupRequest) {
	r.conn.missed = missedTopics{joining: true}
	if c, _ := p.groupCoordinator(req.Group); c == nil {
		p.answerJoin(r, req)
	} else {
		p.joinOnceReadable(r, req, func() { p.answerJoin(r, req) })
	}
}

func (p *process) answerJoin(r *Request, req *kmsg.JoinGroupRequest) {
	session := int64(req.SessionTimeoutMillis)
	switch c, refusal := p.groupCoordinator(req.Group); {
	case req.Group == "":
		r.answer(groups.RefuseJoin(code.InvalidGroupID, req.MemberID))
	case session < p.setting("group.min.session.timeout.ms").Int() || session > p.setting("group.max.session.timeout.ms").Int():
		r.answer(groups.RefuseJoin(code.InvalidSessionTimeout, req.MemberID))
	case c == nil:
		r.answer(groups.RefuseJoin(refusal, ""))
	default:
		c.Join(r.groupCaller(), req, func(resp *kmsg.JoinGroupResponse) { r.answer(resp) })
	}
}

func (p *process) syncGroup(r *Request, req *kmsg.SyncGroupRequest) {
	r.conn.missed.joining = false
	switch c, refusal := p.namedGroupCoordinator(req.Group); {
	case req.Version >= 5 && (req.ProtocolType == nil || req.Protocol == nil):
		r.answer(&kmsg.SyncGroupResponse{ErrorCode: code.InconsistentGroupProtocol})
	case c == nil:
		r.answer(&kmsg.SyncGroupResponse{ErrorCode: refusal})
	default:
		c.Sync(r.groupCaller(), req, func(resp *kmsg.SyncGroupResponse) { r.answer(resp) })
	}
}

func (p *process) groupHeartbeat(r *Request, req *kmsg.HeartbeatRequest) {
	done := func(outcome int16) { r.answer(&kmsg.HeartbeatResponse{ErrorCode: outcome}) }
	switch c, refusal := p.namedGroupCoordinator(req.Group); {
	case refusal == code.CoordinatorLoadInProgress:
		done(code.None) // the member may carry on until the coordinator knows better
	case c == nil:
		done(refusal)
	default:
		c.Heartbeat(r.groupCaller(), req, done)
	}
}

func (p *process) leaveGroup(r *Request, req *kmsg.LeaveGroupRequest) {
	var leavers []kmsg.LeaveGroupResponseMember
	if req.Version < 3 {
		leavers = append(leavers, kmsg.LeaveGroupResponseMember{MemberID: req.MemberID})
	}
	for _, m := range req.Members {
		leavers = append(leavers, kmsg.LeaveGroupResponseMember{MemberID: m.MemberID, InstanceID: m.InstanceID})
	}
	done := func(refusal int16) {
		resp := &kmsg.LeaveGroupResponse{ErrorCode: refusal}
		if req.Version < 3 {
			resp.ErrorCode = cmp.Or(refusal, leavers[0].ErrorCode)
		} else if refusal == code.None {
			resp.Members = leavers
		}
		r.answer(resp)
	}
	if c, refusal := p.namedGroupCoordinator(req.Group); c == nil {
		done(refusal)
	} else {
		c.Leave(req.Group, leavers, done)
	}
}
