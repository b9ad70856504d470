package broker_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

var smallCoordinators = broker.Set("offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1")

func topicValues(records []broker.TopicRecord) (values []string) {
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

func transact(t *testing.T, client *kgo.Client, value string) {
	t.Helper()
	equal(t, "error of a begin", client.BeginTransaction(), nil)
	mustProduce(t, client, value)
	equal(t, "error of a commit", client.EndTransaction(limited(t), kgo.TryCommit), nil)
}

func TestLiveClientsPassThroughAClear(t *testing.T) {
	c := broker.Start(t, smallCoordinators, broker.Topic("orders"), broker.Init("check-invariants"))
	idempotent := newClient(t, c, kgo.StopProducerOnDataLossDetected())
	transactional := newClient(t, c, kgo.TransactionalID("till"), kgo.TransactionTimeout(patience))
	consumer := newClient(t, c, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(20*time.Millisecond))
	var generation int32
	for round := range 3 {
		a, b := fmt.Sprint("a", round), fmt.Sprint("b", round)
		mustProduce(t, idempotent, a)
		transact(t, transactional, b)
		equal(t, "consumed", poll(t, consumer, 2), []string{a, b})
		equal(t, "stored", topicValues(c.TopicRecords("orders")), []string{a, b})
		equal(t, "error of a commit", consumer.CommitUncommittedOffsets(limited(t)), nil)
		c.AssertClean()
		equal(t, "acknowledged", c.Audit().Acknowledged, 2)
		if round == 0 {
			generation = c.Group("billing").Generation
		}
		c.Clear()
		equal(t, "audit", c.Audit(), audit.Report{})
		equal(t, "stored", c.TopicRecords("orders"), nil)
	}
	equal(t, "generation", c.Group("billing").Generation, generation)
	equal(t, "log end", c.Partition("orders", 0).LogEnd, 9)
}

func TestAConsumerThatIsBehindIsNotOutOfRangeAfterAClear(t *testing.T) {
	c := orders(t)
	c.Seed("orders", "a", "b", "c")
	c.Clear()
	c.Seed("orders", "d")
	from1 := map[string]map[int32]kgo.Offset{"orders": {0: kgo.NoResetOffset().At(1)}}
	consumer := newClient(t, c, kgo.ConsumePartitions(from1), kgo.ConsumeResetOffset(kgo.NoResetOffset()))
	equal(t, "consumed", poll(t, consumer, 1), []string{"d"})

	c.Seed("orders", "e")
	c.Trim("orders", 0, 4)
	consumer = newClient(t, c, kgo.ConsumePartitions(from1), kgo.ConsumeResetOffset(kgo.NoResetOffset()))
	if err := consumer.PollFetches(limited(t)).Err(); !errors.Is(err, kerr.OffsetOutOfRange) {
		t.Errorf("behind a trim, a consumer got %v", err)
	}
}

func TestAClearAbortsOnlyAbandonedTransactions(t *testing.T) {
	c := broker.Start(t, smallCoordinators, broker.Topic("orders"))
	live := newClient(t, c, kgo.TransactionalID("live"), kgo.TransactionTimeout(patience))
	equal(t, "error of a begin", live.BeginTransaction(), nil)
	mustProduce(t, live, "a")
	c.Clear()
	mustProduce(t, live, "b")
	equal(t, "error of a commit", live.EndTransaction(limited(t), kgo.TryCommit), nil)
	equal(t, "stored", topicValues(c.TopicRecords("orders")), []string{"b"})
	c.AssertClean()

	equal(t, "error of a begin", live.BeginTransaction(), nil)
	mustProduce(t, live, "c")
	c.Disconnect(1, 2, 3)
	live.Close()
	c.Clear()
	c.Seed("orders", "d")
	equal(t, "stored", topicValues(c.TopicRecords("orders")), []string{"d"})
	equal(t, "audit", c.Audit(), audit.Report{})
}

func TestAClearEndsAHangingTransaction(t *testing.T) {
	c := broker.Start(t, smallCoordinators, broker.Topic("orders"))
	producer := newClient(t, c, kgo.TransactionalID("till"), kgo.TransactionTimeout(patience))
	equal(t, "error of a begin", producer.BeginTransaction(), nil)
	mustProduce(t, producer, "a")
	c.Recreate("__transaction_state")
	equal(t, "hanging", c.Audit().HangingTransactions, 1)
	c.Clear()
	c.Seed("orders", "b")
	equal(t, "stored", topicValues(c.TopicRecords("orders")), []string{"b"})
	equal(t, "audit", c.Audit(), audit.Report{})
}

func TestAShareGroupPassesThroughAClear(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), smallCoordinators, broker.Topic("orders"))
	c.Run(t.Context(), `set-group workers share.auto.offset.reset=earliest
		produce orders count=2
		consume orders share=workers ack=release for=10s
		expect audit archived=2
		produce orders count=2
		clear
		produce orders
		consume orders share=workers
		expect group workers lag=0
		expect audit acknowledged=1 findings=0`)
}

