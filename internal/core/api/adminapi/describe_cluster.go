package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var describeClusterAPI = &frontend.API{
	Key:        kmsg.DescribeCluster,
	Versions:   frontend.Versions(0, 2),
	Shape:      protocol.NoNames,
	Permission: frontend.Censored(frontend.Anyone(), censorCluster),
	Handler:    frontend.Handle(describeCluster),
}

// The kinds of endpoint that a client can ask for.
const (
	brokerEndpoint     = 1
	controllerEndpoint = 2
)

func describeCluster(p *node.Process, r *frontend.Request, req *kmsg.DescribeClusterRequest) {
	resp := kmsg.NewPtrDescribeClusterResponse()
	defer r.Answer(resp)
	if req.Version >= 1 && req.EndpointType != brokerEndpoint {
		err := code.Errorf(code.UnsupportedEndpointType, "there is no endpoint type %d", req.EndpointType)
		if req.EndpointType == controllerEndpoint {
			err = code.Errorf(code.MismatchedEndpointType,
				"this is a broker's endpoint, and ksim's controller has none")
		}
		resp.ErrorCode, resp.ErrorMessage = err.Wire()
		return
	}
	resp.ClusterID = p.Env.ClusterID
	var unfenced []int32
	for _, b := range p.Image.Brokers {
		if !b.Fenced {
			unfenced = append(unfenced, b.ID)
		}
		if address := r.Address(b); !b.Fenced || req.IncludeFencedBrokers {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{
				NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack, IsFenced: b.Fenced,
			})
		}
	}
	if len(unfenced) > 0 {
		resp.ControllerID = unfenced[p.Random.IntN(len(unfenced))] // clients never reach the real one
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = allClusterOperations
	}
}

func censorCluster(g *frontend.Guard, resp *kmsg.DescribeClusterResponse) {
	g.Limit(&resp.ClusterAuthorizedOperations, acl.Cluster)
}
