package acl_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
)

func entries(t *testing.T, rules string) (all []acl.Entry) {
	t.Helper()
	for rule := range strings.SplitSeq(rules, ";") {
		parsed, err := acl.Parse(rule)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, parsed...)
	}
	return all
}

func TestWhatRulesAllowOnATopic(t *testing.T) {
	for rules, want := range map[string]string{
		"allow alice read topic=orders":                              "READ DESCRIBE",
		"allow User:alice alter-configs topic=*":                     "DESCRIBE_CONFIGS ALTER_CONFIGS",
		"allow * create topic=ord*":                                  "CREATE",
		"allow alice write topic=orders host=10.0.0.1":               "WRITE DESCRIBE",
		"allow alice write topic=orders host=10.0.0.2":               "",
		"allow alice write topic=orders host=10.0.0.0/8":             "WRITE DESCRIBE",
		"allow alice write topic=orders host=10.0.1.0/24":            "",
		"allow bob all topic=orders":                                 "",
		"allow Group:alice all topic=orders":                         "",
		"allow alice all topic=ord":                                  "",
		"allow alice all group=orders":                               "",
		"allow alice read,write topic=orders; deny * write topic=o*": "READ DESCRIBE",
		"deny alice read topic=orders; allow alice read topic=*":     "DESCRIBE",
		"deny alice describe topic=*; allow alice delete topic=*":    "DELETE",
		"allow alice read topic=orders; deny alice all topic=*":      "",
	} {
		access := acl.Access{Principal: "User:alice", Host: "10.0.0.1", Entries: entries(t, rules)}
		var got []string
		for op := range kmsg.ACLOperation(16) {
			if access.Operations(acl.Topic("orders"))&(1<<op) != 0 {
				got = append(got, op.String())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: allows %v, not %s", rules, got, want)
		}
	}
}

func TestFilterSelectsByKindOfPattern(t *testing.T) {
	all := entries(t, "allow a read topic=orders; allow b read topic=orders*; allow c read topic=ord*; allow d read topic=*; allow e read topic=other; allow f read group=orders")
	for kind, want := range map[kmsg.ACLResourcePatternType]string{
		kmsg.ACLResourcePatternTypeLiteral: "a", kmsg.ACLResourcePatternTypePrefixed: "b", kmsg.ACLResourcePatternTypeAny: "ab", kmsg.ACLResourcePatternTypeMatch: "abcd",
	} {
		filter := acl.Filter{Type: kmsg.ACLResourceTypeTopic, Kind: kind, Name: new("orders"), Operation: kmsg.ACLOperationRead, Permission: kmsg.ACLPermissionTypeAny}
		got := ""
		for _, e := range all {
			if filter.Matches(e) {
				got += strings.TrimPrefix(e.Principal, "User:")
			}
		}
		if got != want {
			t.Errorf("%v selects %s, not %s", kind, got, want)
		}
	}
}

func TestRuleKeepsSpacesInAPrincipalAndSpellsHostsAsKafkaDoes(t *testing.T) {
	e := entries(t, "deny CN=Ann Lee,O=Big Shop alter cluster host=2001:db8::10")[0]
	if e.Principal != "User:CN=Ann Lee,O=Big Shop" || e.Resource != acl.Cluster || e.Host != "2001:db8:0:0:0:0:0:10" {
		t.Errorf("the entry is %+v", e)
	}
}

func TestBadRulesAreExplained(t *testing.T) {
	for rule, want := range map[string]string{
		"alice read topic=t":                        "write allow|deny",
		"allow alice read":                          "write allow|deny",
		"allow alice read topic=t host=10.0.0.0/80": "subnet",
		"allow alice raed topic=t":                  `no operation "raed"`,
		"allow alice any topic=t":                   "are for filters",
		"allow alice read topic=t host=example":     "IP address",
	} {
		if _, err := acl.Parse(rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", rule, err)
		}
	}
}
