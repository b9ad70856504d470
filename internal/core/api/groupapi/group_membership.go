package groupapi

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var joinGroupAPI = &frontend.API{
	Key:        kmsg.JoinGroup,
	Versions:   frontend.Versions(0, 9),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead)),
	Handler:    frontend.Handle(joinGroup),
	OlderForm:  asOldCoordinator,
}

var syncGroupAPI = &frontend.API{
	Key:        kmsg.SyncGroup,
	Versions:   frontend.Versions(0, 5),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead)),
	Handler:    frontend.Handle(syncGroup),
}

var heartbeatAPI = &frontend.API{
	Key:        kmsg.Heartbeat,
	Versions:   frontend.Versions(0, 4),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead)),
	Handler:    frontend.Handle(groupHeartbeat),
}

var leaveGroupAPI = &frontend.API{
	Key:        kmsg.LeaveGroup,
	Versions:   frontend.Versions(0, 5),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead)).Terse(0),
	Handler:    frontend.Handle(leaveGroup),
}

func joinGroup(p *node.Process, r *frontend.Request, req *kmsg.JoinGroupRequest) {
	r.Conn.NoteJoin()
	if c, _ := coordinator.Groups.Find(p, req.Group); c == nil {
		answerJoin(p, r, req)
	} else {
		joinOnceReadable(p, r, req, func() { answerJoin(p, r, req) })
	}
}

func answerJoin(p *node.Process, r *frontend.Request, req *kmsg.JoinGroupRequest) {
	session := int64(req.SessionTimeoutMillis)
	switch c, refusal := coordinator.Groups.Find(p, req.Group); {
	case req.Group == "":
		r.Answer(groups.RefuseJoin(code.InvalidGroupID, req.MemberID))
	case session < p.Setting("group.min.session.timeout.ms").Int() ||
		session > p.Setting("group.max.session.timeout.ms").Int():
		r.Answer(groups.RefuseJoin(code.InvalidSessionTimeout, req.MemberID))
	case c == nil:
		r.Answer(groups.RefuseJoin(refusal, ""))
	default:
		c.Join(r.GroupCaller(), req, func(resp *kmsg.JoinGroupResponse) { r.Answer(resp) })
	}
}

func syncGroup(p *node.Process, r *frontend.Request, req *kmsg.SyncGroupRequest) {
	r.Conn.NoteSync()
	switch c, refusal := coordinator.OfNamedGroup(p, req.Group); {
	case req.Version >= 5 && (req.ProtocolType == nil || req.Protocol == nil):
		r.Answer(&kmsg.SyncGroupResponse{ErrorCode: code.InconsistentGroupProtocol})
	case c == nil:
		r.Answer(&kmsg.SyncGroupResponse{ErrorCode: refusal})
	default:
		c.Sync(r.GroupCaller(), req, func(resp *kmsg.SyncGroupResponse) { r.Answer(resp) })
	}
}

func groupHeartbeat(p *node.Process, r *frontend.Request, req *kmsg.HeartbeatRequest) {
	done := func(outcome int16) { r.Answer(&kmsg.HeartbeatResponse{ErrorCode: outcome}) }
	switch c, refusal := coordinator.OfNamedGroup(p, req.Group); {
	case refusal == code.CoordinatorLoadInProgress:
		done(code.None) // the member may carry on until the coordinator knows better
	case c == nil:
		done(refusal)
	default:
		c.Heartbeat(r.GroupCaller(), req, done)
	}
}

func leaveGroup(p *node.Process, r *frontend.Request, req *kmsg.LeaveGroupRequest) {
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
		r.Answer(resp)
	}
	if c, refusal := coordinator.OfNamedGroup(p, req.Group); c == nil {
		done(refusal)
	} else {
		c.Leave(req.Group, leavers, done)
	}
}
