package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
)

// visible returns the items whose resource the client may describe.
func visible[T any](g *guard, items []T, resource func(T) acl.Resource) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !g.allows(opDescribe, resource(item)) })
}

func censorOffsets(g *guard, resp *kmsg.OffsetFetchResponse) {
	resp.Topics = visible(g, resp.Topics, func(t kmsg.OffsetFetchResponseTopic) acl.Resource { return acl.Topic(t.Topic) })
	for i := range resp.Groups {
		resp.Groups[i].Topics = slices.DeleteFunc(resp.Groups[i].Topics, func(t kmsg.OffsetFetchResponseGroupTopic) bool {
			name := g.request.topicName(t.Topic, t.TopicID)
			return name != "" && !g.allows(opDescribe, acl.Topic(name))
		})
	}
}

func censorGroups(g *guard, resp *kmsg.DescribeGroupsResponse) {
	for i := range resp.Groups {
		g.limit(&resp.Groups[i].AuthorizedOperations, acl.Group(resp.Groups[i].Group))
	}
}

// censorConsumerGroups refuses a whole group if its assignments would reveal a topic.
func censorConsumerGroups(g *guard, resp *kmsg.ConsumerGroupDescribeResponse) {
	for i := range resp.Groups {
		group := &resp.Groups[i]
		g.limit(&group.AuthorizedOperations, acl.Group(group.Group))
		for _, m := range group.Members {
			for _, t := range slices.Concat(m.Assignment.TopicPartitions, m.TargetAssignment.TopicPartitions) {
				if err := g.require(opDescribe, acl.Topic(t.Topic)); err != nil {
					entry{rootOf(group).Value, "Groups"}.fail(err)
				}
			}
		}
	}
}

func censorGroupList(g *guard, resp *kmsg.ListGroupsResponse) {
	if !g.allows(opDescribe, acl.Cluster) {
		resp.Groups = visible(g, resp.Groups, func(group kmsg.ListGroupsResponseGroup) acl.Resource { return acl.Group(group.Group) })
	}
}

func censorTransactions(g *guard, resp *kmsg.DescribeTransactionsResponse) {
	for i := range resp.TransactionStates {
		state := &resp.TransactionStates[i]
		state.Topics = visible(g, state.Topics, func(t kmsg.DescribeTransactionsResponseTransactionStateTopic) acl.Resource { return acl.Topic(t.Topic) })
	}
}

func censorTransactionList(g *guard, resp *kmsg.ListTransactionsResponse) {
	resp.TransactionStates = visible(g, resp.TransactionStates, func(s kmsg.ListTransactionsResponseTransactionState) acl.Resource {
		return acl.TransactionalID(s.TransactionalID)
	})
}

func censorNewTopics(g *guard, resp *kmsg.CreateTopicsResponse) {
	for i := range resp.Topics {
		if t := &resp.Topics[i]; t.ErrorCode == code.None && !g.allows(opDescribeConfigs, acl.Topic(t.Topic)) {
			t.ConfigErrorCode, t.NumPartitions, t.ReplicationFactor, t.Configs = code.TopicAuthorizationFailed, -1, -1, t.Configs[:0]
		}
	}
}

func censorTopicPartitions(g *guard, resp *kmsg.DescribeTopicPartitionsResponse) {
	resource := func(t kmsg.DescribeTopicPartitionsResponseTopic) acl.Resource {
		return acl.Topic(rootOf(&t).text("Topic"))
	}
	resp.Topics = visible(g, resp.Topics, resource)
	for i, t := range resp.Topics {
		g.limit(&resp.Topics[i].AuthorizedOperations, resource(t))
	}
	cursor := resp.NextCursor
	if cursor == nil || g.allows(opDescribe, acl.Topic(cursor.Topic)) {
		return
	}
	// The cursor must not name a hidden topic, so it moves on to the next that is not.
	resp.NextCursor = nil
	for _, topic := range g.image.Topics() {
		if topic.Name > cursor.Topic && g.allows(opDescribe, acl.Topic(topic.Name)) {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: topic.Name}
			return
		}
	}
}

func censorCluster(g *guard, resp *kmsg.DescribeClusterResponse) {
	g.limit(&resp.ClusterAuthorizedOperations, acl.Cluster)
}
