package broker_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

// plainFetch says nothing of the log that it means: it has neither a topic id nor a leader epoch.
func plainFetch(offset int64, waitMillis int32) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MaxWaitMillis, request.MinBytes = 11, waitMillis, 1
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{partition}},
	}
	return request
}

// outcome is "records", "nothing" or an error's name.
func outcome(response kmsg.Response) string {
	switch result := response.(*kmsg.FetchResponse).Topics[0].Partitions[0]; {
	case result.ErrorCode != 0:
		return kerr.TypedErrorForCode(result.ErrorCode).Message
	case len(result.RecordBatches) > 0:
		return "records"
	}
	return "nothing"
}

func (c *rawConn) wantFetch(offset int64, want string) {
	c.t.Helper()
	equal(c.t, "outcome of a fetch", outcome(c.roundTrip(plainFetch(offset, 0))), want)
}

func (c *rawConn) latest() int64 {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1
	return c.roundTrip(&kmsg.ListOffsetsRequest{Version: 4, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: "orders", Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}},
	}}).(*kmsg.ListOffsetsResponse).Topics[0].Partitions[0].Offset
}

func (c *rawConn) join() {
	c.roundTrip(&kmsg.FindCoordinatorRequest{CoordinatorKey: "billing"})
	joined := c.roundTrip(&kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: "billing", MemberID: "m", RebalanceTimeoutMillis: 60_000,
		SubscribedTopicNames: []string{"orders"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	})
	equal(c.t, "error of a join", joined.(*kmsg.ConsumerGroupHeartbeatResponse).ErrorCode, 0)
}

// commitAlone commits without a generation, and returns the error.
func (c *rawConn) commitAlone() int16 {
	return c.roundTrip(&kmsg.OffsetCommitRequest{Version: 7, Group: "billing", Generation: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}},
		},
	}).(*kmsg.OffsetCommitResponse).Topics[0].Partitions[0].ErrorCode
}

func TestAConsumerIsToldOfAReset(t *testing.T) {
	c := broker.Start(t, broker.ManualClock(), broker.Topic("orders", broker.Replicas(1, 2, 3)))
	c.Seed("orders", "a", "b")
	connect := func() *rawConn {
		conn := dialRaw(t, c.Addrs()[0])
		conn.wantFetch(2, "nothing")
		return conn
	}
	waiting, asleep, stubborn, seeking := connect(), connect(), connect(), connect()
	parked := plainFetch(2, 60_000)
	waiting.write(parked)
	c.WaitParked(limited(t), faults.APIFetch, "orders", 0)

	c.Reset()
	equal(t, "outcome of the fetch that waited", outcome(waiting.read(parked)), "OFFSET_OUT_OF_RANGE")
	c.Seed("orders", "c", "d", "e")
	equal(t, "the end that it is shown", waiting.latest(), 0)
	waiting.wantFetch(0, "records")
	waiting.wantFetch(2, "records")
	equal(t, "the end from then on", waiting.latest(), 3)

	for _, whole := range []int16{kerr.UnknownTopicID.Code, 0} {
		refusal := stubborn.roundTrip(plainFetch(2, 0))
		equal(t, "outcome of a fetch", outcome(refusal), "OFFSET_OUT_OF_RANGE")
		equal(t, "error of the whole", refusal.(*kmsg.FetchResponse).ErrorCode, whole)
	}
	seeking.wantFetch(1, "records")
	seeking.wantFetch(2, "records")
	dialRaw(t, c.Addrs()[0]).wantFetch(2, "records")

	c.Reset()
	c.Seed("orders", "f", "g", "h")
	asleep.wantFetch(2, "OFFSET_OUT_OF_RANGE")
}

func TestAConsumerWhoseBrokerIsDownAtAResetIsToldOfIt(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile func(*rawConn)
		want      string
	}{
		"the old one":                      {func(*rawConn) {}, "OFFSET_OUT_OF_RANGE"},
		"a new one that reads up to there": {func(conn *rawConn) { conn.wantFetch(0, "records") }, "records"},
		"a new one that starts at the end": {func(conn *rawConn) { equal(conn.t, "the end", conn.latest(), 2) }, "records"},
	} {
		t.Run(name, func(t *testing.T) {
			c := broker.Start(t, broker.ManualClock(), broker.Topic("orders", broker.Replicas(1, 2, 3)))
			c.Seed("orders", "a", "b")
			old := dialRaw(t, c.Addrs()[0])
			old.wantFetch(1, "records")
			c.Kill(1)
			old.wantClosed()

			c.Reset()
			c.Reset()
			c.Seed("orders", "c", "d")
			tc.meanwhile(dialRaw(t, c.Addrs()[0]))
			c.Seed("orders", "e")
			dialRaw(t, c.Addrs()[0]).wantFetch(2, tc.want)
			dialRaw(t, c.Addrs()[0]).wantFetch(2, "records")
		})
	}
}

