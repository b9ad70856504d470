package protocol

import (
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

// topic is named both ways, since newer request versions take the id.
type topic struct {
	name string
	id   [16]byte
}

// Replica lists. Unless a case says otherwise, broker 1 leads.
var (
	everywhere = []int32{1, 2, 3}
	onlyFirst  = []int32{1}
)

func newTopic(name string, replicas [][]int32, settings ...string) kmsg.CreateTopicsRequestTopic {
	created := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: observe.Assignment(replicas...)}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		created.Configs = append(created.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return created
}

func createTopics(version int16, topics ...kmsg.CreateTopicsRequestTopic) *kmsg.CreateTopicsRequest {
	return &kmsg.CreateTopicsRequest{Version: version, TimeoutMillis: 60_000, Topics: topics}
}

// placedTopic creates a topic with these replicas for each partition, and waits until all brokers know it.
func (s *session) placedTopic(suffix string, replicas [][]int32, settings ...string) topic {
	request := createTopics(7, newTopic(s.Name(suffix), replicas, settings...))
	created := quietly(s, 1, request).Topics[0]
	if created.ErrorCode != 0 {
		panic(observe.Stopped("cannot create " + suffix + ": " + strings.Join(settings, " ")))
	}
	if !s.target.leadsAsAssigned(created.Topic, replicas) {
		// Moving the leaders would change their epochs.
		quietly(s, 1, deleteTopics(5, created.Topic))
		return s.placedTopic(suffix, replicas, settings...)
	}
	s.Sync()
	return topic{name: created.Topic, id: created.TopicID}
}

// topic creates "t", with one partition on broker 1 alone, where a write is committed at once.
func (s *session) topic(settings ...string) topic {
	return s.placedTopic("t", [][]int32{onlyFirst}, settings...)
}

// replicatedTopic creates "t", with one partition on all brokers.
func (s *session) replicatedTopic(settings ...string) topic {
	return s.placedTopic("t", [][]int32{everywhere}, settings...)
}

// wideTopic creates "t", with two partitions on broker 1.
func (s *session) wideTopic(settings ...string) topic {
	return s.placedTopic("t", [][]int32{onlyFirst, onlyFirst}, settings...)
}

// missingTopic names a topic that does not exist.
func (s *session) missingTopic() topic {
	return topic{name: s.Name("missing"), id: [16]byte{0: 7, 15: 7}}
}

// stamped is a record at a time after T0.
func stamped(millis int64, value string) batch.Record {
	return batch.Record{Timestamp: observe.T0 + millis, Value: []byte(value)}
}

func encode(options batch.Options, records ...batch.Record) []byte {
	for i := range records {
		records[i].Offset = int64(i)
	}
	return batch.Build(options, records...).Bytes
}

func batchOf(options batch.Options, values ...string) []byte {
	var records []batch.Record
	for i, value := range values {
		records = append(records, stamped(int64(i), value))
	}
	return encode(options, records...)
}

// records is a plain batch.
func records(values ...string) []byte { return batchOf(batch.Options{}, values...) }

// altered changes a batch's header or records, and mends its length and CRC.
func altered(encoded []byte, change func(*kmsg.RecordBatch)) []byte {
	const lengthAt, crcAt, checkedFrom = 8, 17, 21
	var header kmsg.RecordBatch
	_ = header.ReadFrom(encoded)
	change(&header)
	encoded = header.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthAt-4))
	binary.BigEndian.PutUint32(encoded[crcAt:], crc32.Checksum(encoded[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded
}

// with changes a request that a helper made.
func with[R kmsg.Request](request R, change func(R)) R {
	change(request)
	return request
}

// at sets the version of a request that a helper made.
func at[R kmsg.Request](version int16, request R) R {
	request.SetVersion(version)
	return request
}

func (t topic) produce(partition int32, encoded []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: t.name, TopicID: t.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: encoded}}},
	}}
}

// fill writes batches to partition 0 on broker 1, and writes nothing down.
func (s *session) fill(t topic, batches ...[]byte) {
	for _, encoded := range batches {
		if quietly(s, 1, t.produce(0, encoded)).Topics[0].Partitions[0].ErrorCode != 0 {
			panic(observe.Stopped("cannot write to " + t.name))
		}
	}
}

func fetchFrom(partition int32, offset int64) kmsg.FetchRequestTopicPartition {
	from := kmsg.NewFetchRequestTopicPartition()
	from.Partition, from.FetchOffset, from.PartitionMaxBytes = partition, offset, 1<<20
	return from
}

func (t topic) fetchAll(partitions ...kmsg.FetchRequestTopicPartition) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version = 12
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: partitions}}
	return request
}

// fetch reads partition 0 without waiting.
func (t topic) fetch(offset int64) *kmsg.FetchRequest { return t.fetchAll(fetchFrom(0, offset)) }

func (t topic) fetchCommitted(offset int64) *kmsg.FetchRequest {
	return with(t.fetch(offset), func(r *kmsg.FetchRequest) { r.IsolationLevel = 1 })
}

// The special timestamps of ListOffsets.
const latest, earliest, highestTimestamp = -1, -2, -3

func (t topic) listOffset(timestamp int64) *kmsg.ListOffsetsRequest {
	return &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, TimeoutMillis: 30_000, Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: t.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: timestamp, MaxNumOffsets: 1}}},
	}}
}

func (t topic) deleteRecords(partition int32, offset int64) *kmsg.DeleteRecordsRequest {
	return &kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: 30_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: t.name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition, Offset: offset}}},
	}}
}

func (t topic) epochEnd(epoch, current int32) *kmsg.OffsetForLeaderEpochRequest {
	return &kmsg.OffsetForLeaderEpochRequest{Version: 4, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
		{Topic: t.name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{LeaderEpoch: epoch, CurrentLeaderEpoch: current}}},
	}}
}

func metadataOf(names ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return request
}

func (t topic) reassign(partition int32, replicas []int32) *kmsg.AlterPartitionAssignmentsRequest {
	return &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: 60_000, AllowReplicationFactorChange: true, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: t.name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition, Replicas: replicas}}},
	}}
}

// The kinds of election.
const preferred, unclean = 0, 1

func (t topic) elect(kind int8, partitions ...int32) *kmsg.ElectLeadersRequest {
	return &kmsg.ElectLeadersRequest{Version: 2, ElectionType: kind, TimeoutMillis: 60_000, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: t.name, Partitions: partitions}}}
}

// moveLeader makes broker 2 lead partition 0 of a replicated topic, in leader epoch 1, and waits until
// its high watermark has reached the end of its log.
func (s *session) moveLeader(t topic) {
	if s.target.leaders != nil {
		_ = s.target.leaders.MoveTopicPartition(t.name, 0, 2)
		return
	}
	quietly(s, 1, t.reassign(0, []int32{2, 1, 3}))
	quietly(s, 1, t.elect(preferred, 0))
	s.Sync()
	await(s, 2, t.listOffset(latest), func(r *kmsg.ListOffsetsResponse) bool { return r.Topics[0].Partitions[0].ErrorCode == 0 })
}
