package registry

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/registrylink"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/server"
)

const contentType = "application/vnd.schemaregistry.v1+json"

// Server serves the API of a cluster's registry, and after a reset that of the new cluster's.
type Server struct {
	cluster  *server.Server
	ownHosts []string
	listener net.Listener
	http     *http.Server
	// writing lets one request at a time wait for the topic.
	writing chan struct{}
}

// Serve takes over a listener. ownHosts are the names, besides loopback ones, by which it is reached.
func Serve(listener net.Listener, cluster *server.Server, ownHosts ...string) *Server {
	s := &Server{cluster: cluster, ownHosts: ownHosts, listener: listener, writing: make(chan struct{}, 1)}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // it returns when it is closed
	return s
}

// Close frees the port, and drops the requests that are under way.
func (s *Server) Close() {
	// Nothing is left to do about one that fails to close. The server may not know its listener yet.
	_, _ = s.http.Close(), s.listener.Close()
}

// request is one that has passed the guards.
type request struct {
	*http.Request
	server *Server
	// store and state are those of the cluster that it came to.
	store *store
	state *state
	// context is the one that its path begins with.
	context string
	query   query
	body    []byte
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	req := &request{Request: r, server: s}
	answer, err := any(nil), s.guard(w, r)
	if err == nil {
		answer, err = req.serve(w)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if refusal, refused := errors.AsType[*serde.Error](err); refused {
		w.WriteHeader(refusal.Status())
		answer = refusal
	} else if err != nil { // a fault drops it, its client has gone, or its cluster has
		panic(http.ErrAbortHandler)
	}
	// Writing fails only if the client has gone.
	switch answer := answer.(type) {
	case nil:
		w.WriteHeader(http.StatusNoContent)
	case rawText:
		_, _ = w.Write([]byte(answer))
	default:
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(answer)
	}
}

// rawText is an answer that is not to be quoted.
type rawText string

func (s *Server) guard(w http.ResponseWriter, r *http.Request) error {
	if err := control.CheckOrigin(r, s.ownHosts, "--registry"); err != nil {
		return refuse(http.StatusForbidden, "%v", err)
	}
	if user, given, _ := r.BasicAuth(); !s.cluster.AdmitsToRegistry(user, given) {
		w.Header().Set("WWW-Authenticate", `Basic realm="ksim"`)
		return refuse(http.StatusUnauthorized, "Unauthorized: log in as one of the cluster's users, with basic auth")
	}
	return nil
}

var (
	errDropped = errors.New("a fault drops the connection")
	errReset   = errors.New("the cluster was reset")
)

// serve takes a request through the faults that hit it to its route, and its answer back through them.
func (r *request) serve(w http.ResponseWriter) (answer any, err error) {
	// Only once the body is read does net/http notice that the client of a held request has gone.
	if r.body, err = readBody(w, r.Request); err != nil {
		return nil, err
	}
	hits, err := r.arrive()
	if err != nil {
		return nil, err
	}
	defer r.leave(hits)
	if err := r.endure(hits, false); err != nil {
		return nil, err
	}
	answer, err = r.route()
	if failure := r.endure(hits, true); failure != nil {
		return nil, failure
	}
	return answer, err
}

func storeOf(c *core.Cluster) *store {
	registry, _ := c.Registry() // one without a registry is not served
	return registry.(*store)
}

func (r *request) arrive() (hits []*registrylink.Hit, err error) {
	for {
		var admitted <-chan struct{}
		err = r.server.cluster.Do(func(c *core.Cluster) error {
			if admitted = r.server.cluster.Preparing(); admitted == nil {
				r.store = storeOf(c)
				r.state, hits = r.store.state.Load(), r.store.link.Arrive(r.Method, r.URL.Path)
			}
			return nil
		})
		if admitted == nil {
			return hits, err
		}
		select { // the start-up scripts have yet to register their schemas again
		case <-admitted:
		case <-r.Context().Done():
			return nil, context.Cause(r.Context())
		}
	}
}

func (r *request) leave(hits []*registrylink.Hit) {
	for _, hit := range hits {
		_ = r.do(hit.End) // a cluster that has gone needs no tidying
	}
}

// endure undergoes the hits that come before the request takes effect, or those that come after.
func (r *request) endure(hits []*registrylink.Hit, applied bool) error {
	for _, hit := range hits {
		if hit.AfterApply != applied {
			continue
		}
		switch err := r.await(hit.Over); {
		case err != nil:
			return err
		case hit.Drop:
			return errDropped
		case hit.Refusal != nil:
			return hit.Refusal
		}
	}
	return nil
}

// do calls f under the cluster's lock.
func (r *request) do(f func()) error {
	return r.server.cluster.Do(func(c *core.Cluster) error {
		if storeOf(c) != r.store {
			return errReset
		}
		f()
		return nil
	})
}

// await asks under the cluster's lock, for as long as the client waits. It brings the request's state up to date.
func (r *request) await(done func() bool) error {
	_, err := r.server.cluster.Await(r.Context(), core.MaxAge, func(c *core.Cluster) bool {
		return storeOf(c) != r.store || done()
	})
	if err != nil {
		return err
	}
	return r.do(func() { r.state = r.store.state.Load() })
}

// change answers once what it has decided is stored. A request that needs no write never waits for another's.
func (r *request) change(decide func(*state) (plan, error)) (any, error) {
	for try := range mostPlans {
		p, err := decide(r.state)
		if err != nil || len(p.records) == 0 {
			return p.answer, err
		}
		if try == 0 {
			select {
			case r.server.writing <- struct{}{}:
				defer func() { <-r.server.writing }()
			case <-r.Context().Done():
				return nil, context.Cause(r.Context())
			}
		}
		if err := r.write(p); !errors.Is(err, errStale) {
			return p.answer, err
		}
	}
	return nil, errTimedOut
}

func (r *request) write(p plan) error {
	var outcome error
	answered := false
	err := r.do(func() { r.store.write(r.state, p, func(err error) { outcome, answered = err, true }) })
	if err == nil {
		err = r.await(func() bool { return answered })
	}
	if err != nil {
		return err
	}
	return outcome
}