func TestAClearReplacesABadCertificate(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), broker.TLS(), broker.Topic("orders"))
	c.Run(t.Context(), "rotate-cert expired\nclear\nproduce orders\nexpect audit acknowledged=1")
}

func TestAClearMendsWhateverATestHasLeft(t *testing.T) {
	const loss = "stall 2 3\nproduce orders acks=1 count=2\nkill 1\nsettle\nexpect audit lost=2 harm=2\n"
	for _, left := range []string{
		loss, "kill all", "powerloss all", "wipe all", "stop 1 2", "pause 1 for=1h", "fail-disk 1", "kill controller",
		"pause controller\nkill 1", "isolate 1\nsettle", "blackhole 2", "fill-disk 1", "corrupt orders/0 0",
		"inject produce error=INVALID_RECORD", "freeze-metadata 2\nelect orders/0 broker=2", "remove-broker 3",
		"chaos background\nproduce orders background\nadvance 20s", "set orders cleanup.policy=compact",
		"stop 2 3\nproduce orders acks=1\nwipe 1",
	} {
		t.Run(strings.ReplaceAll(left, "\n", ";"), func(t *testing.T) {
			c := broker.Start(t, broker.ManualClock(), smallCoordinators, broker.Topic("orders", broker.Replicas(1, 2, 3)))
			c.Run(t.Context(), "check-invariants\nproduce orders key=k count=3\nconsume orders group=billing\n"+left)
			c.Clear()
			equal(t, "audit", c.Audit(), audit.Report{})
			equal(t, "requests", c.Requests(), nil)
			c.Run(t.Context(), "produce orders key=k value=new\nconsume orders group=billing\nkill all\nstart all\nsettle")
			equal(t, "stored", topicValues(c.TopicRecords("orders")), []string{"new"})
			c.Run(t.Context(), "expect audit acknowledged=1 harm=0")
		})
	}
	t.Run("and the next loss is found", func(t *testing.T) {
		c := orders(t)
		c.Run(t.Context(), loss+"clear\nelect orders/0 broker=1\n"+loss)
	})
}

func TestAClearSparesWhatIsToBeKept(t *testing.T) {
	c, err := broker.New(broker.ManualClock(), broker.Topics([]string{"orders", "prices", "_schemas"}))
	equal(t, "error", err, nil)
	defer c.Close()
	for _, topic := range c.Topics() {
		c.Seed(topic.Name, "a")
	}
	if err := c.Clear("price"); err == nil || len(c.TopicRecords("orders")) != 1 {
		t.Fatalf("a mistyped topic gave %v, and left %v", err, c.TopicRecords("orders"))
	}
	equal(t, "error", c.Clear("prices"), nil)
	for topic, want := range map[string]int{"orders": 0, "prices": 1, "_schemas": 1} {
		equal(t, "records of "+topic, len(c.TopicRecords(topic)), want)
	}
}

func TestATransactionalProducerIsToldOfAResetAtOnce(t *testing.T) {
	c := broker.Start(t, smallCoordinators, broker.Topic("orders"))
	producer := newClient(t, c, kgo.TransactionalID("till"))
	transact(t, producer, "a")
	c.Reset()
	c.Reset() // it may sleep through several
	equal(t, "coordinators", len(c.Topic("__transaction_state").Partitions), 1)
	equal(t, "leader epoch", c.Partition("orders", 0).LeaderEpoch, 1)
	err := producer.BeginTransaction()
	if err == nil {
		err = errors.Join(<-send(t, producer, "b"), producer.EndTransaction(limited(t), kgo.TryCommit))
	}
	if err == nil {
		t.Error("a producer that the cluster does not know has committed")
	}
	for _, count := range c.Requests() {
		equal(t, "requests to try again", count.Errors[faults.CodeNotEnoughReplicas], 0)
	}
}

func TestAClearMendsCorruptBatches(t *testing.T) {
	broker.Start(t).Run(limited(t), `
		topic stuck replicas=1,2,3 min.insync.replicas=2
		topic kept replicas=1,2,3
		produce kept value=a
		stall 2 3
		produce stuck acks=1
		corrupt stuck/0 0
		corrupt kept/0 0
		clear keep=kept
		expect partition stuck/0 records=0 isr=1,2,3
		consume kept
		expect rows values=a
		expect audit harm=0 corrupt-copy=0`)
}

func TestAClearReplacesTheBadCertificateOfBrokersToCome(t *testing.T) {
	broker.Start(t, broker.TLS()).Run(limited(t), `
		rotate-cert expired
		rotate-cert broker=1
		clear
		add-broker
		topic orders replicas=4
		produce orders timeout=5s
		expect result acknowledged=1`)
}
