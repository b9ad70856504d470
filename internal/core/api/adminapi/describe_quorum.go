package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var describeQuorumAPI = &frontend.API{
	Key:        kmsg.DescribeQuorum,
	Versions:   frontend.Versions(0, 2),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition"}},
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribe)).AtController().Terse(0),
	Handler:    frontend.Handle(describeQuorum),
}

const (
	metadataTopic = "__cluster_metadata"
	// controllerID is the node id of the controller, the only voter. No client can reach it.
	controllerID       = 3000
	controllerListener = "CONTROLLER"
)

type quorumMember = kmsg.DescribeQuorumResponseTopicPartitionReplicaState

func describeQuorum(p *node.Process, r *frontend.Request, req *kmsg.DescribeQuorumRequest) {
	frontend.Relay(r, func(c *controller.Controller) kmsg.Response {
		resp := &kmsg.DescribeQuorumResponse{ErrorMessage: new("")}
		if t := req.Topics; len(t) == 1 && t[0].Topic == metadataTopic && len(t[0].Partitions) == 1 &&
			t[0].Partitions[0].Partition == 0 {
			resp.Topics = []kmsg.DescribeQuorumResponseTopic{{
				Topic:      metadataTopic,
				Partitions: []kmsg.DescribeQuorumResponseTopicPartition{quorum(p, c.Image().Offset)},
			}}
			resp.Nodes = []kmsg.DescribeQuorumResponseNode{{
				NodeID: controllerID,
				Listeners: []kmsg.DescribeQuorumResponseNodeListener{{
					Name: controllerListener, Host: "ksim.invalid", Port: 9093,
				}},
			}}
			return resp
		}
		for _, t := range req.Topics {
			result := kmsg.DescribeQuorumResponseTopic{Topic: t.Topic}
			for _, asked := range t.Partitions {
				result.Partitions = append(result.Partitions, kmsg.DescribeQuorumResponseTopicPartition{
					Partition: asked.Partition, ErrorCode: code.UnknownTopicOrPartition,
					ErrorMessage: new("ask for " + metadataTopic + "/0 alone"),
				})
			}
			resp.Topics = append(resp.Topics, result)
		}
		return resp
	})
}

// quorum shows how far each running broker's metadata has come.
func quorum(p *node.Process, end int64) kmsg.DescribeQuorumResponseTopicPartition {
	now := p.Env.Date().Add(-p.Env.Skipped).UnixMilli() // Kafka's tool fails on a time that is ahead of its own clock
	member := func(id int32, offset int64) quorumMember {
		m := quorumMember{ReplicaID: id, LogEndOffset: offset, LastFetchTimestamp: -1, LastCaughtUpTimestamp: -1}
		if offset == end {
			m.LastFetchTimestamp, m.LastCaughtUpTimestamp = now, now
		}
		return m
	}
	quorum := kmsg.DescribeQuorumResponseTopicPartition{
		ErrorMessage: new(""), LeaderID: controllerID, LeaderEpoch: 1, HighWatermark: end,
		CurrentVoters: []quorumMember{member(controllerID, end)},
	}
	for id, offset := range p.MetadataOffsets() {
		quorum.Observers = append(quorum.Observers, member(id, offset))
	}
	return quorum
}
