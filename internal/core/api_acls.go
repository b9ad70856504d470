package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
)

func init() {
	serve(kmsg.DescribeACLs, 1, 3, (*process).describeACLs)
	serve(kmsg.CreateACLs, 1, 3, (*process).createACLs)
	serve(kmsg.DeleteACLs, 1, 3, (*process).deleteACLs)
}

// Provision gives the cluster SCRAM credentials and checked ACLs.
func (c *Cluster) Provision(credentials []metadata.SetCredential, entries []acl.Entry) {
	c.controller.SetCredentials(credentials)
	c.controller.AddACLs(entries)
	c.Run()
}

// admitsACLRequest deals with a request that cannot be served. known says that all its enums have a meaning.
func (r *Request) admitsACLRequest(known bool) bool {
	switch {
	case !known:
		r.reject("its " + kmsg.NameForKey(r.Body.Key()) + " has an unknown resource type, pattern type, operation or permission")
	case !r.conn.proc.hasAuthorizer():
		r.refuseWhole(code.Errorf(code.SecurityDisabled, "the cluster has no authorizer; set %s", AuthorizerSetting))
	default:
		return true
	}
	return false
}

func (p *process) describeACLs(r *Request, req *kmsg.DescribeACLsRequest) {
	if !r.admitsACLRequest(acl.Known(req.ResourceType, req.ResourcePatternType, req.Operation, req.PermissionType)) {
		return
	}
	filter := acl.Filter{Type: req.ResourceType, Kind: req.ResourcePatternType, Name: req.ResourceName, Principal: req.Principal, Host: req.Host, Operation: req.Operation, Permission: req.PermissionType}
	resp, positions := kmsg.NewPtrDescribeACLsResponse(), map[acl.Pattern]int{}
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
	resp, known := &kmsg.CreateACLsResponse{Results: make([]kmsg.CreateACLsResponseResult, len(req.Creations))}, true
	var valid []acl.Entry
	for i, c := range req.Creations {
		known = known && acl.Known(c.ResourceType, c.ResourcePatternType, c.Operation, c.PermissionType)
		pattern := acl.Pattern{Resource: acl.Resource{Type: c.ResourceType, Name: c.ResourceName}, Kind: c.ResourcePatternType}
		e := acl.Entry{Pattern: pattern, Principal: c.Principal, Host: c.Host, Operation: c.Operation, Permission: c.PermissionType}
		if err := e.Check(); err != nil {
			resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = code.InvalidRequest, new(err.Error())
		} else {
			valid = append(valid, e)
		}
	}
	if r.admitsACLRequest(known) {
		p.forward(func(c *controller.Controller) { c.AddACLs(valid) }, func() { r.answer(resp) }, func() { r.refuseWhole(errNoController) })
	}
}

func (p *process) deleteACLs(r *Request, req *kmsg.DeleteACLsRequest) {
	var filters []acl.Filter
	for _, f := range req.Filters {
		filters = append(filters, acl.Filter{Type: f.ResourceType, Kind: f.ResourcePatternType, Name: f.ResourceName, Principal: f.Principal, Host: f.Host, Operation: f.Operation, Permission: f.PermissionType})
	}
	if !r.admitsACLRequest(!slices.ContainsFunc(filters, func(f acl.Filter) bool { return !acl.Known(f.Type, f.Kind, f.Operation, f.Permission) })) {
		return
	}
	resp := &kmsg.DeleteACLsResponse{Results: make([]kmsg.DeleteACLsResponseResult, len(filters))}
	p.forward(func(c *controller.Controller) {
		for i, f := range filters {
			resp.Results[i].MatchingACLs = matchingACLs(c.Image().ACLs, f)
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
