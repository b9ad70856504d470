package acl

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// syntax is the form of a rule.
const syntax = "allow|deny PRINCIPAL OPERATION[,OPERATION]... " +
	"cluster|topic=NAME|group=NAME|transactional-id=NAME|user=NAME|delegation-token=ID [host=IP[/BITS]]"

// A principal may hold spaces, as the subject of a certificate does.
var rule = regexp.MustCompile(`^\s*(allow|deny)\s+(.+?)\s+(\S+)\s+` +
	`(?:cluster|(topic|group|transactional-id|user|delegation-token)=(.+?))(?:\s+host=(\S+))?\s*$`)

// Parse reads a rule such as "allow alice read,write topic=orders", and returns an entry for each
// operation. A name that ends in * is a prefix. A principal without a type is a User.
func Parse(text string) ([]Entry, error) {
	entries, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("the ACL %.200q: %w", text, err)
	}
	return entries, nil
}

func parse(text string) (entries []Entry, err error) {
	parts := rule.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("write " + syntax)
	}
	permission, principal, operations, resourceType, name, host := parts[1], parts[2], parts[3], parts[4],
		parts[5], parts[6]
	e := Entry{Pattern: parsePattern(resourceType, name), Principal: principal, Host: Host(cmp.Or(host, wildcard))}
	e.Permission, _ = kmsg.ParseACLPermissionType(permission) // the expression admits only valid ones
	if !strings.Contains(principal, ":") {
		e.Principal = "User:" + principal
	}
	if _, err := netip.ParseAddr(e.Host); err != nil && e.Host != wildcard && !strings.Contains(e.Host, "/") {
		return nil, errBadHost(host) // Kafka would store a name, and never match it
	}
	for word := range strings.SplitSeq(operations, ",") {
		if e.Operation, err = kmsg.ParseACLOperation(word); err != nil {
			return nil, fmt.Errorf("there is no operation %.200q; there are all, read, write, create, delete, alter, "+
				"describe, cluster-action, describe-configs, alter-configs, "+
				"idempotent-write, create-tokens and describe-tokens", word)
		}
		if err := e.Check(); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func parsePattern(resourceType, name string) Pattern {
	p := Pattern{Cluster, kmsg.ACLResourcePatternTypeLiteral}
	if resourceType == "user" && name != wildcard && !strings.Contains(name, ":") {
		name = "User:" + name
	}
	if t, err := kmsg.ParseACLResourceType(resourceType); err == nil {
		p.Resource = Resource{t, name}
	}
	if prefix, ok := strings.CutSuffix(name, wildcard); ok && prefix != "" {
		p.Name, p.Kind = prefix, kmsg.ACLResourcePatternTypePrefixed
	}
	return p
}

// Host spells an IP address as Kafka does, which never shortens one of version 6: 0:0:0:0:0:0:0:1.
func Host(ip string) string {
	address, err := netip.ParseAddr(ip)
	if err != nil || address.Is4() {
		return ip
	}
	groups := strings.Split(address.StringExpanded(), ":")
	for i, group := range groups {
		groups[i] = strings.TrimLeft(group[:3], "0") + group[3:]
	}
	return strings.Join(groups, ":")
}
