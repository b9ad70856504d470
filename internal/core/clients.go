package core

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/api/adminapi"
	"github.com/ksim/ksim/internal/core/api/dataapi"
	"github.com/ksim/ksim/internal/core/api/groupapi"
	"github.com/ksim/ksim/internal/core/api/shareapi"
	"github.com/ksim/ksim/internal/core/api/txnapi"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// apis is all that ksim serves.
var apis = frontend.NewTable(dataapi.APIs, groupapi.APIs, shareapi.APIs, txnapi.APIs, adminapi.APIs)

// ServedAPI finds an API that is written as offset-commit, OffsetCommit or OFFSET_COMMIT.
func ServedAPI(name string) (kmsg.Key, error) {
	a, err := apis.Find(name)
	if err != nil {
		return 0, err
	}
	return a.Key, nil
}

// ErrorCode reads the name or number of an error, which may be NONE.
func ErrorCode(word string) (int16, error) { return frontend.ErrorCode(word) }

// Refusal builds the response that refuses all of a request, without a cluster.
func Refusal(body kmsg.Request, refusal int16) kmsg.Response {
	shape := protocol.NoNames
	if a := apis[body.Key()]; a != nil {
		shape = a.Shape
	}
	return shape.Refusal(body, &code.Error{Code: refusal})
}

// clients is the cluster as the shell and simulated clients use it.
type clients struct {
	network  Network
	nodes    *node.Set
	frontend *frontend.Frontend
	// balanced says that bootstrap is a load balancer.
	balanced bool
}

// CheckServed returns an error that names a request which a release would not understand.
func CheckServed(kafka *release.Release, key, version int16) error {
	return apis.CheckServed(kafka, key, version)
}

// Versions returns the versions at which a broker accepts an API, if it serves it.
func (c *clients) Versions(broker int32, key int16) (versions release.Range, served bool) {
	n := c.nodes.Find(broker)
	if n == nil { // it was removed, and its hang-up is still on the way
		return apis.Versions(release.Newest(), key)
	}
	return apis.Offered(n, key)
}

var errRefused = errors.New("the broker refuses connections")

// Accepts reports whether a broker takes connections.
func (c *clients) Accepts(broker int32) bool { return c.nodes.Serving(broker) != nil }

// Reachable lists the brokers that run, and whose links to clients are open, in order of id.
func (c *clients) Reachable() (ids []int32) {
	for _, n := range c.nodes.All() {
		if n.State() == "running" && n.FromClients.Open() {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Balanced lists the brokers to which the load balancer leads, if there is one.
func (c *clients) Balanced() []int32 {
	if !c.balanced {
		return nil
	}
	return c.Reachable()
}

// Address is where a simulated client can find a broker. It is empty if there is no such broker.
func (c *clients) Address(broker int32) metadata.Endpoint {
	if n := c.nodes.Find(broker); n != nil {
		return n.Endpoints[0]
	}
	return metadata.Endpoint{}
}

// Connect opens a connection, or fails as a refused one does.
func (c *clients) Connect(broker int32, client frontend.Client, peer frontend.Peer) (*frontend.Conn, error) {
	p := c.nodes.Serving(broker)
	if p == nil {
		return nil, errRefused
	}
	return c.frontend.Connect(p, client, peer), nil
}

// Line is what a simulated client does with its connection.
type Line interface {
	Submit(*frontend.Request)
	Close()
}

// Dial is Connect for a simulated client.
func (c *clients) Dial(broker int32, peer frontend.Peer) (Line, error) {
	if !c.network.IsTrusted(broker) {
		return nil, errRefused
	}
	conn, err := c.Connect(broker, frontend.Client{Host: "simulated", Simulated: true}, peer)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Parked lists the requests that are waiting for their answer, by broker.
func (c *clients) Parked() []frontend.ParkedView {
	views := []frontend.ParkedView{}
	for _, n := range c.nodes.All() {
		if n.Proc != nil {
			views = append(views, c.frontend.Parked(n.Proc)...)
		}
	}
	return views
}
