package broker_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func readsCommitted(topic string) []kgo.Opt {
	return []kgo.Opt{kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted())}
}

func beginWith(t *testing.T, client *kgo.Client, values ...string) {
	t.Helper()
	equal(t, "beginning", client.BeginTransaction(), nil)
	mustProduce(t, client, values...)
	// franz-go sends a topic's first records before it stores the topic's partitions. Until it has,
	// EndTransaction takes the transaction for empty, and returns nil without ending it.
	eventually(t, func() string {
		if leader, _, _ := client.PartitionLeader("orders", 0); leader < 0 {
			return "the client does not know the partitions of orders"
		}
		return ""
	})
}

func TestConsumerReadsOnlyCommittedTransactions(t *testing.T) {
	c := orders(t)
	producer := newClient(t, c, kgo.TransactionalID("billing"))
	for _, value := range []string{"a", "aborted", "b"} {
		beginWith(t, producer, value)
		equal(t, "ending", producer.EndTransaction(limited(t), value != "aborted"), nil)
	}
	equal(t, "values", poll(t, newClient(t, c, readsCommitted("orders")...), 2), []string{"a", "b"})
	equal(t, "aborted and lost", []int{c.Audit().Aborted, c.Audit().Lost}, []int{1, 0})
}

func TestOnlyExpiringFencesARealProducer(t *testing.T) {
	c := orders(t)
	producer := newClient(t, c, kgo.TransactionalID("all"))
	beginWith(t, producer, "a")
	c.Advance(time.Hour)
	c.Run(limited(t), "expect transaction all state=Ongoing partitions=orders/0\nexpect partition orders/0 last-stable=0 high-watermark=1")
	c.ExpireTransaction("all")
	equal(t, "state", c.Transaction("all").State, "CompleteAbort")
	equal(t, "last stable offset", c.LastStable("orders", 0), 2)
	if err := producer.EndTransaction(limited(t), kgo.TryCommit); !errors.Is(err, kerr.ProducerFenced) {
		t.Fatalf("the commit returned %v", err)
	}
}

func TestReadProcessWriteSurvivesAMoveOfItsCoordinator(t *testing.T) {
	c := orders(t)
	c.CreateTopic("invoices")
	c.Seed("orders", "a", "b")
	session, err := kgo.NewGroupTransactSession(append(readsCommitted("orders"),
		kgo.SeedBrokers(c.Addrs()...), kgo.TransactionalID("billing-1"), kgo.ConsumerGroup("billing"), kgo.RequireStableFetchOffsets(),
		kgo.DefaultProduceTopic("invoices"), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }), kgo.MetadataMinAge(10*time.Millisecond),
	)...)
	equal(t, "starting", err, nil)
	defer session.Close()

	beginWith(t, session.Client(), strings.Join(poll(t, session.Client(), 2), "+"))
	before := c.Transaction("billing-1").Coordinator
	c.Run(limited(t), "expect broker txn-coordinator:billing-1 state=running")
	c.Elect("__transaction_state", 45, before%3+1)
	equal(t, "coordinator", c.Transaction("billing-1").Coordinator, before%3+1)
	committed, err := session.End(limited(t), kgo.TryCommit)
	equal(t, "committed, and error", []any{committed, err}, []any{true, nil})
	c.WaitTransaction(limited(t), "billing-1", "CompleteCommit")
	equal(t, "offset", c.GroupOffset("billing", "orders", 0).Committed, 2)
	equal(t, "invoices", poll(t, newClient(t, c, readsCommitted("invoices")...), 1), []string{"a+b"})
}

func TestExpiringAnUnknownTransactionSuggestsAKnownOne(t *testing.T) {
	c, err := broker.New(broker.Topic("orders"))
	equal(t, "starting", err, nil)
	defer c.Close()
	beginWith(t, newClient(t, c, kgo.TransactionalID("billing")), "a")
	if err := c.ExpireTransaction("biling"); err == nil || !strings.Contains(err.Error(), `did you mean "billing"?`) {
		t.Fatalf("got %v", err)
	}
	equal(t, "expiring all", c.ExpireTransactions(), nil)
	equal(t, "state", c.Transaction("billing").State, "CompleteAbort")
}
