package adminapi

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var describeLogDirsAPI = &frontend.API{
	Key:        kmsg.DescribeLogDirs,
	Versions:   frontend.Versions(1, 5),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Partition: protocol.Fields{"Partition", "Partitions"}},
	Permission: frontend.Needs(frontend.OnCluster(frontend.OpDescribe)).Terse(0),
	Handler:    frontend.Handle(describeLogDirs),
}

// diskBytes is the size reported for each log directory. Nothing enforces it.
const diskBytes = 1 << 40

func describeLogDirs(p *node.Process, r *frontend.Request, req *kmsg.DescribeLogDirsRequest) {
	var asked map[string][]int32
	if req.Topics != nil {
		asked = map[string][]int32{}
	}
	for _, t := range req.Topics {
		asked[t.Topic] = append(asked[t.Topic], t.Partitions...)
	}
	resp := kmsg.NewPtrDescribeLogDirsResponse()
	paths := p.Levels(nil).LogDirs()
	for _, path := range paths {
		resp.Dirs = append(resp.Dirs, describeLogDir(p, paths, path, asked))
	}
	r.Answer(resp)
}

// describeLogDir lists the replicas asked for, or with nil all, that are in one of the directories.
func describeLogDir(
	p *node.Process, paths []string, path string, asked map[string][]int32,
) kmsg.DescribeLogDirsResponseDir {
	dir := kmsg.NewDescribeLogDirsResponseDir()
	if dir.Dir = path; p.DiskFailed {
		dir.ErrorCode = code.KafkaStorageError
		return dir
	}
	dir.TotalBytes, dir.UsableBytes, dir.IsCordoned = diskBytes, diskBytes, isCordoned(p, path)
	byTopic := map[string][]kmsg.DescribeLogDirsResponseDirTopicPartition{}
	for _, part := range p.Replicas.List {
		if paths[max(0, slices.Index(paths, p.Image.Directories[replicaID(p, part.Key)]))] != path {
			continue
		}
		size := int64(batch.Size(part.Log.Batches()))
		if dir.UsableBytes -= size; asked == nil || slices.Contains(asked[part.Topic], part.Key.Index) {
			byTopic[part.Topic] = append(byTopic[part.Topic], kmsg.DescribeLogDirsResponseDirTopicPartition{
				Partition: part.Key.Index, Size: size,
			})
		} else if byTopic[part.Topic] == nil && p.Kafka.ListsEveryTopicInLogDirs {
			byTopic[part.Topic] = nil
		}
	}
	if p.DiskIsFull() {
		dir.UsableBytes = 0
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		dir.Topics = append(dir.Topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: topic, Partitions: byTopic[topic]})
	}
	return dir
}

func replicaID(p *node.Process, key node.Key) metadata.ReplicaID {
	return metadata.ReplicaID{Topic: key.TopicID, Index: key.Index, Broker: p.ID}
}

func isCordoned(p *node.Process, path string) bool {
	return slices.ContainsFunc(p.Setting("cordoned.log.dirs").List(), func(cordoned string) bool {
		return cordoned == path || cordoned == "*"
	})
}
