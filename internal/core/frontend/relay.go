package frontend

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

// Relay has the controller answer a client's request. If it cannot be reached, all of the request
// times out.
func Relay[R kmsg.Response](r *Request, decide func(*controller.Controller) R) {
	var resp R
	r.Conn.Proc.Controller.Forward(
		func(c *controller.Controller) { resp = decide(c) },
		func() { r.Answer(resp) },
		func() { r.RefuseWhole(ErrNoController) },
	)
}

// ErrNoController answers a request that could not be passed on in time.
var ErrNoController = code.Errorf(code.RequestTimedOut, "the broker cannot reach the controller")
