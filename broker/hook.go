package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Request is a client's request on its way to a broker.
type Request struct {
	Broker   int32
	ClientID string
	// Body may be changed, but not kept: the broker takes it over when the hook returns.
	Body kmsg.Request
}

// Hook calls f for every request of a real client, before the broker sees it. f holds the request
// for as long as it blocks, which holds up only that connection; ctx ends when the client, the broker
// or the cluster closes it. f returns nil to pass the request on, even if its client has gone, or a
// response to answer it in the broker's place. Hooks run in the order in which they were added, and
// for several connections at once.
func (c *Cluster) Hook(f func(ctx context.Context, r Request) kmsg.Response) (remove func()) {
	return c.server.AddHook(func(ctx context.Context, broker int32, clientID string, body kmsg.Request) kmsg.Response {
		return f(ctx, Request{Broker: broker, ClientID: clientID, Body: body})
	})
}
