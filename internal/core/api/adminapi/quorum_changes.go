package adminapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

// The quorum is static, as with controller.quorum.voters. So these requests are checked, and then refused.

var addRaftVoterAPI = &frontend.API{
	Key:        kmsg.AddRaftVoter,
	Versions:   frontend.Versions(0, 1),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(addRaftVoter),
}

var removeRaftVoterAPI = &frontend.API{
	Key:        kmsg.RemoveRaftVoter,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(removeRaftVoter),
}

var unregisterControllerAPI = &frontend.API{
	Key:        kmsg.UnregisterController,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)).AtController(),
	Handler:    frontend.Handle(unregisterController),
}

var errStaticQuorum = code.Errorf(code.UnsupportedVersion, "the quorum is static, as kraft.version is 0")

func addRaftVoter(p *node.Process, r *frontend.Request, req *kmsg.AddRaftVoterRequest) {
	err := checkVoter(p, req.ClusterID, req.VoterID, req.VoterDirectoryID)
	if err == nil && !slices.ContainsFunc(req.Listeners, func(l kmsg.AddRaftVoterRequestListener) bool {
		return strings.EqualFold(l.Name, controllerListener)
	}) {
		err = code.Errorf(code.InvalidRequest, "a voter needs the listener %s", controllerListener)
	}
	refuseAtController(r, cmp.Or(err, errStaticQuorum))
}

func removeRaftVoter(p *node.Process, r *frontend.Request, req *kmsg.RemoveRaftVoterRequest) {
	refuseAtController(r, cmp.Or(checkVoter(p, req.ClusterID, req.VoterID, req.VoterDirectoryID), errStaticQuorum))
}

func checkVoter(p *node.Process, clusterID *string, id int32, directory [16]byte) *code.Error {
	switch {
	case clusterID != nil && *clusterID != p.Env.ClusterID:
		return code.Errorf(code.InconsistentClusterID, "the cluster's id is %s, not %.200q", p.Env.ClusterID, *clusterID)
	case id < 0 || directory == [16]byte{}:
		return code.Errorf(code.InvalidRequest, "a voter needs a node id and the id of its directory")
	}
	return nil
}

func unregisterController(_ *node.Process, r *frontend.Request, req *kmsg.UnregisterControllerRequest) {
	err := code.Errorf(code.ControllerIDNotRegistered, "no controller has the id %d", req.ControllerID)
	if req.ControllerID == controllerID {
		err = code.Errorf(code.InvalidRequest, "controller %d is a voter", controllerID)
	}
	refuseAtController(r, err)
}

// refuseAtController times out instead, if the controller cannot be reached.
func refuseAtController(r *frontend.Request, err *code.Error) {
	frontend.Relay(r, func(*controller.Controller) kmsg.Response { return r.Refusal(err) })
}
