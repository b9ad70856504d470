package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.AlterReplicaLogDirs, 1, 2, (*process).alterReplicaLogDirs) }

func (p *process) alterReplicaLogDirs(r *Request, req *kmsg.AlterReplicaLogDirsRequest) {
	byTopic := map[string][]kmsg.AlterReplicaLogDirsResponseTopicPartition{}
	for _, dir := range req.Dirs {
		for _, t := range dir.Topics {
			for _, index := range t.Partitions {
				outcome := kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: index, ErrorCode: p.moveReplica(p.image.Topic(t.Topic), index, dir.Dir)}
				byTopic[t.Topic] = append(byTopic[t.Topic], outcome)
			}
		}
	}
	resp := kmsg.NewPtrAlterReplicaLogDirsResponse()
	for _, topic := range sortedKeys(byTopic) {
		resp.Topics = append(resp.Topics, kmsg.AlterReplicaLogDirsResponseTopic{Topic: topic, Partitions: byTopic[topic]})
	}
	r.answer(resp)
}

// moveReplica copies nothing, since a broker's directories share one disk. The wish is kept even for
// a replica that is not here yet: that is how tools choose its directory before they reassign it.
func (p *process) moveReplica(topic *metadata.Topic, index int32, path string) int16 {
	switch {
	case !slices.Contains(p.levels(nil).LogDirs(), path):
		return code.LogDirNotFound
	case p.diskFailed:
		return code.KafkaStorageError
	case topic.Partition(index) == nil:
		return code.UnknownTopicOrPartition
	}
	key := partitionKey{topic.ID, index}
	move := metadata.SetDirectory{Replica: p.replicaID(key), Path: path}
	p.callController(func(c *controller.Controller) { c.Store(move) }, func() {})
	if p.replicas.get(key) == nil {
		return code.ReplicaNotAvailable
	}
	return code.None
}
