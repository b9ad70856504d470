package core

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// AuthorizerSetting turns the authorizer on. Whatever class it names, the rules are the standard ones.
const AuthorizerSetting = "authorizer.class.name"

func (p *process) hasAuthorizer() bool { return strings.TrimSpace(p.static[AuthorizerSetting]) != "" }

var denialCodes = map[kmsg.ACLResourceType]int16{
	kmsg.ACLResourceTypeTopic:           code.TopicAuthorizationFailed,
	kmsg.ACLResourceTypeGroup:           code.GroupAuthorizationFailed,
	kmsg.ACLResourceTypeCluster:         code.ClusterAuthorizationFailed,
	kmsg.ACLResourceTypeTransactionalId: code.TransactionalIDAuthorizationFailed,
}

// guard judges one request, by the ACLs as they were when it arrived. A nil guard allows everything.
type guard struct {
	access  acl.Access
	request *Request
	image   *metadata.Image
	traced  bool
}

// guard returns nil for a client that ACLs do not bind.
func (r *Request) guard(image *metadata.Image) *guard {
	conn := r.conn
	if !conn.guarded {
		return nil
	}
	principal := cmp.Or(conn.principal, acl.Anonymous)
	atStart := config.Levels{Static: conn.proc.static}
	for super := range strings.SplitSeq(string(atStart.BrokerValue("super.users")), ";") {
		if strings.TrimSpace(super) == principal {
			return nil
		}
	}
	access := acl.Access{Principal: principal, Host: acl.Host(conn.Host), OpenByDefault: atStart.BrokerValue("allow.everyone.if.no.acl.found").Bool(), Entries: image.ACLs}
	return &guard{access: access, request: r, image: image}
}

func (g *guard) allows(op kmsg.ACLOperation, resource acl.Resource) bool {
	return g == nil || g.access.Allows(op, resource)
}

// require returns the error for an operation that is not allowed. The trace tells of a request's first.
func (g *guard) require(op kmsg.ACLOperation, resource acl.Resource) *code.Error {
	if g.allows(op, resource) {
		return nil
	}
	if p := g.request.conn.proc; !g.traced {
		g.traced = true
		note := fmt.Sprintf("denies %s to %.200q at %s: no ACL allows %v on %v %.200q", kmsg.NameForKey(g.request.Body.Key()), g.access.Principal, g.access.Host, op, resource.Type, resource.Name)
		p.cluster.Record(trace.Event{Kind: trace.Notice, Broker: p.id, Note: note})
	}
	// A client that gave a topic's id must not learn its name.
	return code.Errorf(denialCodes[resource.Type], "%.200s has no permission to %v on this %v", g.access.Principal, op, resource.Type)
}

// limit takes what is not allowed out of an authorized-operations field, if the client asked for that.
func (g *guard) limit(operations *int32, resource acl.Resource) {
	switch {
	case g == nil || *operations == math.MinInt32:
	case resource == acl.Cluster && !g.allows(opDescribe, resource):
		*operations = 0
	default:
		*operations &= g.access.Operations(resource)
	}
}

// authorize hides from the handler what the client may not ask, and reports whether anything is left for it.
func (r *Request) authorize() bool {
	rule := &permissions[r.Body.Key()]
	image := r.conn.proc.image
	if rule.forwarded {
		image = r.conn.proc.cluster.Metadata()
	}
	g := r.guard(image)
	switch {
	case g == nil:
		return true
	case rule.needs == nil:
		r.refuseWhole(code.Errorf(code.ClusterAuthorizationFailed, "ksim knows no permission for this API, so it is for super users"))
		return false
	}
	if v := g.verdict(rule.needs); g.refusesAny(v) && !g.withhold(v, rule) {
		return false
	}
	if rule.censor != nil {
		r.detours = append(r.detours, func() {
			rule.censor(g, r.reply.Body)
			r.sendReply()
		})
	}
	return true
}

// verdict gives each entry the error of the first need that is not met.
func (g *guard) verdict(needs []need) verdict {
	judge := func(e entry, s subject) (err *code.Error) {
		for i := 0; i < len(needs) && err == nil; i++ {
			err = needs[i](g, e, s)
		}
		return err
	}
	whole := judge(rootOf(g.request.Body), g.request.rootSubject())
	return func(e entry, s subject) *code.Error {
		if whole != nil || e.isRoot() {
			return whole
		}
		return judge(e, s)
	}
}

func (g *guard) refusesAny(v verdict) (found bool) {
	r := g.request
	if fetch, ok := r.Body.(*kmsg.FetchRequest); ok {
		return slices.ContainsFunc(r.fetchSubjects(fetch), v.refuses)
	}
	r.eachRefused(r.Body, v, func(entry, *code.Error) { found = true })
	return found
}

func (g *guard) withhold(v verdict, rule *permission) (left bool) {
	r := g.request
	if rule.amend != nil {
		request := r.Body
		r.detours = append(r.detours, func() {
			r.eachRefused(r.reply.Body, v, func(e entry, _ *code.Error) { rule.amend(e, request) })
			r.sendReply()
		})
	}
	if rule.terseFrom != nil && r.Body.GetVersion() >= *rule.terseFrom {
		r.detours = append(r.detours, func() {
			r.eachRefused(r.reply.Body, v, func(e entry, _ *code.Error) { e.dropResults() })
			r.sendReply()
		})
	}
	if fetch, ok := r.Body.(*kmsg.FetchRequest); ok && !slices.ContainsFunc(r.fetchSubjects(fetch), v.serves) {
		fetch.MaxWaitMillis = 0 // there is nothing to wait for
	}
	r.reportRefusal(v)
	return r.withhold(v)
}

// dropResults empties the lists of an entry that has an error of its own.
func (e entry) dropResults() {
	if !e.field("ErrorCode").IsValid() {
		return
	}
	for _, list := range e.lists() {
		list.SetLen(0)
	}
}
