package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func init() { serve(kmsg.DescribeTopicPartitions, 0, 0, (*process).describeTopicPartitions) }

func (p *process) describeTopicPartitions(r *Request, req *kmsg.DescribeTopicPartitionsRequest) {
	names := make([]string, len(req.Topics))
	for i, t := range req.Topics {
		names[i] = t.Topic
	}
	var cursor kmsg.DescribeTopicPartitionsRequestCursor
	if req.Cursor != nil {
		if cursor = *req.Cursor; cursor.Partition < 0 || len(names) > 0 && !slices.Contains(names, cursor.Topic) {
			r.answer(refused(req, &code.Error{Code: code.InvalidRequest}))
			return
		}
	}
	if req.Cursor == nil && slices.Contains(names, "") { // Kafka takes it for the topic of the cursor that is not there
		r.refuseWhole(&code.Error{Code: code.UnknownServerError})
		return
	}
	if len(names) == 0 {
		names = p.resourceNames(kmsg.ConfigResourceTypeTopic)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name < cursor.Topic })
	slices.Sort(names)
	room := min(int(req.ResponsePartitionLimit), p.setting("max.request.partition.size.limit").Count())
	r.answer(p.describePage(slices.Compact(names), cursor, max(room, 1)))
}

// describePage describes topics, from the cursor on, until there is no room for more partitions.
func (p *process) describePage(names []string, cursor kmsg.DescribeTopicPartitionsRequestCursor, room int) *kmsg.DescribeTopicPartitionsResponse {
	resp := kmsg.NewPtrDescribeTopicPartitionsResponse()
	for _, name := range names {
		if room == 0 {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			break
		}
		result := kmsg.DescribeTopicPartitionsResponseTopic{Topic: &name, IsInternal: metadata.IsInternal(name), AuthorizedOperations: allTopicOperations}
		topic := p.image.Topic(name)
		if topic == nil {
			if result.ErrorCode = code.UnknownTopicOrPartition; metadata.CheckTopicName(name) != nil {
				result.ErrorCode = code.InvalidTopicException
			}
			resp.Topics = append(resp.Topics, result)
			continue
		}
		var index int32
		if name == cursor.Topic {
			index = cursor.Partition
		}
		for result.TopicID = topic.ID; room > 0 && topic.Partition(index) != nil; index, room = index+1, room-1 {
			result.Partitions = append(result.Partitions, p.describePartition(index, topic.Partition(index)))
		}
		if resp.Topics = append(resp.Topics, result); topic.Partition(index) != nil {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: index}
			break
		}
	}
	return resp
}

func (p *process) describePartition(index int32, state *metadata.Partition) kmsg.DescribeTopicPartitionsResponseTopicPartition {
	d := kmsg.DescribeTopicPartitionsResponseTopicPartition{
		Partition: index, LeaderID: state.Leader, LeaderEpoch: state.LeaderEpoch,
		Replicas: state.Replicas, ISR: state.ISR, OfflineReplicas: p.offlineReplicas(state),
		EligibleLeaderReplicas: append([]int32{}, state.ELR...), LastKnownELR: []int32{},
	}
	if p.image.Unfenced(state.Leader) == nil {
		d.LeaderID = metadata.NoBroker
	}
	if state.LastLeader != metadata.NoBroker {
		d.LastKnownELR = []int32{state.LastLeader}
	}
	return d
}
