package protocol

import "github.com/twmb/franz-go/pkg/kmsg"

// controllerID is the node id of the only voter.
const controllerID = 3000

func addVoter(id int32) *kmsg.AddRaftVoterRequest {
	return &kmsg.AddRaftVoterRequest{
		TimeoutMillis: 30_000, VoterID: id, VoterDirectoryID: [16]byte{0: 7}, AckWhenCommitted: true,
		Listeners: []kmsg.AddRaftVoterRequestListener{{Name: "CONTROLLER", Host: "127.0.0.1", Port: 1}},
	}
}

func removeVoter(id int32) *kmsg.RemoveRaftVoterRequest {
	return &kmsg.RemoveRaftVoterRequest{VoterID: id, VoterDirectoryID: [16]byte{0: 7}}
}

func init() {
	add("quorum/add-a-voter", func(s *session) {
		for _, v := range s.versions(kmsg.AddRaftVoter) {
			do(s, 1, at(v, addVoter(9)))
		}
		cluster := quietly(s, 1, metadataOf()).ClusterID
		for _, change := range []func(*kmsg.AddRaftVoterRequest){
			func(r *kmsg.AddRaftVoterRequest) { r.ClusterID = cluster },
			func(r *kmsg.AddRaftVoterRequest) { r.ClusterID = new("other") },
			func(r *kmsg.AddRaftVoterRequest) { r.VoterID = controllerID },
			func(r *kmsg.AddRaftVoterRequest) { r.VoterID = -1 },
			func(r *kmsg.AddRaftVoterRequest) { r.VoterDirectoryID = [16]byte{} },
			func(r *kmsg.AddRaftVoterRequest) { r.Listeners = nil },
			func(r *kmsg.AddRaftVoterRequest) { r.Listeners[0].Name = "OTHER" },
			func(r *kmsg.AddRaftVoterRequest) { r.Listeners[0].Name = "controller" },
		} {
			do(s, 2, with(addVoter(9), change))
		}
	})
	add("quorum/remove-a-voter", func(s *session) {
		for _, id := range []int32{9, controllerID, -1} {
			do(s, 1, removeVoter(id))
		}
		do(s, 1, with(removeVoter(9), func(r *kmsg.RemoveRaftVoterRequest) { r.ClusterID = new("other") }))
		do(s, 1, with(removeVoter(9), func(r *kmsg.RemoveRaftVoterRequest) { r.VoterDirectoryID = [16]byte{} }))
	})
	plain.addAlone("quorum/unregister-a-controller", func(s *session) {
		for _, id := range []int32{9, 1, -1, controllerID} {
			do(s, 1, &kmsg.UnregisterControllerRequest{ControllerID: id})
		}
	})
	secured.add("quorum/denied", func(s *session) {
		s.asAlice(nil, func() {
			do(s, 1, addVoter(9))
			do(s, 1, removeVoter(9))
			do(s, 1, &kmsg.UnregisterControllerRequest{ControllerID: 9})
		})
	})
}
