package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

func init() { serve(kmsg.DescribeQuorum, 0, 2, (*process).describeQuorum) }

const (
	metadataTopic = "__cluster_metadata"
	// controllerID is the node id of the controller, the only voter. No client can reach it.
	controllerID = 3000
)

type quorumMember = kmsg.DescribeQuorumResponseTopicPartitionReplicaState

func (p *process) describeQuorum(r *Request, req *kmsg.DescribeQuorumRequest) {
	relay(r, func(*controller.Controller) kmsg.Response {
		resp := &kmsg.DescribeQuorumResponse{ErrorMessage: new("")}
		if t := req.Topics; len(t) == 1 && t[0].Topic == metadataTopic && len(t[0].Partitions) == 1 && t[0].Partitions[0].Partition == 0 {
			resp.Topics = []kmsg.DescribeQuorumResponseTopic{{Topic: metadataTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{p.cluster.quorum()}}}
			resp.Nodes = []kmsg.DescribeQuorumResponseNode{{NodeID: controllerID, Listeners: []kmsg.DescribeQuorumResponseNodeListener{{Name: "CONTROLLER", Host: "ksim.invalid", Port: 9093}}}}
			return resp
		}
		for _, t := range req.Topics {
			result := kmsg.DescribeQuorumResponseTopic{Topic: t.Topic}
			for _, asked := range t.Partitions {
				result.Partitions = append(result.Partitions, kmsg.DescribeQuorumResponseTopicPartition{
					Partition: asked.Partition, ErrorCode: code.UnknownTopicOrPartition, ErrorMessage: new("ask for " + metadataTopic + "/0 alone"),
				})
			}
			resp.Topics = append(resp.Topics, result)
		}
		return resp
	})
}

// quorum shows how far each running broker's metadata has come.
func (c *Cluster) quorum() kmsg.DescribeQuorumResponseTopicPartition {
	end := c.controller.Image().Offset
	now := c.Date().Add(-c.skipped).UnixMilli() // Kafka's tool fails on a time that is ahead of its own clock
	member := func(id int32, offset int64) quorumMember {
		m := quorumMember{ReplicaID: id, LogEndOffset: offset, LastFetchTimestamp: -1, LastCaughtUpTimestamp: -1}
		if offset == end {
			m.LastFetchTimestamp, m.LastCaughtUpTimestamp = now, now
		}
		return m
	}
	quorum := kmsg.DescribeQuorumResponseTopicPartition{
		ErrorMessage: new(""), LeaderID: controllerID, LeaderEpoch: 1, HighWatermark: end, CurrentVoters: []quorumMember{member(controllerID, end)},
	}
	for _, n := range c.nodes {
		if n.proc != nil {
			quorum.Observers = append(quorum.Observers, member(n.id, n.proc.image.Offset))
		}
	}
	return quorum
}
