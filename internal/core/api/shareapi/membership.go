package shareapi

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/sharegroup"
)

var shareGroupHeartbeatAPI = &frontend.API{
	Key:      kmsg.ShareGroupHeartbeat,
	Versions: frontend.Versions(1, 1),
	Shape:    &protocol.Shape{Group: protocol.Fields{"GroupID"}, Topic: protocol.Fields{"SubscribedTopicNames"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpRead), frontend.Rule(maySubscribe, frontend.Topic)).
		Amended(frontend.DropMessage),
	Handler: frontend.Handle(shareGroupHeartbeat),
}

var shareGroupDescribeAPI = &frontend.API{
	Key:      kmsg.ShareGroupDescribe,
	Versions: frontend.Versions(1, 1),
	Shape:    &protocol.Shape{Group: protocol.Fields{"GroupID", "GroupIDs"}},
	Permission: frontend.Censored(frontend.Needs(frontend.OnGroups(frontend.OpDescribe)), censorShareGroups).
		Amended(frontend.DropMessage),
	Handler: frontend.Handle(shareGroupDescribe),
}

func shareGroupHeartbeat(p *node.Process, r *frontend.Request, req *kmsg.ShareGroupHeartbeatRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	if err := sharegroup.CheckHeartbeat(req); err != nil {
		r.RefuseWhole(err)
	} else if c, refusal := coordinator.Groups.Find(p, req.GroupID); c == nil {
		r.Answer(&kmsg.ShareGroupHeartbeatResponse{ErrorCode: refusal})
	} else {
		sharegroup.Heartbeat(c, r.GroupCaller(), req, func(resp *kmsg.ShareGroupHeartbeatResponse) { r.Answer(resp) })
	}
}

// findGroup returns a share group if this broker coordinates it.
func findGroup(p *node.Process, id string, create bool) (*sharegroup.Group, *code.Error) {
	c, refusal := coordinator.OfNamedGroup(p, id)
	if refusal == code.InvalidGroupID {
		return nil, &code.Error{Code: refusal}
	} else if c == nil {
		return nil, code.Errorf(refusal, "broker %d is not ready to coordinate the group", p.ID)
	}
	return sharegroup.Find(c, id, create)
}

func shareGroupDescribe(p *node.Process, r *frontend.Request, req *kmsg.ShareGroupDescribeRequest) {
	if refusesWhileOff(p, r) {
		return
	}
	resp := kmsg.NewPtrShareGroupDescribeResponse()
	for _, id := range req.GroupIDs {
		d := kmsg.NewShareGroupDescribeResponseGroup()
		d.GroupID = id
		if g, err := findGroup(p, id, false); err != nil {
			d.ErrorCode, d.ErrorMessage = err.Wire()
		} else if !g.Describe(&d) {
			d.ErrorCode = code.GroupIDNotFound
		} else if req.IncludeAuthorizedOperations {
			d.AuthorizedOperations = frontend.AllGroupOperations
		}
		entries, size := 0, 0
		for _, m := range d.Members {
			entries, size = entries+1+len(m.SubscribedTopicNames), size+len(m.MemberID)+len(m.ClientID)
		}
		if resp.Groups = append(resp.Groups, d); !r.Affords(entries, size) {
			return
		}
	}
	r.Answer(resp)
}

func maySubscribe(g *frontend.Guard, e protocol.Entry, _ protocol.Subject) (err *code.Error) {
	if e.IsRoot() {
		for _, topic := range g.Request.Body.(*kmsg.ShareGroupHeartbeatRequest).SubscribedTopicNames {
			err = cmp.Or(err, g.Require(frontend.OpDescribe, acl.Topic(topic)))
		}
	}
	return err
}

// censorShareGroups refuses a whole group if its assignments would reveal a topic.
func censorShareGroups(g *frontend.Guard, resp *kmsg.ShareGroupDescribeResponse) {
	for i, result := range g.Request.Reader().Shape.Root(resp).Children() {
		group := &resp.Groups[i]
		g.Limit(&group.AuthorizedOperations, acl.Group(group.GroupID))
		for _, m := range group.Members {
			for _, t := range m.Assignment.TopicPartitions {
				if err := g.Require(frontend.OpDescribe, acl.Topic(t.Topic)); err != nil {
					result.Fail(err)
				}
			}
		}
	}
}
