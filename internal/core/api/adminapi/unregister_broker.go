package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/release"
)

var unregisterBrokerAPI = &frontend.API{
	Key:        kmsg.UnregisterBroker,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(unregisterBroker),
	OlderForm:  withEmptyMessage,
}

// unregisterBroker works on a running broker too, which stays out of the cluster until it restarts.
func unregisterBroker(p *node.Process, r *frontend.Request, req *kmsg.UnregisterBrokerRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		if c.Image().Broker(req.BrokerID) == nil {
			return r.Refusal(code.Errorf(code.BrokerIDNotRegistered, "broker %d is not registered", req.BrokerID))
		}
		c.Unregister(req.BrokerID)
		return &kmsg.UnregisterBrokerResponse{ErrorMessage: new("")}
	})
}

func withEmptyMessage(kafka *release.Release, _ kmsg.Request, resp kmsg.Response) {
	if kafka.OldAdminMessages {
		resp.(*kmsg.UnregisterBrokerResponse).ErrorMessage = new("")
	}
}
