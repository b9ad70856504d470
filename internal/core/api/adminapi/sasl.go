package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var saslHandshakeAPI = &frontend.API{
	Key:        kmsg.SASLHandshake,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(answerSASL[*kmsg.SASLHandshakeRequest]),
}

var saslAuthenticateAPI = &frontend.API{
	Key:        kmsg.SASLAuthenticate,
	Versions:   frontend.Versions(0, 2),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(answerSASL[*kmsg.SASLAuthenticateRequest]),
}

func answerSASL[R kmsg.Request](_ *node.Process, r *frontend.Request, _ R) {
	if r.SASLAnswer != nil {
		r.Answer(r.SASLAnswer)
		return
	}
	r.RefuseWhole(code.Errorf(code.IllegalSASLState,
		"the listener has no SASL, or the client has authenticated already"))
}
