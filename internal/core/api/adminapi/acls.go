package adminapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var describeACLsAPI = &frontend.API{
	Key:        kmsg.DescribeACLs,
	Versions:   frontend.Versions(1, 3),
	Shape:      protocol.Resources,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribe)),
	Handler:    frontend.Handle(describeACLs),
}

var createACLsAPI = &frontend.API{
	Key:        kmsg.CreateACLs,
	Versions:   frontend.Versions(1, 3),
	Shape:      protocol.Resources,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(createACLs),
}

var deleteACLsAPI = &frontend.API{
	Key:        kmsg.DeleteACLs,
	Versions:   frontend.Versions(1, 3),
	Shape:      protocol.Resources,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(deleteACLs),
}

// admitsACLRequest deals with a request that cannot be served.
func admitsACLRequest(r *frontend.Request, blank bool) bool {
	switch {
	case blank:
		r.Reject("its " + kmsg.NameForKey(
			r.Body.Key(),
		) + " leaves a resource type, pattern type, operation or permission at 0")
	case !frontend.HasAuthorizer(r.Conn.Proc):
		r.RefuseWhole(code.Errorf(code.SecurityDisabled, "the cluster has no authorizer; set %s",
			frontend.AuthorizerSetting))
	default:
		return true
	}
	return false
}

func describeACLs(p *node.Process, r *frontend.Request, req *kmsg.DescribeACLsRequest) {
	filter := acl.Filter{
		Type: req.ResourceType, Kind: req.ResourcePatternType, Name: req.ResourceName, Principal: req.Principal,
		Host: req.Host, Operation: req.Operation, Permission: req.PermissionType,
	}
	if !admitsACLRequest(r, filter.IsBlank()) {
		return
	}
	resp, positions := &kmsg.DescribeACLsResponse{ErrorMessage: new("")}, map[acl.Pattern]int{}
	for _, e := range p.Image.ACLs {
		if !filter.Matches(e) {
			continue
		}
		if _, listed := positions[e.Pattern]; !listed {
			positions[e.Pattern] = len(resp.Resources)
			resp.Resources = append(resp.Resources, kmsg.DescribeACLsResponseResource{
				ResourceType: e.Type, ResourceName: e.Name, ResourcePatternType: e.Kind,
			})
		}
		resource := &resp.Resources[positions[e.Pattern]]
		resource.ACLs = append(resource.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: e.Principal, Host: e.Host, Operation: e.Operation, PermissionType: e.Permission,
		})
	}
	r.Answer(resp)
}

func createACLs(p *node.Process, r *frontend.Request, req *kmsg.CreateACLsRequest) {
	var entries []acl.Entry
	for _, c := range req.Creations {
		pattern := acl.Pattern{
			Resource: acl.Resource{Type: c.ResourceType, Name: c.ResourceName}, Kind: c.ResourcePatternType,
		}
		entries = append(entries, acl.Entry{
			Pattern: pattern, Principal: c.Principal, Host: c.Host, Operation: c.Operation,
			Permission: c.PermissionType,
		})
	}
	if !admitsACLRequest(r, slices.ContainsFunc(entries, func(e acl.Entry) bool { return e.Filter().IsBlank() })) {
		return
	}
	resp := &kmsg.CreateACLsResponse{Results: make([]kmsg.CreateACLsResponseResult, len(entries))}
	var valid []acl.Entry
	for i, e := range entries {
		checked := e
		if p.Kafka.AnyPrincipal {
			checked.Principal = acl.Anonymous
		}
		switch err := checked.Check(); {
		case e.IsFilter():
			p.Notice("refuses the ACLs of client %q: %v", r.ClientID, err)
			r.RefuseWhole(&code.Error{Code: code.UnknownServerError})
			return
		case err != nil:
			resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = code.InvalidRequest, new(err.Error())
		default:
			valid, resp.Results[i].ErrorMessage = append(valid, e), new("")
		}
	}
	p.Controller.Forward(func(c *controller.Controller) { c.AddACLs(valid) }, func() { r.Answer(resp) }, func() {
		r.RefuseWhole(frontend.ErrNoController)
	})
}

func deleteACLs(p *node.Process, r *frontend.Request, req *kmsg.DeleteACLsRequest) {
	var filters []acl.Filter
	for _, f := range req.Filters {
		filters = append(filters, acl.Filter{
			Type: f.ResourceType, Kind: f.ResourcePatternType, Name: f.ResourceName, Principal: f.Principal,
			Host: f.Host, Operation: f.Operation, Permission: f.PermissionType,
		})
	}
	if !admitsACLRequest(r, slices.ContainsFunc(filters, acl.Filter.IsBlank)) {
		return
	}
	resp := &kmsg.DeleteACLsResponse{Results: make([]kmsg.DeleteACLsResponseResult, len(filters))}
	p.Controller.Forward(func(c *controller.Controller) {
		for i, f := range filters {
			resp.Results[i].MatchingACLs = matchingACLs(c.Image().ACLs, f)
			for _, m := range resp.Results[i].MatchingACLs {
				if !r.Affords(1, len(m.ResourceName)+len(m.Principal)+len(m.Host)) {
					return
				}
			}
			if err := f.Check(); err != nil {
				resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = code.InvalidRequest, new(err.Error())
			}
		}
		c.RemoveACLs(filters)
	}, func() { r.Answer(resp) }, func() { r.RefuseWhole(frontend.ErrNoController) })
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
