//go:build differential

package differential

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// client sends each request on a connection that is free, so that a held one blocks no other.
type client struct {
	dial func(broker int32) *observe.Conn
	idle map[int32][]*observe.Conn
	held []*exchange
	sent int
}

// exchange is a request on its way.
type exchange struct {
	call
	step  int
	conn  *observe.Conn
	done  chan struct{}
	reply observe.Reply
}

func newClient(dial func(int32) *observe.Conn) *client {
	return &client{dial: dial, idle: map[int32][]*observe.Conn{}}
}

func (c *client) connection(broker int32) *observe.Conn {
	if idle := c.idle[broker]; len(idle) > 0 {
		c.idle[broker] = idle[1:]
		return idle[0]
	}
	conn, hello := c.dial(broker), &kmsg.ApiVersionsRequest{}
	conn.Read(hello, conn.Write(hello), observe.Patience) // from now on the broker reads it
	return conn
}

func (c *client) send(what call) *exchange {
	e := &exchange{call: what, conn: c.connection(what.to), done: make(chan struct{})}
	e.conn.ClientID = cmp.Or(what.client, "client")
	c.sent++
	awaited, correlation := what.request, e.conn.Write(what.request)
	if produce, ok := what.request.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
		awaited = &kmsg.HeartbeatRequest{} // its answer shows that the connection lives
		correlation = e.conn.Write(awaited)
	}
	go func() {
		defer close(e.done)
		if e.reply = e.conn.Read(awaited, correlation, time.Hour); awaited != what.request {
			e.reply = observe.Reply{Response: what.request.ResponseKind(), Failure: cmp.Or(e.reply.Failure, observe.Silent)}
		}
	}()
	c.held = append(c.held, e)
	return e
}

func (e *exchange) await(patience time.Duration) {
	select {
	case <-e.done:
	case <-time.After(patience):
	}
}

// take ends an exchange if it has been answered.
func (c *client) take(e *exchange) (answered bool) {
	select {
	case <-e.done:
	default:
		return false
	}
	c.held = slices.DeleteFunc(c.held, func(other *exchange) bool { return other == e })
	if e.reply.Failure == "" || e.reply.Failure == observe.Silent {
		c.idle[e.to] = append(c.idle[e.to], e.conn)
	} else {
		e.conn.Close()
	}
	return true
}

// ask is for a request that no broker holds.
func (c *client) ask(what call) observe.Reply {
	e := c.send(what)
	if e.await(observe.Patience); !c.take(e) {
		panic(observe.Stopped("no answer to " + kmsg.NameForKey(what.request.Key())))
	}
	return e.reply
}

// dropHeld closes the connections on which requests still wait.
func (c *client) dropHeld() {
	for _, e := range c.held {
		e.conn.Close()
		<-e.done
	}
	c.held = nil
}

func (c *client) close() {
	c.dropHeld()
	for _, conns := range c.idle {
		for _, conn := range conns {
			conn.Close()
		}
	}
}
