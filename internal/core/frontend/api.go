// Package frontend is brokers as clients meet them: connections, and the stages that each request passes on its way to
// a handler and back. What is particular to one API is in its descriptor, an API.
package frontend

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/quota"
	"github.com/ksim/ksim/internal/release"
)

// API describes one kind of request that brokers serve. The first five fields are required.
type API struct {
	Key kmsg.Key
	// Versions are those of the newest release.
	Versions   *release.Range
	Shape      *protocol.Shape
	Permission Permission
	Handler    Handler

	// Screen may answer a request before any fault or ACL has seen it, and reports whether it did.
	Screen func(*Request) bool
	// Advertised says whether a broker lists the API in ApiVersions. It serves it either way.
	Advertised func(*node.Process) bool
	// OlderForm puts a response into the form of an older release, where only the form differs.
	OlderForm func(*release.Release, kmsg.Request, kmsg.Response)
	Refusals  Refusals
	Quota     Quota
}

// Versions returns a range that includes both ends.
func Versions(lowest, highest int16) *release.Range { return &release.Range{Min: lowest, Max: highest} }

// Handler serves the requests of one API.
type Handler struct {
	key   kmsg.Key
	serve func(*Request)
}

// Handle makes a Handler of a function, which must answer the request, at once or later.
func Handle[R kmsg.Request](serve func(*node.Process, *Request, R)) Handler {
	var none R
	return Handler{kmsg.Key(none.Key()), func(r *Request) { serve(r.Conn.Proc, r, r.Body.(R)) }}
}

// Check says what a descriptor leaves out or gets wrong.
func (a *API) Check() error {
	if err := a.checkComplete(); err != nil {
		return err
	}
	return a.Shape.Check(a.Key)
}

// checkComplete is the part of Check that is quick enough for each start of a program.
func (a *API) checkComplete() error {
	switch {
	case a.Handler.serve == nil || a.Handler.key != a.Key:
		return errors.New("it has no handler for its key")
	case a.Versions == nil || a.Versions.Min > a.Versions.Max || a.Versions.Max > a.Key.Request().MaxVersion():
		return errors.New("it has no range of versions that kmsg can encode")
	case a.Shape == nil:
		return errors.New("it has no shape")
	case a.Quota.name == quota.FetchBytes && a.Refusals.Throttle == nil:
		return errors.New("its replies count against a quota, and it cannot empty one")
	}
	return a.Permission.check(a.Shape)
}
