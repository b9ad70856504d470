package broker_test

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

// leaderSeenAt asks one broker who leads orders/0.
func leaderSeenAt(t *testing.T, address string) int32 {
	t.Helper()
	return dialRaw(t, address).roundTrip(metadataRequest()).(*kmsg.MetadataResponse).Topics[0].Partitions[0].Leader
}

func readAll(t *testing.T, c *broker.Cluster, n int) []string {
	t.Helper()
	return poll(t, newClient(t, c, kgo.ConsumeTopics("orders")), n)
}

// wantRefused is for a port that the cluster still holds, so that no other process can have taken it.
func wantRefused(t *testing.T, address string) {
	t.Helper()
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Fatalf("%s accepts connections", address)
	}
}

func TestStopMovesTheLeaderWithoutTimePassing(t *testing.T) {
	c := orders(t)
	before := c.Now()
	c.Stall(3)
	conn := dialRaw(t, c.Addrs()[0])
	request := produceRequest(-1, "a")
	conn.write(request)
	c.WaitParked(limited(t), "produce", "orders", 0)

	c.Stop(1)
	equal(t, "waiting write", conn.read(request).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode, kerr.NotLeaderForPartition.Code)
	conn.wantClosed()
	equal(t, "leader", leaderSeenAt(t, c.Addrs()[1]), 2)
	equal(t, "time", c.Now(), before)
}

func TestKilledBrokerRefusesConnectionsAndReturnsToItsPort(t *testing.T) {
	c := orders(t)
	address := c.Addrs()[0]
	conn := dialRaw(t, address)
	conn.roundTrip(metadataRequest())
	c.Kill(1)
	conn.wantClosed()
	wantRefused(t, address)

	c.Start(1)
	wantRefused(t, address) // its old session has not run out
	c.Settle()
	equal(t, "leader", leaderSeenAt(t, address), 2)
}

func TestCrashesEverywhereKeepWhatReachedTheDisk(t *testing.T) {
	for name, test := range map[string]struct {
		topicOptions []string
		crash        func(*broker.Cluster)
		want         []string
	}{
		"kill":             {nil, func(c *broker.Cluster) { c.Kill(1, 2, 3) }, []string{"old", "new"}},
		"powerloss":        {nil, func(c *broker.Cluster) { c.PowerLoss(1, 2, 3) }, []string{"new"}},
		"flush":            {nil, func(c *broker.Cluster) { c.Flush(1, 2, 3); c.PowerLoss(1, 2, 3) }, []string{"old", "new"}},
		"flush.messages":   {[]string{"flush.messages=1"}, func(c *broker.Cluster) { c.PowerLoss(1, 2, 3) }, []string{"old", "new"}},
		"flush.ms alone":   {[]string{"flush.ms=1000"}, func(c *broker.Cluster) { c.Advance(time.Minute); c.PowerLoss(1, 2, 3) }, []string{"new"}},
		"wipe":             {[]string{"flush.messages=1"}, func(c *broker.Cluster) { c.Wipe(1, 2, 3) }, []string{"new"}},
		"wipe of just one": {nil, func(c *broker.Cluster) { c.Wipe(1) }, []string{"old", "new"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := orders(t, test.topicOptions...)
			mustProduce(t, newClient(t, c), "old")
			test.crash(c)
			c.Start(1, 2, 3)
			c.Settle()
			mustProduce(t, newClient(t, c), "new")
			equal(t, "values", readAll(t, c, len(test.want)), test.want)
		})
	}
}

func TestPausedBrokerAnswersWhenItResumes(t *testing.T) {
	c := orders(t)
	producer := newClient(t, c)
	mustProduce(t, producer, "a")
	c.Pause(1)
	result := send(t, producer, "b")
	c.Settle()
	equal(t, "leader", c.Leader("orders", 0), 2)
	c.Resume(1)
	equal(t, "result", <-result, nil)
	equal(t, "values", readAll(t, c, 2), []string{"a", "b"})
}

func TestFailedDiskAnswersWithAStorageError(t *testing.T) {
	c := orders(t)
	c.FailDisk(1)
	equal(t, "error", dialRaw(t, c.Addrs()[0]).produce(1, "a"), kerr.KafkaStorageError.Code)
	equal(t, "leader", leaderSeenAt(t, c.Addrs()[0]), 2)
}

func TestClientsFollowABrokerToItsNewAddress(t *testing.T) {
	c := orders(t)
	producer, old := newClient(t, c), c.Addrs()[0]
	mustProduce(t, producer, "a")
	c.Readdress(1)
	wantRefused(t, old)
	mustProduce(t, producer, "b")
	equal(t, "leader", leaderSeenAt(t, c.Addrs()[0]), 1)
	equal(t, "values", c.Values("orders", 0, 1), []string{"a", "b"})
}

