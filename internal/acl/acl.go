// Package acl holds access control entries, and decides by them as Kafka's standard authorizer does.
package acl

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// wildcard stands for every name of a resource, and for every host.
	wildcard = "*"
	// everyone stands for every principal.
	everyone = "User:*"
	// Anonymous is the principal of a client that has not said who it is.
	Anonymous = "User:ANONYMOUS"
)

// Resource is something that a client acts on.
type Resource struct {
	Type kmsg.ACLResourceType
	Name string
}

// Cluster is the one resource of its type.
var Cluster = Resource{kmsg.ACLResourceTypeCluster, "kafka-cluster"}

// Topic returns a topic as a resource.
func Topic(name string) Resource { return Resource{kmsg.ACLResourceTypeTopic, name} }

// Group returns a group as a resource.
func Group(id string) Resource { return Resource{kmsg.ACLResourceTypeGroup, id} }

// TransactionalID returns a transactional id as a resource.
func TransactionalID(id string) Resource { return Resource{kmsg.ACLResourceTypeTransactionalId, id} }

// User returns a principal, such as User:alice, as the owner of delegation tokens.
func User(principal string) Resource { return Resource{kmsg.ACLResourceTypeUser, principal} }

// Token returns a delegation token as a resource.
func Token(id string) Resource { return Resource{kmsg.ACLResourceTypeDelegationToken, id} }

// Pattern is the resources that an entry is about.
type Pattern struct {
	Resource
	Kind kmsg.ACLResourcePatternType
}

func (p Pattern) covers(name string) bool {
	if p.Kind == kmsg.ACLResourcePatternTypePrefixed {
		return strings.HasPrefix(name, p.Name)
	}
	return p.Name == name || p.Name == wildcard
}

// Entry allows or denies one operation to a principal on a host.
type Entry struct {
	Pattern
	Principal, Host string
	Operation       kmsg.ACLOperation
	Permission      kmsg.ACLPermissionType
}

// IsFilter reports whether the entry has a value that only a filter may have.
func (e Entry) IsFilter() bool {
	return e.Type == kmsg.ACLResourceTypeAny || e.Kind == kmsg.ACLResourcePatternTypeAny ||
		e.Kind == kmsg.ACLResourcePatternTypeMatch ||
		e.Operation == kmsg.ACLOperationAny || e.Permission == kmsg.ACLPermissionTypeAny
}

// Filter returns the filter that selects just this entry.
func (e Entry) Filter() Filter {
	return Filter{e.Type, e.Kind, &e.Name, &e.Principal, &e.Host, e.Operation, e.Permission}
}

// Check returns an error for an entry that cannot be stored.
func (e Entry) Check() error {
	_, badSubnet := netip.ParsePrefix(e.Host)
	switch {
	case e.IsFilter():
		return errors.New("ANY and MATCH are for filters, and an ACL cannot have them")
	case e.Host == "" || strings.Contains(e.Host, "/") && badSubnet != nil:
		return errBadHost(e.Host)
	case e.Type == Cluster.Type && e.Name != Cluster.Name:
		return fmt.Errorf("an ACL calls the cluster %s, not %.200q", Cluster.Name, e.Name)
	case e.Name == "":
		return errors.New("an ACL needs the name of a resource")
	case !strings.Contains(e.Principal, ":"):
		return fmt.Errorf("a principal has the form User:NAME, unlike %.200q", e.Principal)
	}
	return e.Filter().Check()
}

func errBadHost(host string) error {
	return fmt.Errorf("a host is *, an IP address or a subnet such as 10.0.0.0/8, unlike %.200q", host)
}

// Filter selects entries. A nil field and the value Any select all.
type Filter struct {
	Type                  kmsg.ACLResourceType
	Kind                  kmsg.ACLResourcePatternType
	Name, Principal, Host *string
	Operation             kmsg.ACLOperation
	Permission            kmsg.ACLPermissionType
}

// Matches reports whether the filter selects an entry.
func (f Filter) Matches(e Entry) bool {
	return (f.Type == kmsg.ACLResourceTypeAny || f.Type == e.Type) && f.matchesPattern(e.Pattern) &&
		unsetOr(f.Principal, e.Principal) && unsetOr(f.Host, e.Host) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == e.Operation) &&
		(f.Permission == kmsg.ACLPermissionTypeAny || f.Permission == e.Permission)
}

func (f Filter) matchesPattern(p Pattern) bool {
	if f.Kind == kmsg.ACLResourcePatternTypeMatch {
		return f.Name == nil || p.covers(*f.Name)
	}
	return (f.Kind == kmsg.ACLResourcePatternTypeAny || f.Kind == p.Kind) && unsetOr(f.Name, p.Name)
}

func unsetOr(wanted *string, value string) bool { return wanted == nil || *wanted == value }

// IsBlank reports whether the resource type, the kind of pattern, the operation or the permission is left at 0.
func (f Filter) IsBlank() bool {
	return f.Type == 0 || f.Kind == 0 || f.Operation == 0 || f.Permission == 0
}

// Check returns an error if one of those four has no meaning.
func (f Filter) Check() error {
	if min(int8(f.Type), int8(f.Kind), int8(f.Operation), int8(f.Permission)) <= 0 || f.Type > kmsg.ACLResourceTypeUser ||
		f.Kind > kmsg.ACLResourcePatternTypePrefixed || f.Operation > twoPhaseCommit ||
		f.Permission > kmsg.ACLPermissionTypeAllow {
		return fmt.Errorf("one of the resource type %d, the pattern type %d, the operation %d and the permission %d has no meaning", f.Type, f.Kind, f.Operation, f.Permission)
	}
	return nil
}

// twoPhaseCommit is the newest operation, which kmsg has no name for.
const twoPhaseCommit kmsg.ACLOperation = 15
