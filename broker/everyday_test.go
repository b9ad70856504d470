package broker_test

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, and wanted one with %q", err, text)
	}
}

func withoutTest(t *testing.T, options ...broker.Option) *broker.Cluster {
	t.Helper()
	c, err := broker.New(options...)
	equal(t, "error", err, nil)
	t.Cleanup(c.Close)
	return c
}

func TestCommittedRecordsStayReadableWhileTheirLeaderIsDead(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), broker.Topic("orders", broker.Replicas(1, 2, 3)))
	c.Run(t.Context(), `produce orders value=a
		produce orders value=aborted transaction=x abort
		produce orders value=b transaction=x
		stall 2 3
		produce orders value=unreplicated acks=1`)
	for _, steps := range []string{"kill 1", "kill 2 3", "settle"} {
		c.Run(t.Context(), steps)
		equal(t, "after "+steps, c.CommittedValues("orders", 0), []string{"a", "b"})
		records, _ := c.WaitRecords(limited(t), "orders", 2)
		equal(t, "the wait after "+steps, records, c.TopicRecords("orders"))
	}
}

func TestCommittedRecordsStayReadableWhileTheirLeaderHasLostThem(t *testing.T) {
	for _, fault := range []string{"wipe 1", "powerloss 1", "wipe 1\nstart 1"} {
		c := broker.Start(t, broker.ManualClock(), broker.Topic("orders", broker.Replicas(1, 2, 3)))
		c.Run(t.Context(), "produce orders value=a\nproduce orders value=b\n"+fault)
		equal(t, "after "+fault, c.CommittedValues("orders", 0), []string{"a", "b"})
	}
}

func TestRecordsInThePlaceOfLostOnesAreNotTakenForCommitted(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), broker.Topic("orders", broker.Replicas(1, 2), "min.insync.replicas=1"))
	c.Run(t.Context(), `produce orders value=lost count=3
		powerloss 1 2
		start 1 2
		settle
		stall followers:orders/0
		produce orders value=unreplicated acks=1
		kill leader:orders/0`)
	equal(t, "records", len(c.TopicRecords("orders")), 0)
}

func TestSeededRecordsKeepTheirBytes(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders", broker.Partitions(2)))
	at := time.UnixMilli(time.Now().UnixMilli() - 5)
	binary := broker.Record{
		Key: []byte{0xff, 0}, Value: []byte("\"$x\"\n\xc3"), Timestamp: at,
		Headers: []broker.Header{{Key: "é", Value: []byte{1}}, {Key: "é"}},
	}
	c.SeedPartition("orders", 1, binary)
	c.SeedRecords("orders", broker.Record{Key: []byte{}}, broker.Record{Key: []byte{}, Value: []byte{}})
	got, _ := c.WaitRecord(limited(t), "orders", func(r broker.TopicRecord) bool { return len(r.Headers) > 0 })
	equal(t, "record", got, broker.TopicRecord{Partition: 1, Record: binary})
	var nulls []bool
	for _, r := range c.TopicRecords("orders") {
		if r.Key != nil && len(r.Key) == 0 {
			nulls = append(nulls, r.Value == nil)
		}
	}
	equal(t, "null values", nulls, []bool{true, false})
}

func TestWaitsForRecordsSeeOnlyWhatIsCommitted(t *testing.T) {
	c := withoutTest(t, smallCoordinators)
	arrived := make(chan []broker.TopicRecord)
	go func() {
		records, _ := c.WaitRecords(limited(t), "orders", 2)
		arrived <- records
	}()
	c.CreateTopic("orders")
	producer := newClient(t, c, kgo.TransactionalID("till"))
	equal(t, "error of a begin", producer.BeginTransaction(), nil)
	mustProduce(t, producer, "aborted")
	c.Seed("orders", "a")
	equal(t, "behind an open transaction", c.TopicRecords("orders"), nil)
	equal(t, "error of an abort", producer.EndTransaction(limited(t), kgo.TryAbort), nil)
	transact(t, producer, "b")
	equal(t, "values", topicValues(<-arrived), []string{"a", "b"})

	ended, end := context.WithCancel(t.Context())
	end()
	_, err := c.WaitRecords(ended, "orders", 3)
	failsWith(t, err, "waiting for 3 records of orders: context canceled, and it has 2")
	_, err = c.WaitRecord(ended, "orders", func(broker.TopicRecord) bool { return false })
	failsWith(t, err, "none of its 2 matches")
}

