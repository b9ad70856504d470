package core

import (
	"reflect"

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
		func() { r.answer(refuseWhole(req, errNoController)) },
	)
}

// refuseWhole builds a response that has the error in every place for one.
func refuseWhole(req kmsg.Request, err *code.Error) kmsg.Response {
	resp := mirror(req)
	rootOf(resp).refuseAll(err)
	return resp
}

func (e entry) refuseAll(err *code.Error) {
	assign(e.field("ErrorCode"), reflect.ValueOf(err.Code))
	assign(e.field("ErrorMessage"), reflect.ValueOf(err.Message))
	for name, list := range e.lists() {
		for _, child := range entriesOf(name, list) {
			child.refuseAll(err)
		}
	}
}
