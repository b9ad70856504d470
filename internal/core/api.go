package core

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// api is one kind of request that brokers serve.
type api struct {
	min, max int16
	handle   func(*process, *Request)
}

// apis is indexed by key. Each api_*.go file adds its own entry.
var apis [kmsg.MaxKey + 1]api

// serve registers the handler of a request type, for a range of versions. The handler must answer
// the request, at once or later.
func serve[R kmsg.Request](key kmsg.Key, minVersion, maxVersion int16, handle func(*process, *Request, R)) {
	apis[key] = api{minVersion, maxVersion, func(p *process, r *Request) { handle(p, r, r.Body.(R)) }}
}

// CheckServed returns an error that names a request which no broker would understand. ApiVersions
// passes at any version, as it is how clients find out.
func (c *Cluster) CheckServed(key, version int16) error {
	if key < 0 || key > kmsg.MaxKey || kmsg.RequestForKey(key) == nil {
		return fmt.Errorf("there is no Kafka API with key %d", key)
	}
	switch a := apis[key]; {
	case a.handle == nil:
		return fmt.Errorf("ksim does not serve the API %s (key %d)", kmsg.NameForKey(key), key)
	case (version < a.min || version > a.max) && key != kmsg.ApiVersions.Int16():
		return fmt.Errorf("ksim serves %s at versions %d to %d, not %d", kmsg.NameForKey(key), a.min, a.max, version)
	}
	return nil
}

func (r *Request) dispatch() {
	p, key, version := r.conn.proc, r.Body.Key(), r.Body.GetVersion()
	if a := apis[key]; a.handle == nil || version < a.min || version > a.max {
		if err := p.cluster.CheckServed(key, version); err != nil {
			r.reject(err.Error())
			return
		}
	}
	r.passThrough(p.cluster.Faults())
}

func (r *Request) handle() {
	if !r.conn.guarded || r.authorize() {
		apis[r.Body.Key()].handle(r.conn.proc, r)
	}
}
