package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

func init() { serve(kmsg.UnregisterBroker, 0, 0, (*process).unregisterBroker) }

// unregisterBroker works on a running broker too, which stays out of the cluster until it restarts.
func (p *process) unregisterBroker(r *Request, req *kmsg.UnregisterBrokerRequest) {
	relay(r, func(c *controller.Controller) kmsg.Response {
		if c.Image().Broker(req.BrokerID) == nil {
			return refused(req, code.Errorf(code.BrokerIDNotRegistered, "broker %d is not registered", req.BrokerID))
		}
		c.Unregister(req.BrokerID)
		return &kmsg.UnregisterBrokerResponse{ErrorMessage: new("")}
	})
}
