package frontend

import (
	"math"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// AuthorizerSetting turns the authorizer on. Whatever class it names, the rules are the standard ones.
const AuthorizerSetting = "authorizer.class.name"

// HasAuthorizer reports whether ACLs bind a broker's clients.
func HasAuthorizer(p *node.Process) bool { return strings.TrimSpace(p.Static[AuthorizerSetting]) != "" }

var denialCodes = map[kmsg.ACLResourceType]int16{
	kmsg.ACLResourceTypeTopic:           code.TopicAuthorizationFailed,
	kmsg.ACLResourceTypeGroup:           code.GroupAuthorizationFailed,
	kmsg.ACLResourceTypeCluster:         code.ClusterAuthorizationFailed,
	kmsg.ACLResourceTypeTransactionalId: code.TransactionalIDAuthorizationFailed,
	kmsg.ACLResourceTypeUser:            code.DelegationTokenAuthorizationFailed,
}

// Guard judges one request, by the ACLs as they were when it arrived. A nil guard allows everything.
type Guard struct {
	Access  acl.Access
	Request *Request
	Image   *metadata.Image
	traced  bool
}

// Guard judges by the ACLs that the broker knows. It is nil for a client that they do not bind.
func (r *Request) Guard() *Guard { return r.guardBy(r.Conn.Proc.Image) }

func (r *Request) guardBy(image *metadata.Image) *Guard {
	conn := r.Conn
	if !conn.guarded {
		return nil
	}
	principal := conn.User().String()
	atStart := config.Levels{Static: conn.Proc.Static}
	for super := range strings.SplitSeq(string(atStart.BrokerValue("super.users")), ";") {
		if strings.TrimSpace(super) == principal {
			return nil
		}
	}
	access := acl.Access{
		Principal: principal, Host: acl.Host(conn.Host),
		OpenByDefault: atStart.BrokerValue("allow.everyone.if.no.acl.found").Bool(), Entries: image.ACLs,
	}
	return &Guard{Access: access, Request: r, Image: image}
}

// Allows reports whether the client may do something.
func (g *Guard) Allows(op kmsg.ACLOperation, resource acl.Resource) bool {
	return g == nil || g.Access.Allows(op, resource)
}

// Require returns the error for an operation that is not allowed. The trace tells of a request's first.
func (g *Guard) Require(op kmsg.ACLOperation, resource acl.Resource) *code.Error {
	if g.Allows(op, resource) {
		return nil
	}
	if p := g.Request.Conn.Proc; !g.traced {
		g.traced = true
		p.Remark("denies %s to %.200q at %s: no ACL allows %v on %v %.200q",
			kmsg.NameForKey(g.Request.Body.Key()), g.Access.Principal, g.Access.Host, op, resource.Type, resource.Name)
	}
	// A client that gave a topic's id must not learn its name.
	return code.Errorf(denialCodes[resource.Type], "%.200s has no permission to %v on this %v",
		g.Access.Principal, op, resource.Type)
}

// Limit takes what is not allowed out of an authorized-operations field, if the client asked for that.
func (g *Guard) Limit(operations *int32, resource acl.Resource) {
	switch {
	case g == nil || *operations == math.MinInt32:
	case resource == acl.Cluster && !g.Allows(OpDescribe, resource):
		*operations = 0
	default:
		*operations &= g.Access.Operations(resource)
	}
}
