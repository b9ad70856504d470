package broker_test

import (
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func wantPending(t *testing.T, c *broker.Cluster, result <-chan error) {
	t.Helper()
	c.WaitParked(limited(t), "produce", "orders", 0)
	if len(result) > 0 {
		t.Fatalf("the write ended with %v", <-result)
	}
}

func TestAcksZeroIsStoredWithoutAReply(t *testing.T) {
	c := orders(t)
	mustProduce(t, newClient(t, c, withAcks(kgo.NoAck())...), "a")
	c.WaitHighWatermark(limited(t), "orders", 0, 1)

	// The next reply on a connection belongs to the request behind the write.
	conn := dialRaw(t, c.Addrs()[0])
	conn.write(produceRequest(0, "b"))
	conn.roundTrip(metadataRequest())
	equal(t, "values", c.Values("orders", 0, 1), []string{"a", "b"})
}

func TestAcksOneIsAnsweredWithBothFollowersStalled(t *testing.T) {
	c := orders(t)
	c.Stall(2, 3)
	mustProduce(t, newClient(t, c, withAcks(kgo.LeaderAck())...), "a")
	equal(t, "leader", c.Values("orders", 0, 1), []string{"a"})
	equal(t, "follower", c.Values("orders", 0, 2), nil)
}

func TestAcksAllWaitsForEveryISRMember(t *testing.T) {
	c := orders(t, "min.insync.replicas=2")
	c.Stall(3)
	result := send(t, newClient(t, c), "a")
	wantPending(t, c, result)
	equal(t, "second replica", c.Values("orders", 0, 2), []string{"a"})

	c.Unstall(3)
	equal(t, "result", <-result, nil)
}

func TestStalledFollowerLeavesTheISRAfterTheLagWindow(t *testing.T) {
	c := orders(t)
	c.Stall(3)
	result := send(t, newClient(t, c), "a")
	wantPending(t, c, result)

	c.Advance(9 * time.Second)
	equal(t, "ISR at 9 s", c.Partition("orders", 0).ISR, []int32{1, 2, 3})
	wantPending(t, c, result)
	c.Advance(7 * time.Second)
	equal(t, "ISR at 16 s", c.Partition("orders", 0).ISR, []int32{1, 2})
	equal(t, "result", <-result, nil)

	c.Unstall(3)
	c.WaitISR(limited(t), "orders", 0, 1, 2, 3)
	equal(t, "follower", c.Values("orders", 0, 3), []string{"a"})
}

// shrinkToLeader leaves broker 1 alone in the ISR, with the value "first".
func shrinkToLeader(t *testing.T, c *broker.Cluster) {
	t.Helper()
	c.Stall(2, 3)
	mustProduce(t, newClient(t, c, withAcks(kgo.LeaderAck())...), "first")
	c.Settle()
	equal(t, "ISR", c.Partition("orders", 0).ISR, []int32{1})
}

func TestUnderMinISRAcksAllIsRefusedAndAcksOneInvisible(t *testing.T) {
	c := orders(t, "min.insync.replicas=2")
	shrinkToLeader(t, c)

	err := <-send(t, newClient(t, c, withAcks(kgo.AllISRAcks(), kgo.RecordRetries(1))...), "refused")
	if !errors.Is(err, kerr.NotEnoughReplicas) {
		t.Fatalf("acks=all gave %v", err)
	}
	mustProduce(t, newClient(t, c, withAcks(kgo.LeaderAck())...), "hidden")
	equal(t, "leader", c.Values("orders", 0, 1), []string{"first", "hidden"})

	consumer := newClient(t, c, kgo.ConsumeTopics("orders"))
	c.WaitParked(limited(t), "fetch", "orders", 0)
	equal(t, "records fetched", consumer.BufferedFetchRecords(), 0)
	c.Heal()
	equal(t, "values", poll(t, consumer, 2), []string{"first", "hidden"})
}

func TestDefaultMinISRAcknowledgesOnTheLeaderAlone(t *testing.T) {
	c := orders(t)
	shrinkToLeader(t, c)
	mustProduce(t, newClient(t, c), "lonely")
	equal(t, "leader", c.Values("orders", 0, 1), []string{"first", "lonely"})
	equal(t, "broker 2", c.Values("orders", 0, 2), nil)
	equal(t, "broker 3", c.Values("orders", 0, 3), nil)
}

func TestKilledLeaderIsReplacedAndTruncatesOnItsReturn(t *testing.T) {
	c := orders(t)
	producer := newClient(t, c, withAcks(kgo.LeaderAck())...)
	mustProduce(t, producer, "kept")
	c.Stall(2, 3)
	mustProduce(t, producer, "lost")
	c.Kill(1)
	c.Heal()

	c.Advance(8 * time.Second)
	equal(t, "leader before fencing", c.Leader("orders", 0), 1)
	c.Advance(time.Second)
	equal(t, "leader after fencing", c.Leader("orders", 0), 2)
	mustProduce(t, producer, "next")
	equal(t, "values", poll(t, newClient(t, c, kgo.ConsumeTopics("orders")), 2), []string{"kept", "next"})

	equal(t, "old leader while down", c.Values("orders", 0, 1), []string{"kept", "lost"})
	c.Start(1)
	c.WaitISR(limited(t), "orders", 0, 1, 2, 3)
	equal(t, "old leader after its return", c.Values("orders", 0, 1), []string{"kept", "next"})
}
