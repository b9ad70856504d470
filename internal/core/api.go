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
	if key < 0 || key > kmsg.MaxKey || apis[key].handle == nil && kmsg.RequestForKey(key) == nil {
		return fmt.Errorf("there is no Kafka API with key %d", key)
	}
	switch versions, served := c.Versions(key); {
	case apis[key].handle == nil:
		return fmt.Errorf("ksim does not serve the API %s (key %d)", kmsg.NameForKey(key), key)
	case !served:
		return fmt.Errorf("Kafka %s has no API %s (key %d)", c.release.Name, kmsg.NameForKey(key), key) //nolint:staticcheck // a proper noun
	case (version < versions.Min || version > versions.Max) && key != kmsg.ApiVersions.Int16():
		return fmt.Errorf("as Kafka %s, ksim serves %s at versions %d to %d, not %d", c.release.Name, kmsg.NameForKey(key), versions.Min, versions.Max, version)
	}
	return nil
}

func (r *Request) dispatch() {
	p, key, version := r.conn.proc, r.Body.Key(), r.Body.GetVersion()
	if err := p.cluster.CheckServed(key, version); err != nil {
		r.reject(err.Error())
		return
	}
	if needsZooKeeper(r.Body) {
		r.refuseForZooKeeper()
		return
	}
	r.passThrough(p.cluster.Faults())
}

func (r *Request) handle() {
	r.answerAsRelease()
	if !r.conn.guarded || r.authorize() {
		apis[r.Body.Key()].handle(r.conn.proc, r)
	}
}
