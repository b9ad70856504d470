package frontend

import (
	"slices"

	"github.com/ksim/ksim/internal/core/node"
)

// Underway lists the requests that a process has not finished, and that nothing has dropped: with a hook, on a slow
// link, unread, queued, held or being handled. A broker that is down has a nil process, and none.
func (f *Frontend) Underway(p *node.Process) (requests []*Request) {
	if p == nil {
		return nil
	}
	listed := map[*Request]bool{nil: true}
	list := func(found ...*Request) {
		for _, r := range found {
			if !listed[r] && r.Body != nil {
				listed[r], requests = true, append(requests, r)
			}
		}
	}
	all := connectionsOf(p)
	for _, conn := range slices.Concat(all.open, all.lingering) {
		list(conn.current)
		list(conn.backlog...)
	}
	for _, conn := range all.open {
		if !conn.stranded {
			list(conn.hooked...)
		}
	}
	// These go on after their connection has closed.
	for _, r := range slices.Concat(all.atDisk, f.Injector.heldRequests()) {
		if r.Conn.Proc == p {
			list(r)
		}
	}
	for _, e := range slices.Concat(p.Inbox.Unread(), p.FromClients.Out.InTransit()) {
		if m, ok := e.Message.(*requestMessage); ok && m.Conn.Proc == p && !m.Conn.closed && !m.Conn.stranded {
			list((*Request)(m))
		}
	}
	return requests
}

// withoutOne takes the first of an element out of a list.
func withoutOne[T comparable](list []T, element T) []T {
	i := slices.Index(list, element)
	return slices.Delete(list, i, i+1)
}