func TestTheWaitForConsumersOfAnOldLogEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), smallCoordinators, broker.Topic("orders"), broker.Brokers(1))
		dial := func() *rawConn {
			conn, err := c.Dial(t.Context(), "tcp", c.Addrs()[0])
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { conn.Close() })
			return &rawConn{Conn: conn, t: t}
		}
		c.Seed("orders", "a")
		dial().wantFetch(1, "nothing")
		c.Disconnect(1)
		synctest.Wait()
		c.Reset()
		c.Seed("orders", "b", "c")
		time.Sleep(46 * time.Second)
		member := dial()
		member.wantFetch(1, "records")

		member.join()
		c.Reset()
		member.roundTrip(&kmsg.FindCoordinatorRequest{CoordinatorKey: "billing"})
		equal(t, "error of a commit", member.commitAlone(), kerr.UnknownMemberID.Code)
		time.Sleep(46 * time.Second)
		equal(t, "error of a later one", member.commitAlone(), 0)
	})
}

func TestAConsumerThatAsksANewLeaderIsShownTheStart(t *testing.T) {
	for pause, want := range map[time.Duration]int64{time.Second: 0, time.Minute: 3} {
		synctest.Test(t, func(t *testing.T) {
			c := broker.Start(t, broker.InMemory(), broker.Topic("orders", broker.Replicas(1, 2, 3)))
			dial := func(id int) *rawConn {
				conn, err := c.Dial(t.Context(), "tcp", c.Addrs()[id-1])
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { conn.Close() })
				return &rawConn{Conn: conn, t: t}
			}
			c.Run(t.Context(), "elect orders/0 broker=2")
			c.Seed("orders", "a", "b")
			old := dial(2)
			old.wantFetch(2, "nothing")
			c.Reset()
			c.Seed("orders", "c", "d", "e")
			old.wantFetch(2, "OFFSET_OUT_OF_RANGE")
			time.Sleep(pause)
			equal(t, "the end that it is shown", dial(1).latest(), want)
			equal(t, "the end from then on", dial(1).latest(), 3)
		})
	}
}

func TestAResetDropsClientsThatDoNotConsume(t *testing.T) {
	c := orders(t)
	producer := dialRaw(t, c.Addrs()[0])
	equal(t, "error", producer.produce(1, "a"), 0)
	c.Reset()
	producer.wantClosed()
}

func TestAMemberReadsOnlyOnceItHasJoinedAgain(t *testing.T) {
	c := broker.Start(t, smallCoordinators, broker.Topic("orders", broker.Replicas(1)), broker.Brokers(1))
	conn := dialRaw(t, c.Addrs()[0])
	committed := func() int64 {
		return conn.roundTrip(&kmsg.OffsetFetchRequest{Version: 5, Group: "billing",
			Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "orders", Partitions: []int32{0}}},
		}).(*kmsg.OffsetFetchResponse).Topics[0].Partitions[0].Offset
	}
	c.Seed("orders", "a")
	conn.join()
	conn.wantFetch(1, "nothing")

	c.Reset()
	c.Reset()
	c.Seed("orders", "b", "c")
	conn.wantFetch(1, "nothing")
	conn.wantFetch(0, "nothing")
	equal(t, "error of an old offset's commit", conn.commitAlone(), kerr.UnknownMemberID.Code)
	conn.roundTrip(&kmsg.FindCoordinatorRequest{CoordinatorKey: "billing"})
	equal(t, "the commit before it has joined", committed(), -1)
	conn.join()
	equal(t, "where it is to go on", committed(), 0)
	equal(t, "the commit", committed(), -1)
	conn.wantFetch(1, "records")
}

func TestANewConsumerKnowsNothingOfAReset(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders"))
	from1 := kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"orders": {0: kgo.NewOffset().At(1)}})
	for range 2 {
		c.Seed("orders", "a", "b")
		equal(t, "consumed", poll(t, newClient(t, c, from1), 1), []string{"b"})
		c.Reset()
	}
}

func TestAConsumerKeepsItsLoginThroughAReset(t *testing.T) {
	c, alice, bob := aliceAndBob(t, "allow alice read topic=orders")
	c.Hook(func(context.Context, broker.Request) kmsg.Response { return nil })
	c.Seed("orders", "a")
	alice.wantFetch(1, "nothing")
	bob.wantFetch(0, "TOPIC_AUTHORIZATION_FAILED")

	c.Reset()
	c.Seed("orders", "b", "c")
	alice.wantFetch(1, "OFFSET_OUT_OF_RANGE")
	alice.wantFetch(0, "records")
	bob.wantFetch(0, "TOPIC_AUTHORIZATION_FAILED")
}
