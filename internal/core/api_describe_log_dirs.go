package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.DescribeLogDirs, 1, 5, (*process).describeLogDirs) }

// diskBytes is the size reported for each log directory. Nothing enforces it.
const diskBytes = 1 << 40

func (p *process) describeLogDirs(r *Request, req *kmsg.DescribeLogDirsRequest) {
	var asked map[string][]int32
	if req.Topics != nil {
		asked = map[string][]int32{}
	}
	for _, t := range req.Topics {
		asked[t.Topic] = append(asked[t.Topic], t.Partitions...)
	}
	resp := kmsg.NewPtrDescribeLogDirsResponse()
	paths := p.levels(nil).LogDirs()
	for _, path := range paths {
		resp.Dirs = append(resp.Dirs, p.describeLogDir(paths, path, asked))
	}
	r.answer(resp)
}

// describeLogDir lists the replicas asked for, or with nil all, that are in one of the directories.
func (p *process) describeLogDir(paths []string, path string, asked map[string][]int32) kmsg.DescribeLogDirsResponseDir {
	dir := kmsg.NewDescribeLogDirsResponseDir()
	if dir.Dir = path; p.diskFailed {
		dir.ErrorCode = code.KafkaStorageError
		return dir
	}
	dir.TotalBytes, dir.UsableBytes, dir.IsCordoned = diskBytes, diskBytes, p.isCordoned(path)
	byTopic := map[string][]kmsg.DescribeLogDirsResponseDirTopicPartition{}
	for _, part := range p.replicas.list {
		if paths[max(0, slices.Index(paths, p.image.Directories[p.replicaID(part.key)]))] != path {
			continue
		}
		size := int64(batch.Size(part.log.Batches()))
		if dir.UsableBytes -= size; asked == nil || slices.Contains(asked[part.topic], part.key.index) {
			byTopic[part.topic] = append(byTopic[part.topic], kmsg.DescribeLogDirsResponseDirTopicPartition{
				Partition: part.key.index, Size: size,
			})
		} else if byTopic[part.topic] == nil && p.cluster.release.ListsEveryTopicInLogDirs {
			byTopic[part.topic] = nil
		}
	}
	for _, topic := range sortedKeys(byTopic) {
		dir.Topics = append(dir.Topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: topic, Partitions: byTopic[topic]})
	}
	return dir
}

func (p *process) replicaID(key partitionKey) metadata.ReplicaID {
	return metadata.ReplicaID{Topic: key.topicID, Index: key.index, Broker: p.id}
}

func (p *process) isCordoned(path string) bool {
	return slices.ContainsFunc(p.setting("cordoned.log.dirs").List(), func(cordoned string) bool { return cordoned == path || cordoned == "*" })
}
