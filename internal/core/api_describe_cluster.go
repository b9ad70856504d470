package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

func init() { serve(kmsg.DescribeCluster, 0, 2, (*process).describeCluster) }

// The kinds of endpoint that a client can ask for.
const (
	brokerEndpoint     = 1
	controllerEndpoint = 2
)

func (p *process) describeCluster(r *Request, req *kmsg.DescribeClusterRequest) {
	resp := kmsg.NewPtrDescribeClusterResponse()
	defer r.answer(resp)
	if req.Version >= 1 && req.EndpointType != brokerEndpoint {
		err := code.Errorf(code.UnsupportedEndpointType, "there is no endpoint type %d", req.EndpointType)
		if req.EndpointType == controllerEndpoint {
			err = code.Errorf(code.MismatchedEndpointType, "this is a broker's endpoint, and ksim's controller has none")
		}
		resp.ErrorCode, resp.ErrorMessage = err.Wire()
		return
	}
	resp.ClusterID = p.cluster.id
	var unfenced []int32
	for _, b := range p.image.Brokers {
		if !b.Fenced {
			unfenced = append(unfenced, b.ID)
		}
		if address := r.address(b); !b.Fenced || req.IncludeFencedBrokers {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack, IsFenced: b.Fenced})
		}
	}
	if len(unfenced) > 0 {
		resp.ControllerID = unfenced[p.random.IntN(len(unfenced))] // clients never reach the real one
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = allClusterOperations
	}
}
