package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

func init() {
	serve(kmsg.DescribeACLs, 1, 3, (*process).describeACLs)
	serve(kmsg.CreateACLs, 1, 3, (*process).createACLs)
	serve(kmsg.DeleteACLs, 1, 3, (*process).deleteACLs)
}

// admitsACLRequest deals with a request that cannot be served.
func (r *Request) admitsACLRequest(blank bool) bool {
	switch {
	case blank:
		r.reject("its " + kmsg.NameForKey(r.Body.Key()) + " leaves a resource type, pattern type, operation or permission at 0")
	case !r.conn.proc.hasAuthorizer():
		r.refuseWhole(code.Errorf(code.SecurityDisabled, "the cluster has no authorizer; set %s", AuthorizerSetting))
	default:
		return true
	}
	return false
}

func (p *process) describeACLs(r *Request, req *kmsg.DescribeACLsRequest) {
	filter := acl.Filter{Type: req.ResourceType, Kind: req.ResourcePatternType, Name: req.ResourceName, Principal: req.Principal, Host: req.Host, Operation: req.Operation, Permission: req.PermissionType}
	if !r.admitsACLRequest(filter.IsBlank()) {
		return
	}
	resp, positions := &kmsg.DescribeACLsResponse{ErrorMessage: new("")}, map[acl.Pattern]int{}
	for _, e := range p.image.ACLs {
		if !filter.Matches(e) {
			continue
		}
		if _, listed := positions[e.Pattern]; !listed {
			positions[e.Pattern] = len(resp.Resources)
			resp.Resources = append(resp.Resources, kmsg.DescribeACLsResponseResource{ResourceType: e.Type, ResourceName: e.Name, ResourcePatternType: e.Kind})
		}
		resource := &resp.Resources[positions[e.Pattern]]
		resource.ACLs = append(resource.ACLs, kmsg.DescribeACLsResponseResourceACL{Principal: e.Principal, Host: e.Host, Operation: e.Operation, PermissionType: e.Permission})
	}
	r.answer(resp)
}

func (p *process) createACLs(r *Request, req *kmsg.CreateACLsRequest) {
	var entries []acl.Entry
	for _, c := range req.Creations {
		pattern := acl.Pattern{Resource: acl.Resource{Type: c.ResourceType, Name: c.ResourceName}, Kind: c.ResourcePatternType}
		entries = append(entries, acl.Entry{Pattern: pattern, Principal: c.Principal, Host: c.Host, Operation: c.Operation, Permission: c.PermissionType})
	}
	if !r.admitsACLRequest(slices.ContainsFunc(entries, func(e acl.Entry) bool { return e.Filter().IsBlank() })) {
		return
	}
	resp := &kmsg.CreateACLsResponse{Results: make([]kmsg.CreateACLsResponseResult, len(entries))}
	var valid []acl.Entry
	for i, e := range entries {
		checked := e
		if p.cluster.release.AnyPrincipal {
			checked.Principal = acl.Anonymous
		}
		switch err := checked.Check(); {
		case e.IsFilter():
			p.cluster.Notice(p.id, "refuses the ACLs of client %q: %v", r.ClientID, err)
			r.refuseWhole(&code.Error{Code: code.UnknownServerError})
			return
		case err != nil:
			resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = code.InvalidRequest, new(err.Error())
		default:
			valid, resp.Results[i].ErrorMessage = append(valid, e), new("")
		}
	}
	p.forward(func(c *controller.Controller) { c.AddACLs(valid) }, func() { r.answer(resp) }, func() { r.refuseWhole(errNoController) })
}

func (p *process) deleteACLs(r *Request, req *kmsg.DeleteACLsRequest) {
	var filters []acl.Filter
	for _, f := range req.Filters {
		filters = append(filters, acl.Filter{Type: f.ResourceType, Kind: f.ResourcePatternType, Name: f.ResourceName, Principal: f.Principal, Host: f.Host, Operation: f.Operation, Permission: f.PermissionType})
	}
	if !r.admitsACLRequest(slices.ContainsFunc(filters, acl.Filter.IsBlank)) {
		return
	}
	resp := &kmsg.DeleteACLsResponse{Results: make([]kmsg.DeleteACLsResponseResult, len(filters))}
	p.forward(func(c *controller.Controller) {
		for i, f := range filters {
			resp.Results[i].MatchingACLs = matchingACLs(c.Image().ACLs, f)
			for _, m := range resp.Results[i].MatchingACLs {
				if !r.affords(1, len(m.ResourceName)+len(m.Principal)+len(m.Host)) {
					return
				}
			}
			if err := f.Check(); err != nil {
				resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = code.InvalidRequest, new(err.Error())
			}
		}
		c.RemoveACLs(filters)
	}, func() { r.answer(resp) }, func() { r.refuseWhole(errNoController) })
}

func matchingACLs(entries []acl.Entry, f acl.Filter) (matches []kmsg.DeleteACLsResponseResultMatchingACL) {
	for _, e := range entries {
		if f.Matches(e) {
			matches = append(matches, kmsg.DeleteACLsResponseResultMatchingACL{
				ResourceType: e.Type, ResourceName: e.Name, ResourcePatternType: e.Kind,
				Principal: e.Principal, Host: e.Host, Operation: e.Operation, PermissionType: e.Permission,
			})
		}
	}
	return matches
}
