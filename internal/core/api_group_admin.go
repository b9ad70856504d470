package core

import (
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

func init() {
	serve(kmsg.DescribeGroups, 0, 6, (*process).describeGroups)
	serve(kmsg.ListGroups, 0, 5, (*process).listGroups)
	serve(kmsg.DeleteGroups, 0, 3, (*process).deleteGroups)
}

// allGroupOperations is what a client may do when there is no authorizer, as bits by ACL operation.
const allGroupOperations = 0b1101_0100_1000

func (p *process) describeGroups(r *Request, req *kmsg.DescribeGroupsRequest) {
	resp, failed := kmsg.NewPtrDescribeGroupsResponse(), map[*groups.Coordinator]bool{}
	for _, id := range req.Groups {
		d := kmsg.NewDescribeGroupsResponseGroup()
		d.Group = id
		if c, refusal := p.groupCoordinator(id); c == nil {
			d.ErrorCode = refusal
		} else if !c.Describe(&d) {
			if d.State = groups.Dead; req.Version >= 6 {
				d.ErrorCode, d.ErrorMessage = code.Errorf(code.GroupIDNotFound, "there is no classic group %.255q", id).Wire()
			}
		} else if d.ErrorCode != code.None {
			failed[c] = true
		}
		if req.IncludeAuthorizedOperations && d.ErrorCode == code.None {
			d.AuthorizedOperations = allGroupOperations
		}
		if resp.Groups = append(resp.Groups, d); !r.affordsMembers(d.Members) {
			return
		}
	}
	for i := 0; i < len(resp.Groups) && len(failed) > 0; i++ { // a failure is that of all groups on its partition
		if c, _ := p.groupCoordinator(req.Groups[i]); failed[c] {
			resp.Groups[i] = kmsg.DescribeGroupsResponseGroup{Group: req.Groups[i], ErrorCode: code.UnknownServerError, AuthorizedOperations: math.MinInt32}
		}
	}
	r.answer(resp)
}

func (p *process) listGroups(r *Request, req *kmsg.ListGroupsRequest) {
	passes := func(filter []string, value string) bool {
		if p.cluster.release.ExactStateFilter {
			return len(filter) == 0 || slices.Contains(filter, value)
		}
		return len(filter) == 0 || slices.ContainsFunc(filter, func(s string) bool { return strings.EqualFold(s, value) })
	}
	states := slices.Clone(req.StatesFilter)
	if !p.cluster.release.ExactStateFilter {
		for i := range states {
			states[i] = strings.TrimSpace(states[i])
		}
	}
	resp := kmsg.NewPtrListGroupsResponse()
	for _, h := range p.groupHosts() {
		if h.loading != nil {
			r.answer(&kmsg.ListGroupsResponse{ErrorCode: code.CoordinatorLoadInProgress})
			return
		}
		if h.groups == nil {
			continue
		}
		for _, g := range h.groups.List() {
			if passes(states, g.State) && passes(req.TypesFilter, g.Type) {
				resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{Group: g.ID, ProtocolType: g.ProtocolType, GroupState: g.State, GroupType: g.Type})
			}
		}
	}
	r.answer(resp)
}

func (p *process) deleteGroups(r *Request, req *kmsg.DeleteGroupsRequest) {
	resp, seen := kmsg.NewPtrDeleteGroupsResponse(), map[string]bool{}
	for _, id := range req.Groups {
		if !seen[id] {
			seen[id], resp.Groups = true, append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id})
		}
	}
	finishOne := afterAll(len(resp.Groups), func() { r.answer(resp) })
	for i, g := range resp.Groups {
		done := func(refusal int16) {
			resp.Groups[i].ErrorCode = refusal
			finishOne()
		}
		if c, refusal := p.groupCoordinator(g.Group); c == nil {
			done(refusal)
		} else {
			c.Delete(g.Group, done)
		}
	}
}
