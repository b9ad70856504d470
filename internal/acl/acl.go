// Package acl holds access control entries, and decides by them as Kafka's standard authorizer does.
package acl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// Wildcard stands for every name of a resource, and for every host.
	Wildcard = "*"
	// Everyone stands for every principal.
	Everyone = "User:*"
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

// Pattern is the resources that an entry is about.
type Pattern struct {
	Resource
	Kind kmsg.ACLResourcePatternType
}

func (p Pattern) covers(name string) bool {
	if p.Kind == kmsg.ACLResourcePatternTypePrefixed {
		return strings.HasPrefix(name, p.Name)
	}
	return p.Name == name || p.Name == Wildcard
}

// Entry allows or denies one operation to a principal on a host.
type Entry struct {
	Pattern
	Principal, Host string
	Operation       kmsg.ACLOperation
	Permission      kmsg.ACLPermissionType
}

// Check returns an error for an entry that cannot be stored.
func (e Entry) Check() error {
	switch {
	case e.Type <= kmsg.ACLResourceTypeAny:
		return fmt.Errorf("an ACL cannot have the resource type %v", e.Type)
	case e.Kind != kmsg.ACLResourcePatternTypeLiteral && e.Kind != kmsg.ACLResourcePatternTypePrefixed:
		return fmt.Errorf("an ACL's pattern is literal or prefixed, not %v", e.Kind)
	case e.Operation <= kmsg.ACLOperationAny:
		return fmt.Errorf("an ACL cannot have the operation %v", e.Operation)
	case e.Permission <= kmsg.ACLPermissionTypeAny:
		return fmt.Errorf("an ACL allows or denies; it cannot have the permission %v", e.Permission)
	case e.Type == Cluster.Type && e.Name != Cluster.Name:
		return fmt.Errorf("an ACL calls the cluster %s, not %.200q", Cluster.Name, e.Name)
	case e.Name == "":
		return errors.New("an ACL needs the name of a resource")
	case !strings.Contains(e.Principal, ":"):
		return fmt.Errorf("a principal has the form User:NAME, unlike %.200q", e.Principal)
	}
	return nil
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

// Known reports whether a type, a kind of pattern, an operation and a permission all have a meaning.
func Known(t kmsg.ACLResourceType, kind kmsg.ACLResourcePatternType, op kmsg.ACLOperation, permission kmsg.ACLPermissionType) bool {
	return t > 0 && t <= kmsg.ACLResourceTypeUser && kind > 0 && kind <= kmsg.ACLResourcePatternTypePrefixed &&
		op > 0 && op <= twoPhaseCommit && permission > 0 && permission <= kmsg.ACLPermissionTypeAllow
}

// twoPhaseCommit is the newest operation, which kmsg has no name for.
const twoPhaseCommit kmsg.ACLOperation = 15