func TestOutputAndAssertClean(t *testing.T) {
	c := withoutTest(t, broker.ManualClock(), broker.Topic("orders", broker.Replicas(1, 2, 3)))
	equal(t, "error", c.AssertClean(), nil)
	printed, err := c.Output(t.Context(), "stall 2 3\nproduce orders acks=1\nkill 1\nexpect audit harm=0")
	failsWith(t, err, "undecided")
	if !strings.Contains(printed, "acknowledged") {
		t.Errorf("produce has printed %q", printed)
	}
	c.Settle()
	failsWith(t, c.AssertClean(), "lost=1")
	equal(t, "error", c.AssertClean(audit.Duplicated), nil)
}

func TestTopicsCanBeDescribedShuffledAndDeleted(t *testing.T) {
	c := broker.Start(t, broker.Topics([]string{"b", "a"}, broker.Partitions(4), broker.Replication(2), "retention.ms=5000"))
	before := c.Topic("a")
	equal(t, "settings", before.Settings, map[string]string{"retention.ms": "5000"})
	equal(t, "partitions", len(before.Partitions), 4)
	c.ShuffleLeaders()
	for i, p := range c.Topic("a").Partitions {
		equal(t, "leader", p.Leader, before.Partitions[i].Replicas[1])
	}
	c.DeleteTopic("a")
	if left := c.Topics(); len(left) != 1 || left[0].Name != "b" || left[0].ID == before.ID {
		t.Errorf("%+v are left", left)
	}
}

func TestAClusterInTheShapeOfKfake(t *testing.T) {
	listens := 0
	listen := func(network, address string) (net.Listener, error) {
		listens++
		return net.Listen(network, address)
	}
	c := broker.Start(t, broker.IDsFromZero(), broker.ClusterID("mine"), broker.Listen(listen), smallCoordinators,
		broker.MaxVersions(kversion.V2_8_0()), broker.Set("0:broker.rack=a"), broker.Init("check-invariants"),
		broker.Topic("orders", broker.Replicas(0, 1, 2)))
	client := newClient(t, c, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"))
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(limited(t), client)
	equal(t, "error", err, nil)
	equal(t, "metadata", []any{*metadata.ClusterID, metadata.Version, len(metadata.Brokers)}, []any{"mine", int16(11), 3})
	equal(t, "first broker", c.Brokers()[0].ID, 0)

	c.Inject(faults.Inject{API: faults.APIProduce, Error: faults.CodeInvalidRecord, Brokers: []int32{0}, Count: 1})
	if err := <-send(t, client, "refused"); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("got %v", err)
	}
	mustProduce(t, client, "a")
	c.Stop(0)
	mustProduce(t, client, "b")
	c.Start(0)
	equal(t, "consumed", poll(t, client, 2), []string{"a", "b"})
	group, _ := c.WaitGroup(limited(t), "billing", func(g broker.Group) bool { return len(g.Members) == 1 })
	equal(t, "group", group.Name, "billing")
	c.WaitISR(limited(t), "orders", 0, 0, 1, 2)
	c.AssertClean()
	equal(t, "calls of listen", listens, 4)
}

func TestBrokerZeroLivesThroughChaosAndIsSaved(t *testing.T) {
	dir := broker.DataDir(filepath.Join(t.TempDir(), "data"))
	c := broker.Start(t, broker.IDsFromZero(), broker.ManualClock(), dir, broker.Topic("orders", broker.Replicas(0, 1, 2)))
	c.Run(t.Context(), "check-invariants\nproduce orders count=3\ncut 0 controller for=1s")
	c.StartChaos(1, 0, faults.ChaosKill, faults.ChaosIsolate)
	c.Advance(time.Minute)
	c.EndChaos()
	c.Settle()
	c.AssertClean()
	c.Close()
	c = broker.Start(t, dir)
	equal(t, "records on broker 0", len(c.Records("orders", 0, 0)), 3)
}
