package groupapi

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/sharegroup"
	"github.com/ksim/ksim/internal/streamsgroup"
)

var describeGroupsAPI = &frontend.API{
	Key:        kmsg.DescribeGroups,
	Versions:   frontend.Versions(0, 6),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group", "Groups"}},
	Permission: frontend.Censored(frontend.Needs(frontend.OnGroups(frontend.OpDescribe)), censorGroups),
	Handler:    frontend.Handle(describeGroups),
	OlderForm:  asOldCoordinator,
}

var listGroupsAPI = &frontend.API{
	Key:        kmsg.ListGroups,
	Versions:   frontend.Versions(0, 5),
	Shape:      protocol.NoNames,
	Permission: frontend.Censored(frontend.Anyone(), censorGroupList),
	Handler:    frontend.Handle(listGroups),
}

var deleteGroupsAPI = &frontend.API{
	Key:        kmsg.DeleteGroups,
	Versions:   frontend.Versions(0, 3),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group", "Groups"}},
	Permission: frontend.Needs(frontend.OnGroups(frontend.OpDelete)),
	Handler:    frontend.Handle(deleteGroups),
}

func describeGroups(p *node.Process, r *frontend.Request, req *kmsg.DescribeGroupsRequest) {
	resp, failed := kmsg.NewPtrDescribeGroupsResponse(), map[*groups.Coordinator]bool{}
	for _, id := range req.Groups {
		d := kmsg.NewDescribeGroupsResponseGroup()
		d.Group = id
		if c, refusal := coordinator.Groups.Find(p, id); c == nil {
			d.ErrorCode = refusal
		} else if !c.Describe(&d) {
			if d.State = groups.Dead; req.Version >= 6 {
				d.ErrorCode, d.ErrorMessage = code.Errorf(code.GroupIDNotFound, "there is no classic group %.255q",
					id).Wire()
			}
		} else if d.ErrorCode != code.None {
			failed[c] = true
		}
		if req.IncludeAuthorizedOperations && d.ErrorCode == code.None {
			d.AuthorizedOperations = frontend.AllGroupOperations
		}
		if resp.Groups = append(resp.Groups, d); !affordsMembers(r, d.Members) {
			return
		}
	}
	for i := 0; i < len(resp.Groups) && len(failed) > 0; i++ { // a failure is that of all groups on its partition
		if c, _ := coordinator.Groups.Find(p, req.Groups[i]); failed[c] {
			resp.Groups[i] = kmsg.DescribeGroupsResponseGroup{
				Group: req.Groups[i], ErrorCode: code.UnknownServerError, AuthorizedOperations: math.MinInt32,
			}
		}
	}
	r.Answer(resp)
}

func listGroups(p *node.Process, r *frontend.Request, req *kmsg.ListGroupsRequest) {
	passes := func(filter []string, value string) bool {
		if p.Kafka.ExactStateFilter {
			return len(filter) == 0 || slices.Contains(filter, value)
		}
		return len(filter) == 0 || slices.ContainsFunc(filter, func(s string) bool {
			return strings.EqualFold(s, value)
		})
	}
	states := slices.Clone(req.StatesFilter)
	if !p.Kafka.ExactStateFilter {
		for i := range states {
			states[i] = strings.TrimSpace(states[i])
		}
	}
	resp := kmsg.NewPtrListGroupsResponse()
	for _, h := range coordinator.Groups.Hosts(p) {
		if h.Loading() {
			r.Answer(&kmsg.ListGroupsResponse{ErrorCode: code.CoordinatorLoadInProgress})
			return
		}
		if h.Machine == nil {
			continue
		}
		for _, g := range h.Machine.List() {
			if passes(states, streamsgroup.InFilter(g.State)) && passes(req.TypesFilter, g.Type) {
				resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{
					Group: g.ID, ProtocolType: g.ProtocolType, GroupState: g.State, GroupType: g.Type,
				})
			}
		}
	}
	r.Answer(resp)
}

func deleteGroups(p *node.Process, r *frontend.Request, req *kmsg.DeleteGroupsRequest) {
	resp, seen := kmsg.NewPtrDeleteGroupsResponse(), map[string]bool{}
	for _, id := range req.Groups {
		if !seen[id] {
			seen[id], resp.Groups = true, append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id})
		}
	}
	finishOne := node.AfterAll(len(resp.Groups), func() { r.Answer(resp) })
	for i, g := range resp.Groups {
		done := func(refusal int16) {
			resp.Groups[i].ErrorCode = refusal
			finishOne()
		}
		if c, refusal := coordinator.Groups.Find(p, g.Group); c == nil {
			done(refusal)
		} else {
			deleteGroup(c, g.Group, done)
		}
	}
}

// deleteGroup first has the share coordinators forget a share group.
func deleteGroup(c *groups.Coordinator, id string, done func(refusal int16)) {
	g, _ := sharegroup.Find(c, id, false)
	if g == nil || !g.IsEmpty() {
		c.Delete(id, done)
		return
	}
	g.DeleteOffsets(g.Topics(), func(refusal int16) {
		if refusal == code.None && !g.IsClosed() {
			c.Delete(id, done)
		} else {
			done(cmp.Or(refusal, code.NotCoordinator))
		}
	})
}

func censorGroups(g *frontend.Guard, resp *kmsg.DescribeGroupsResponse) {
	for i := range resp.Groups {
		g.Limit(&resp.Groups[i].AuthorizedOperations, acl.Group(resp.Groups[i].Group))
	}
}

func censorGroupList(g *frontend.Guard, resp *kmsg.ListGroupsResponse) {
	if !g.Allows(frontend.OpDescribe, acl.Cluster) {
		resp.Groups = frontend.Visible(g, resp.Groups, func(group kmsg.ListGroupsResponseGroup) acl.Resource {
			return acl.Group(group.Group)
		})
	}
}
