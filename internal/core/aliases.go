package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/retries"
)

// These let the shell, steps and simulated clients use the core without knowing how it is divided.
type (
	Client     = frontend.Client
	Peer       = frontend.Peer
	Conn       = frontend.Conn
	Request    = frontend.Request
	Held       = frontend.Held
	ParkedView = frontend.ParkedView
	MeterView  = frontend.MeterView
	Admission  = frontend.Admission
	Reply      = protocol.Reply
	Records    = protocol.Records
	Fault      = effects.Fault

	// Origin and Parcel are what a simulated client tells the audit about itself and its batches.
	Origin = retries.Origin
	Parcel = retries.Parcel
)

// AuthorizerSetting turns the authorizer on.
const AuthorizerSetting = frontend.AuthorizerSetting

// NewRequest does the work on a request that needs no cluster. The cluster keeps the bytes of produced batches and
// writes into them, so each attempt needs its own.
func NewRequest(body kmsg.Request, clientID string) *Request {
	return frontend.NewRequest(body, clientID)
}

// NewHeld is NewRequest for one that a hook has first.
func NewHeld(body kmsg.Request, clientID string) *Held { return frontend.NewHeld(body, clientID) }
