package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

// relay has the controller answer a client's request. If it cannot be reached, all of the request
// times out.
func relay[R kmsg.Response](r *Request, decide func(*controller.Controller) R) {
	req := r.Body
	var resp R
	r.conn.proc.forward(
		func(c *controller.Controller) { resp = decide(c) },
		func() { r.answer(resp) },
		func() { r.answer(refused(req, errNoController)) },
	)
}

var errNoController = code.Errorf(code.RequestTimedOut, "the broker cannot reach the controller")
