// Package registry adds a schema registry with Confluent's API to a cluster in a test.
//
//	c := broker.Start(t, broker.Topic("orders"))
//	client, err := sr.NewClient(sr.URLs(registry.Start(t, c).URL()))
//
// The cluster's steps then reach it: schema, expect subject, and inject registry, which is also
// faults.Inject{API: faults.APIRegistry}. It is a package of its own because it links the libraries for Avro, Protobuf and JSON
// Schema.
package registry

import (
	"fmt"
	"net"
	"testing"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/backstage"
	engine "github.com/ksim/ksim/internal/registry"
)

// Registry serves on a free loopback port. If the cluster has users, it asks for one of them with basic auth.
type Registry struct {
	server *engine.Server
	url    string
}

// Start starts a registry that ends with the test.
func Start(t testing.TB, c *broker.Cluster) *Registry {
	t.Helper()
	r, err := New(c)
	if err != nil {
		t.Fatalf("ksim: %v", err)
		return nil
	}
	t.Cleanup(r.Close)
	return r
}

// New starts a registry without a test. The caller must Close it. A cluster can have only one.
func New(c *broker.Cluster) (*Registry, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the schema registry cannot listen: %w", err)
	}
	cluster := backstage.ServerOf(c)
	if err := cluster.StartRegistry(); err != nil {
		_ = listener.Close() // the first error says more
		return nil, err
	}
	return &Registry{engine.Serve(listener, cluster), "http://" + listener.Addr().String()}, nil
}

// URL returns the value for a client's schema.registry.url.
func (r *Registry) URL() string { return r.url }

// Close frees the port. It can be called more than once, and the cluster's steps still know the schemas after it.
func (r *Registry) Close() { r.server.Close() }
