package frontend

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

// shareHeartbeat describes an API whose group is in a field of an unusual name.
func shareHeartbeat() *API {
	return &API{
		Key:      kmsg.ShareGroupHeartbeat,
		Versions: Versions(1, 1),
		Shape: &protocol.Shape{
			Group: protocol.Fields{"GroupID"},
			Other: protocol.Fields{"SubscribedTopicNames"},
		},
		Permission: Needs(OnGroups(OpRead)),
		Handler:    Handle(func(*node.Process, *Request, *kmsg.ShareGroupHeartbeatRequest) {}),
	}
}

func TestAnIncompleteDescriptorIsFound(t *testing.T) {
	if err := shareHeartbeat().Check(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		spoil func(*API)
		want  string
	}{
		{func(a *API) { a.Handler = Handler{} }, "no handler"},
		{func(a *API) { a.Key = kmsg.Heartbeat }, "no handler for its key"},
		{func(a *API) { a.Versions = nil }, "no range of versions"},
		{func(a *API) { a.Versions.Max = 99 }, "no range of versions"},
		{func(a *API) { a.Shape = nil }, "no shape"},
		{func(a *API) { a.Permission = Permission{} }, "no permission"},
		{func(a *API) { a.Permission = Anyone() }, "names a GROUP, on which it needs no permission"},
		{func(a *API) { a.Shape = protocol.NoNames }, "needs a permission on a GROUP, and its shape names none"},
		{func(a *API) { a.Shape, a.Permission = protocol.NoNames, Anyone() }, "what the request's field GroupID names"},
		{func(a *API) { a.Shape.Group = protocol.Fields{"Group"} }, "the field Group, which its messages lack"},
		{func(a *API) { a.Shape.Other = nil }, "what the request's field SubscribedTopicNames names"},
	} {
		a := shareHeartbeat()
		c.spoil(a)
		if err := a.Check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAnIncompleteDescriptorIsNeverServed(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the table took it")
		}
	}()
	a := shareHeartbeat()
	a.Permission = Anyone()
	NewTable([]*API{a})
}

func TestANeedFindsItsNameByTheShape(t *testing.T) {
	a := shareHeartbeat()
	for open, want := range map[bool]int16{true: code.None, false: code.GroupAuthorizationFailed} {
		r := &Request{Body: &kmsg.ShareGroupHeartbeatRequest{GroupID: "g"}, api: a, Conn: &Conn{}}
		g := &Guard{Access: acl.Access{OpenByDefault: open}, Request: r, traced: true}
		reader := protocol.Reader{Shape: a.Shape, Request: r.Body}
		root, subject := reader.Root()
		if got, _ := g.verdict(a.Permission.needs, reader)(root, subject).Wire(); got != want || subject.Group != "g" {
			t.Errorf("open by default %v: got %s for the group %q", open, code.Name(got), subject.Group)
		}
	}
}
