package core_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

func TestARequestCannotMultiplyItsAnswerWithoutLimit(t *testing.T) {
	l := newLabWith(t, core.Options{Brokers: 1, Settings: settings(
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", core.AuthorizerSetting+"=on", "super.users=User:ANONYMOUS")})
	for _, name := range []string{metadata.OffsetsTopic, metadata.TransactionsTopic} {
		l.must(l.CreateTopic(l.DefaultTopic(name)))
	}
	l.must(l.CreateTopic(controller.TopicSpec{Name: "wide", Partitions: 100, Factor: 1}))
	c, long, all := l.dial(1), strings.Repeat("x", 4000), make([]int32, 100)
	for i := range all {
		all[i] = int32(i)
		c.send(produceRequest("wide", 1, l.batch(batch.Options{Producer: &batch.Producer{ID: int64(i)}}, "a")))
	}
	c.send(&kmsg.OffsetCommitRequest{Version: 8, Group: "offsets", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: "wide", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Metadata: &long}}},
	}})
	joined := ask[*kmsg.JoinGroupResponse](c, &kmsg.JoinGroupRequest{Version: 3, Group: "classic", SessionTimeoutMillis: 10_000, RebalanceTimeoutMillis: 10_000, ProtocolType: "any",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: []byte(long)}}})
	c.send(&kmsg.SyncGroupRequest{Group: "classic", Generation: joined.Generation, MemberID: joined.MemberID})
	c.send(&kmsg.ConsumerGroupHeartbeatRequest{Group: "modern", SubscribedTopicNames: []string{long}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{}})
	producer := ask[*kmsg.InitProducerIDResponse](c, &kmsg.InitProducerIDRequest{TransactionalID: new("x"), TransactionTimeoutMillis: 60_000})
	l.wantCode(producer.ErrorCode, code.None)
	c.send(&kmsg.AddPartitionsToTxnRequest{TransactionalID: "x", ProducerID: producer.ProducerID, Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "wide", Partitions: all}}})
	c.send(&kmsg.CreateACLsRequest{Version: 1, Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: long, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:a", Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}})

	requests := func(n int) []kmsg.Request {
		return []kmsg.Request{
			&kmsg.DescribeConfigsRequest{Version: 4, Resources: slices.Repeat([]kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}}, n)},
			&kmsg.OffsetFetchRequest{Version: 8, Groups: slices.Repeat([]kmsg.OffsetFetchRequestGroup{{Group: "offsets", MemberEpoch: -1}}, n)},
			&kmsg.DescribeGroupsRequest{Groups: slices.Repeat([]string{"classic"}, n)},
			&kmsg.ConsumerGroupDescribeRequest{Groups: slices.Repeat([]string{"modern"}, n)},
			&kmsg.DescribeTransactionsRequest{TransactionalIDs: slices.Repeat([]string{"x"}, n)},
			&kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "wide", Partitions: make([]int32, n)}}},
			&kmsg.DeleteACLsRequest{Version: 1, Filters: slices.Repeat([]kmsg.DeleteACLsRequestFilter{{
				ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
			}}, n)},
		}
	}
	for _, n := range []int{17_000, 100} {
		for _, request := range requests(n) {
			c := l.dial(1)
			c.send(request)
			l.equal(kmsg.NameForKey(request.Key())+" closes its connection", c.closed, n > 100)
		}
		l.equal("ACLs", len(l.Metadata().ACLs) > 0, n > 100)
	}
}
