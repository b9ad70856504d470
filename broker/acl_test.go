package broker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/code"
)

// aliceAndBob starts one broker with the rules, and returns a connection of each user.
func aliceAndBob(t *testing.T, rules ...string) (c *broker.Cluster, alice, bob *rawConn) {
	c = broker.Start(t, broker.Brokers(1), broker.Topic("orders"), broker.Topic("secret"), broker.Set("sasl.enabled.mechanisms=PLAIN"),
		broker.User("alice", password), broker.User("bob", password), broker.ACL(rules...))
	alice, bob = dialRaw(t, c.Addrs()[0]), dialRaw(t, c.Addrs()[0])
	alice.logIn("alice")
	bob.logIn("bob")
	return c, alice, bob
}

func TestTransactionNeedsItsIDAndEachOfItsTopics(t *testing.T) {
	c, alice, bob := aliceAndBob(t, "allow alice write topic=orders", "allow alice write transactional-id=tx*", "allow bob describe transactional-id=tx1")
	asAlice := kgo.SASL(mechanisms("alice", password)[0])
	wantCause(t, newClient(t, c, asAlice, kgo.TransactionalID("other")).BeginTransaction(), kerr.TransactionalIDAuthorizationFailed)
	wantCause(t, newClient(t, c, asAlice, kgo.TransactionalID("tx2")).BeginTransaction(), nil)
	client := newClient(t, c, asAlice, kgo.TransactionalID("tx1"))
	wantCause(t, client.BeginTransaction(), nil)
	mustProduce(t, client, "a")

	added := alice.roundTrip(&kmsg.AddPartitionsToTxnRequest{Version: 3, TransactionalID: "tx1", Topics: []kmsg.AddPartitionsToTxnRequestTopic{
		{Topic: "orders", Partitions: []int32{0, 1}}, {Topic: "secret", Partitions: []int32{0}},
	}}).(*kmsg.AddPartitionsToTxnResponse).Topics
	equal(t, "codes", []int16{added[0].Partitions[0].ErrorCode, added[0].Partitions[1].ErrorCode, added[1].Partitions[0].ErrorCode},
		[]int16{code.OperationNotAttempted, code.UnknownTopicOrPartition, code.TopicAuthorizationFailed})

	for conn, want := range map[*rawConn][]int{alice: {2, 1}, bob: {1, 0}} {
		listed := conn.roundTrip(kmsg.NewPtrListTransactionsRequest()).(*kmsg.ListTransactionsResponse).TransactionStates
		described := conn.roundTrip(&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"tx1"}}).(*kmsg.DescribeTransactionsResponse).TransactionStates[0]
		equal(t, "transactions and topics seen", []int{len(listed), len(described.Topics)}, want)
	}
	wantCause(t, client.EndTransaction(limited(t), kgo.TryCommit), nil)
}

func TestConsumerGroupIsDescribedOnlyToThoseWhoMaySeeItsTopics(t *testing.T) {
	_, alice, bob := aliceAndBob(t, "allow * read group=g", "allow alice read topic=orders")
	alice.roundTrip(&kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
	joined := alice.roundTrip(&kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: "g", MemberID: "m", RebalanceTimeoutMillis: 1000, SubscribedTopicNames: []string{"orders"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	})
	equal(t, "joining", joined.(*kmsg.ConsumerGroupHeartbeatResponse).ErrorCode, code.None)
	for conn, want := range map[*rawConn][]any{alice: {code.None, "g", 1}, bob: {code.TopicAuthorizationFailed, "g", 0}} {
		group := conn.roundTrip(&kmsg.ConsumerGroupDescribeRequest{Groups: []string{"g"}}).(*kmsg.ConsumerGroupDescribeResponse).Groups[0]
		equal(t, "description", []any{group.ErrorCode, group.Group, len(group.Members)}, want)
	}
}

func TestAnAuthorizerWithoutACLsGetsANotice(t *testing.T) {
	notices := func(options ...broker.Option) (all []string) {
		logf := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
		broker.Start(t, append(options, broker.InMemory(), broker.Logf(logf))...).Reset()
		return all
	}
	authorizer := broker.Set("authorizer.class.name=standard")
	if got := notices(authorizer); len(got) != 1 || !strings.Contains(got[0], "the authorizer is on without ACLs") {
		t.Errorf("the notices are %q", got)
	}
	equal(t, "notices with an ACL", notices(authorizer, broker.ACL("allow * read topic=orders")), nil)
	equal(t, "notices without an authorizer", notices(), nil)
}
