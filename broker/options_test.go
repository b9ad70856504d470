package broker_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

func TestRandomSeedDecidesTheTopicIDs(t *testing.T) {
	topicID := func(seed uint64) [16]byte {
		c := broker.Start(t, broker.RandomSeed(seed), broker.Topic("orders"))
		return dialRaw(t, c.Addrs()[0]).roundTrip(metadataRequest()).(*kmsg.MetadataResponse).Topics[0].TopicID
	}
	if first, again, other := topicID(7), topicID(7), topicID(8); first != again || first == other {
		t.Errorf("the seeds 7, 7 and 8 give %x, %x and %x", first, again, other)
	}
}

func TestColdStartRefusesTheFirstLookup(t *testing.T) {
	for want, option := range map[int16]broker.Option{code.None: {}, code.CoordinatorNotAvailable: broker.ColdStart()} {
		found := dialRaw(t, broker.Start(t, option).Addrs()[0]).roundTrip(&kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
		equal(t, "error", found.(*kmsg.FindCoordinatorResponse).ErrorCode, want)
	}
}

type clusterIDs struct {
	Cluster, Member string
	Topic           [16]byte
	Producer        int64
}

func idsOf(t *testing.T, c *broker.Cluster) clusterIDs {
	conn := dialRaw(t, c.Addrs()[0])
	described := conn.roundTrip(metadataRequest()).(*kmsg.MetadataResponse)
	conn.roundTrip(&kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
	joined := conn.roundTrip(&kmsg.JoinGroupRequest{Version: 5, Group: "g", SessionTimeoutMillis: 10_000, ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}}})
	producer := conn.roundTrip(&kmsg.InitProducerIDRequest{}).(*kmsg.InitProducerIDResponse)
	return clusterIDs{*described.ClusterID, joined.(*kmsg.JoinGroupResponse).MemberID, described.Topics[0].TopicID, producer.ProducerID}
}

func TestIDsAreFreshUnlessThereIsASeed(t *testing.T) {
	start := func(seed broker.Option) *broker.Cluster {
		return broker.Start(t, seed, broker.Brokers(1), broker.Topic("orders"))
	}
	wantFresh := func(what string, a, b clusterIDs) {
		if a.Cluster == b.Cluster || a.Member == b.Member || a.Topic == b.Topic || a.Producer == b.Producer {
			t.Errorf("%s repeats an id: %v, then %v", what, a, b)
		}
	}
	wantFresh("a second cluster", idsOf(t, start(broker.Option{})), idsOf(t, start(broker.Option{})))
	equal(t, "ids with one seed", idsOf(t, start(broker.RandomSeed(0))), idsOf(t, start(broker.RandomSeed(0))))
	for _, seed := range []broker.Option{{}, broker.RandomSeed(0)} {
		c := start(seed)
		before := idsOf(t, c)
		c.Reset()
		after := idsOf(t, c)
		equal(t, "the cluster's id after a reset", after.Cluster, before.Cluster)
		after.Cluster = ""
		wantFresh("a reset", before, after)
	}
}

func TestAProducerThatOutlivesItsClusterLosesNothingInTheNext(t *testing.T) {
	newProducer := func(c *broker.Cluster) int64 {
		return dialRaw(t, c.Addrs()[0]).roundTrip(&kmsg.InitProducerIDRequest{}).(*kmsg.InitProducerIDResponse).ProducerID
	}
	survivor := newProducer(orders(t))
	next := orders(t)
	for _, id := range []int64{newProducer(next), survivor} {
		write := produceRequest(-1, "")
		write.Topics[0].Partitions[0].Records = batch.Build(batch.Options{Producer: &batch.Producer{ID: id}}, batch.Record{Timestamp: -1}).Bytes
		equal(t, "error", dialRaw(t, next.Addrs()[0]).roundTrip(write).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode, code.None)
	}
	equal(t, "log end", next.Partition("orders", 0).LogEnd, 2)
}

func TestResetForgetsChangedSettings(t *testing.T) {
	c := orders(t, "min.insync.replicas=1")
	c.SetTopic("orders", "min.insync.replicas=3")
	c.Reset()
	c.Stop(3)
	equal(t, "error", dialRaw(t, c.Addrs()[0]).produce(-1, "a"), 0)
}
