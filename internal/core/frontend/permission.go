package frontend

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/core/protocol"
)

// Permission is what ACLs mean for one API. Needs, Anyone and InHandler make one.
type Permission struct {
	stated, inHandler bool
	needs             []Need
	censor            func(*Guard, kmsg.Response)
	atController      bool
	terseFrom         *int16
	amend             func(protocol.Entry, kmsg.Request)
}

// Needs lists what a client must be allowed, in the order in which Kafka checks it.
func Needs(first Need, more ...Need) Permission {
	return Permission{stated: true, needs: append([]Need{first}, more...)}
}

// Anyone is for an API that needs no permission, and so must name nothing that ACLs protect.
func Anyone() Permission { return Permission{stated: true} }

// InHandler is for an API whose handler asks the Guard itself.
func InHandler() Permission { return Permission{stated: true, inHandler: true} }

// AtController judges a request by the controller's ACLs, which are never stale, as Kafka does those that it forwards.
func (p Permission) AtController() Permission {
	p.atController = true
	return p
}

// Terse leaves out the results below an error on a whole request or group, from a version on.
func (p Permission) Terse(fromVersion int16) Permission {
	p.terseFrom = &fromVersion
	return p
}

// Amended changes each denied entry of a response, where Kafka departs from its usual form.
func (p Permission) Amended(amend func(protocol.Entry, kmsg.Request)) Permission {
	p.amend = amend
	return p
}

// DropMessage is the commonest amendment. The trace still has the reason.
func DropMessage(e protocol.Entry, _ kmsg.Request) { e.Clear("ErrorMessage") }

// Censored has a response stripped of what the client may not see.
func Censored[R kmsg.Response](p Permission, censor func(*Guard, R)) Permission {
	p.censor = func(g *Guard, resp kmsg.Response) { censor(g, resp.(R)) }
	return p
}

// Visible returns the items whose resource the client may describe.
func Visible[T any](g *Guard, items []T, resource func(T) acl.Resource) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !g.Allows(OpDescribe, resource(item)) })
}

// check makes sure that each need can find its names, and that each name is guarded by some need.
func (p Permission) check(shape *protocol.Shape) error {
	if !p.stated {
		return errors.New("it has no permission")
	}
	covers := func(kind kmsg.ACLResourceType) bool {
		return slices.ContainsFunc(p.needs, func(n Need) bool { return slices.Contains(n.On, kind) })
	}
	for _, named := range []struct {
		kind   kmsg.ACLResourceType
		fields int
	}{
		{Group, len(shape.Group)},
		{TransactionalID, len(shape.TransactionalID)},
		{Topic, len(shape.Topic) + len(shape.TopicID)},
	} {
		switch {
		case named.fields == 0 && covers(named.kind):
			return fmt.Errorf("it needs a permission on a %v, and its shape names none", named.kind)
		case named.fields > 0 && !covers(named.kind) && !covers(Cluster) && !p.inHandler:
			return fmt.Errorf("its shape names a %v, on which it needs no permission", named.kind)
		}
	}
	return nil
}