func TestPartitionMovesToAnAddedBrokerAndTheOldOneIsRemoved(t *testing.T) {
	c := orders(t)
	producer, old := newClient(t, c), c.Addrs()[0]
	mustProduce(t, producer, "a")
	added, _ := c.AddBroker()
	c.Reassign("orders", 0, added, 2, 3)
	c.WaitISR(limited(t), "orders", 0, 2, 3, 4)
	c.RemoveBroker(1)

	wantRefused(t, old)
	mustProduce(t, producer, "b")
	equal(t, "values", c.Values("orders", 0, added), []string{"a", "b"})
	equal(t, "brokers", len(dialRaw(t, c.Addrs()[0]).roundTrip(metadataRequest()).(*kmsg.MetadataResponse).Brokers), 3)
}

func TestRollingRestartKeepsEveryRecord(t *testing.T) {
	c := orders(t, "min.insync.replicas=2")
	producer := newClient(t, c)
	mustProduce(t, producer, "a")
	c.RollingRestart()
	mustProduce(t, producer, "b")
	equal(t, "leader epoch", c.Partition("orders", 0).LeaderEpoch, 2)
	equal(t, "values", readAll(t, c, 2), []string{"a", "b"})
}

func TestUncleanElectionLosesWhatTheNewLeaderLacks(t *testing.T) {
	c := orders(t)
	shrinkToLeader(t, c)
	c.ElectUnclean("orders", 0, 3)
	c.Heal()
	mustProduce(t, newClient(t, c), "second")
	equal(t, "values", readAll(t, c, 1), []string{"second"})
}

func TestChangedSettingsApplyToTheNextWrite(t *testing.T) {
	c := orders(t)
	conn := dialRaw(t, c.Addrs()[0])
	c.Stop(3)
	c.Set("min.insync.replicas=3")
	equal(t, "error", conn.produce(-1, "a"), kerr.NotEnoughReplicas.Code)
	c.SetTopic("orders", "min.insync.replicas=2")
	equal(t, "error", conn.produce(-1, "a"), 0)
}

func TestSeededRecordsLandWhereAProducerWouldPutThem(t *testing.T) {
	c := orders(t, "partitions=7")
	path := filepath.Join(t.TempDir(), "records.jsonl")
	keys := []string{"a", "ab", "abc", "abcd", "customer-17"}
	var lines string
	for _, key := range keys {
		lines += `{"key": "` + key + `", "value": {"n": 1}, "headers": {"h": "v"}, "timestamp": 5}` + "\n"
	}
	if err := os.WriteFile(path, []byte(lines), 0o644); err != nil {
		t.Fatal(err)
	}
	c.SeedFile("orders", path)

	producer := newClient(t, c)
	for _, key := range keys {
		sent, err := producer.ProduceSync(limited(t), kgo.KeyStringRecord(key, "")).First()
		equal(t, "error", err, nil)
		var seeded []broker.Record
		for _, r := range c.Records("orders", sent.Partition, 1) {
			if string(r.Key) == key && r.Offset < sent.Offset {
				r.Offset = 0
				seeded = append(seeded, r)
			}
		}
		equal(t, key, seeded, []broker.Record{{Timestamp: time.UnixMilli(5), Key: []byte(key), Value: []byte(`{"n": 1}`), Headers: []broker.Header{{Key: "h", Value: []byte("v")}}}})
	}
}

func TestResetReturnsToTheStateAfterStartUpOnTheSamePorts(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), broker.Topic("orders"), broker.Init("seed orders value=initial"))
	addresses := c.Addrs()
	conn := dialRaw(t, addresses[1])
	conn.roundTrip(metadataRequest())
	mustProduce(t, newClient(t, c), "later")
	c.AddBroker()
	extra := c.Addrs()[3]
	c.Readdress(3)
	c.Stall(2)
	c.Kill(1)

	c.Reset()
	conn.wantClosed()
	wantRefused(t, extra)
	equal(t, "addresses", c.Addrs(), addresses)
	mustProduce(t, newClient(t, c), "after")
	equal(t, "values", readAll(t, c, 2), []string{"initial", "after"})
}

func TestSleepLetsTheClusterLiveThroughRealTime(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders"))
	c.Apply(faults.Timed{For: time.Millisecond, Fault: faults.Stall{Brokers: []int32{2}}})
	before := c.Now()
	c.Sleep(limited(t), 2*time.Millisecond)
	if passed := c.Now().Sub(before); passed < 2*time.Millisecond {
		t.Fatalf("only %v passed", passed)
	}
	if err := <-send(t, newClient(t, c), "a"); err != nil {
		t.Fatalf("the stall outlived its time: %v", err)
	}
}
