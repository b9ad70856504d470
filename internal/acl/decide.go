package acl

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Access decides what one client, which is no super user, may do.
type Access struct {
	Principal, Host string
	// OpenByDefault allows everything on a resource that no entry is about.
	OpenByDefault bool
	Entries       []Entry
}

// Allows reports whether some entry allows the operation, and none denies it.
func (a Access) Allows(op kmsg.ACLOperation, r Resource) bool {
	guarded, allowed := false, false
	for _, e := range a.Entries {
		if e.Type != r.Type || !e.covers(r.Name) {
			continue
		}
		guarded = true
		switch {
		case !a.isMeantBy(e):
		case e.Permission == kmsg.ACLPermissionTypeAllow:
			allowed = allowed || e.names(op) || implies(e.Operation, op)
		case e.names(op):
			return false
		}
	}
	return allowed || !guarded && a.OpenByDefault
}

// AllowsSome reports whether there could be a resource of a type on which the operation is allowed.
func (a Access) AllowsSome(op kmsg.ACLOperation, t kmsg.ACLResourceType) bool {
	// No name holds a NUL, so this stands for the resources under a prefix that no other entry singles out.
	const unnamed = "\x00"
	return a.Allows(op, Resource{t, unnamed}) || slices.ContainsFunc(a.Entries, func(e Entry) bool {
		if e.Kind == kmsg.ACLResourcePatternTypePrefixed {
			e.Name += unnamed
		}
		return e.Type == t && a.isMeantBy(e) && a.Allows(op, e.Resource)
	})
}

// Operations returns all that is allowed on a resource, as bits by operation.
func (a Access) Operations(r Resource) (bits int32) {
	for op := kmsg.ACLOperationRead; op <= twoPhaseCommit; op++ {
		if a.Allows(op, r) {
			bits |= 1 << op
		}
	}
	return bits
}

func (a Access) isMeantBy(e Entry) bool {
	return (e.Principal == a.Principal || e.Principal == everyone) && coversHost(e.Host, a.Host)
}

func coversHost(pattern, host string) bool {
	if !strings.Contains(pattern, "/") {
		return pattern == host || pattern == wildcard
	}
	subnet, _ := netip.ParsePrefix(pattern) // what does not parse contains nothing
	address, _ := netip.ParseAddr(host)
	return subnet.Contains(address)
}

func (e Entry) names(op kmsg.ACLOperation) bool {
	return e.Operation == op || e.Operation == kmsg.ACLOperationAll
}

// implies holds for what is allowed only: to deny Read is not to deny Describe.
func implies(allowed, op kmsg.ACLOperation) bool {
	switch allowed {
	case kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationDelete, kmsg.ACLOperationAlter:
		return op == kmsg.ACLOperationDescribe
	case kmsg.ACLOperationAlterConfigs:
		return op == kmsg.ACLOperationDescribeConfigs
	}
	return false
}
