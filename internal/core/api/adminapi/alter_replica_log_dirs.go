package adminapi

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var alterReplicaLogDirsAPI = &frontend.API{
	Key:        kmsg.AlterReplicaLogDirs,
	Versions:   frontend.Versions(1, 2),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition", "Partitions"}},
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpAlter)),
	Handler:    frontend.Handle(alterReplicaLogDirs),
}

func alterReplicaLogDirs(p *node.Process, r *frontend.Request, req *kmsg.AlterReplicaLogDirsRequest) {
	byTopic := map[string][]kmsg.AlterReplicaLogDirsResponseTopicPartition{}
	for _, dir := range req.Dirs {
		for _, t := range dir.Topics {
			for _, index := range t.Partitions {
				outcome := kmsg.AlterReplicaLogDirsResponseTopicPartition{
					Partition: index, ErrorCode: moveReplica(p, p.Image.Topic(t.Topic), index, dir.Dir),
				}
				byTopic[t.Topic] = append(byTopic[t.Topic], outcome)
			}
		}
	}
	resp := kmsg.NewPtrAlterReplicaLogDirsResponse()
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		resp.Topics = append(resp.Topics, kmsg.AlterReplicaLogDirsResponseTopic{
			Topic: topic, Partitions: byTopic[topic],
		})
	}
	r.Answer(resp)
}

// moveReplica copies nothing, since a broker's directories share one disk. The wish is kept even for
// a replica that is not here yet: that is how tools choose its directory before they reassign it.
func moveReplica(p *node.Process, topic *metadata.Topic, index int32, path string) int16 {
	switch {
	case !slices.Contains(p.Levels(nil).LogDirs(), path):
		return code.LogDirNotFound
	case p.DiskFailed:
		return code.KafkaStorageError
	case topic.Partition(index) == nil:
		return code.UnknownTopicOrPartition
	}
	key := node.Key{TopicID: topic.ID, Index: index}
	move := metadata.SetDirectory{Replica: replicaID(p, key), Path: path}
	p.Controller.Call(func(c *controller.Controller) { c.Store(move) }, func() {})
	if p.Replicas.Get(key) == nil {
		return code.ReplicaNotAvailable
	}
	return code.None
}
