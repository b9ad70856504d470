package broker_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func TestLagDelaysTheAcknowledgement(t *testing.T) {
	c := orders(t)
	lag := c.Lag(3, 2*time.Second)
	result := send(t, newClient(t, c), "a")
	lag.Wait(limited(t), 1)
	c.Advance(1999 * time.Millisecond)
	wantPending(t, c, result)
	c.Advance(time.Millisecond)
	equal(t, "result", <-result, nil)
}

func TestStallOfOneTopicSparesTheOthers(t *testing.T) {
	c := orders(t)
	c.CreateTopic("other", "replicas=1,2,3")
	stall := c.Apply(faults.Stall{Brokers: []int32{2}, Topic: "other"})
	mustProduce(t, newClient(t, c), "a")
	equal(t, "hits", stall.Hits(), 0)
	c.Seed("other", "b")
	equal(t, "hits", stall.Hits(), 1)
	equal(t, "stalled", c.Values("other", 0, 2), nil)
	stall.Remove()
	equal(t, "freed", c.Values("other", 0, 2), []string{"b"})
}

func TestIsolatedLeaderGoesOnTakingAcksOne(t *testing.T) {
	c := orders(t)
	conn := dialRaw(t, c.Addrs()[0])
	c.Isolate(1)
	c.Settle()
	equal(t, "leader by broker 1", leaderSeenAt(t, c.Addrs()[0]), 1)
	equal(t, "leader by broker 2", leaderSeenAt(t, c.Addrs()[1]), 2)
	equal(t, "error", conn.produce(1, "doomed"), 0)

	c.Heal()
	equal(t, "error", conn.produce(1, "late"), kerr.NotLeaderForPartition.Code)
	equal(t, "values", c.Values("orders", 0, 1), nil)
}

func TestCutFromTheControllerKeepsALeaderFromShrinkingItsISR(t *testing.T) {
	c := orders(t)
	c.Apply(faults.Cut{From: []int32{faults.Controller}, To: []int32{1}, OneWay: true})
	c.Cut(1, 3)
	result := send(t, newClient(t, c), "a")
	wantPending(t, c, result)
	c.Advance(20 * time.Second)
	equal(t, "the controller's ISR", c.Partition("orders", 0).ISR, []int32{1, 2})
	wantPending(t, c, result)
	c.Heal()
	equal(t, "result", <-result, nil)
}

func TestBlackholeSwallowsRequestsUntilItHeals(t *testing.T) {
	c := orders(t)
	conn := dialRaw(t, c.Addrs()[0])
	conn.roundTrip(metadataRequest())
	hole := c.Blackhole(1)
	conn.write(produceRequest(1, "a"))
	hole.Wait(limited(t), 1)
	c.Heal()
	conn.wantClosed()
	equal(t, "values", c.Values("orders", 0, 1), nil)
}

func TestLatencyDelaysRequestAndReply(t *testing.T) {
	c := orders(t)
	slow := c.Apply(faults.Latency{From: []int32{1}, To: []int32{faults.Clients}, Delay: time.Second})
	conn, request := dialRaw(t, c.Addrs()[0]), produceRequest(1, "a")
	conn.write(request)
	slow.Wait(limited(t), 1)
	equal(t, "values on the way", c.Values("orders", 0, 1), nil)
	c.Advance(time.Second)
	equal(t, "values", c.Values("orders", 0, 1), []string{"a"})
	equal(t, "hits", slow.Hits(), 2)
	c.Advance(time.Second)
	conn.read(request)
}

func TestLatencyOfABrokerDelaysWhatItReplicates(t *testing.T) {
	c := orders(t)
	c.Latency(3, time.Second)
	c.Seed("orders", "a")
	equal(t, "the slow replica", c.Replica("orders", 0, 3), broker.Replica{Broker: 3})
	c.Advance(5 * time.Second)
	equal(t, "the slow replica, later", c.Replica("orders", 0, 3), broker.Replica{Broker: 3, HighWatermark: 1, LogEnd: 1})
}

func TestDisconnectClosesOnlyThatBrokersConnections(t *testing.T) {
	c := orders(t)
	first, second := dialRaw(t, c.Addrs()[0]), dialRaw(t, c.Addrs()[1])
	first.roundTrip(metadataRequest())
	c.Disconnect(1)
	first.wantClosed()
	second.roundTrip(metadataRequest())
	equal(t, "a new connection", leaderSeenAt(t, c.Addrs()[0]), 1)
}

func TestFrozenMetadataNamesTheOldLeaderUntilTheFaultIsOver(t *testing.T) {
	c := orders(t)
	c.Apply(faults.Timed{For: time.Minute, Fault: faults.FreezeMetadata{Brokers: []int32{3}}})
	c.Elect("orders", 0, 2)
	equal(t, "leader by broker 1", leaderSeenAt(t, c.Addrs()[0]), 2)
	equal(t, "leader by broker 3", leaderSeenAt(t, c.Addrs()[2]), 1)
	c.Advance(time.Minute)
	equal(t, "leader by broker 3", leaderSeenAt(t, c.Addrs()[2]), 2)
}

func TestFrozenMetadataThawsWhenItsFaultIsRemoved(t *testing.T) {
	c := orders(t)
	frozen := c.FreezeMetadata(3)
	c.Elect("orders", 0, 2)
	equal(t, "leader by broker 3", leaderSeenAt(t, c.Addrs()[2]), 1)
	frozen.Remove()
	equal(t, "leader by broker 3", leaderSeenAt(t, c.Addrs()[2]), 2)
}
