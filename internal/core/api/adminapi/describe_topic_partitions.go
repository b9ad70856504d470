package adminapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

var describeTopicPartitionsAPI = &frontend.API{
	Key:        kmsg.DescribeTopicPartitions,
	Versions:   frontend.Versions(0, 0),
	Shape:      &protocol.Shape{Topic: protocol.Fields{"Topic"}, Other: protocol.Fields{"Cursor"}},
	Permission: frontend.Censored(frontend.Needs(frontend.OnTopics(frontend.OpDescribe)), censorTopicPartitions),
	Handler:    frontend.Handle(describeTopicPartitions),
}

func describeTopicPartitions(p *node.Process, r *frontend.Request, req *kmsg.DescribeTopicPartitionsRequest) {
	names := make([]string, len(req.Topics))
	for i, t := range req.Topics {
		names[i] = t.Topic
	}
	var cursor kmsg.DescribeTopicPartitionsRequestCursor
	if req.Cursor != nil {
		if cursor = *req.Cursor; cursor.Partition < 0 || len(names) > 0 && !slices.Contains(names, cursor.Topic) {
			r.RefuseWhole(&code.Error{Code: code.InvalidRequest})
			return
		}
	}
	if req.Cursor == nil && slices.Contains(names, "") { // Kafka takes it for the topic of the cursor that is not there
		r.RefuseWhole(&code.Error{Code: code.UnknownServerError})
		return
	}
	if len(names) == 0 {
		names = resourceNames(p, kmsg.ConfigResourceTypeTopic)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name < cursor.Topic })
	slices.Sort(names)
	room := min(int(req.ResponsePartitionLimit), p.Setting("max.request.partition.size.limit").Count())
	r.Answer(describePage(p, slices.Compact(names), cursor, max(room, 1)))
}

// describePage describes topics, from the cursor on, until there is no room for more partitions.
func describePage(
	p *node.Process, names []string, cursor kmsg.DescribeTopicPartitionsRequestCursor, room int,
) *kmsg.DescribeTopicPartitionsResponse {
	resp := kmsg.NewPtrDescribeTopicPartitionsResponse()
	for _, name := range names {
		if room == 0 {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			break
		}
		result := kmsg.DescribeTopicPartitionsResponseTopic{
			Topic: &name, IsInternal: metadata.IsInternal(name), AuthorizedOperations: allTopicOperations,
		}
		topic := p.Image.Topic(name)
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
			result.Partitions = append(result.Partitions, describePartition(p, index, topic.Partition(index)))
		}
		if resp.Topics = append(resp.Topics, result); topic.Partition(index) != nil {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: index}
			break
		}
	}
	return resp
}

func describePartition(
	p *node.Process, index int32, state *metadata.Partition,
) kmsg.DescribeTopicPartitionsResponseTopicPartition {
	d := kmsg.DescribeTopicPartitionsResponseTopicPartition{
		Partition: index, LeaderID: state.Leader, LeaderEpoch: state.LeaderEpoch,
		Replicas: state.Replicas, ISR: state.ISR, OfflineReplicas: offlineReplicas(p, state),
		EligibleLeaderReplicas: append([]int32{}, state.ELR...), LastKnownELR: []int32{},
	}
	if p.Image.Unfenced(state.Leader) == nil {
		d.LeaderID = metadata.NoBroker
	}
	if state.LastLeader != metadata.NoBroker {
		d.LastKnownELR = []int32{state.LastLeader}
	}
	return d
}

func censorTopicPartitions(g *frontend.Guard, resp *kmsg.DescribeTopicPartitionsResponse) {
	resource := func(t kmsg.DescribeTopicPartitionsResponseTopic) acl.Resource {
		return acl.Topic(*cmp.Or(t.Topic, new("")))
	}
	resp.Topics = frontend.Visible(g, resp.Topics, resource)
	for i, t := range resp.Topics {
		g.Limit(&resp.Topics[i].AuthorizedOperations, resource(t))
	}
	cursor := resp.NextCursor
	if cursor == nil || g.Allows(frontend.OpDescribe, acl.Topic(cursor.Topic)) {
		return
	}
	// The cursor must not name a hidden topic, so it moves on to the next that is not.
	resp.NextCursor = nil
	for _, topic := range g.Image.Topics() {
		if topic.Name > cursor.Topic && g.Allows(frontend.OpDescribe, acl.Topic(topic.Name)) {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: topic.Name}
			return
		}
	}
}
