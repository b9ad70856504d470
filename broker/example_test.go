package broker_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// clientOf returns a client that writes to orders, and is quick to retry.
func clientOf(c *broker.Cluster, options ...kgo.Opt) *kgo.Client {
	return orExit(kgo.NewClient(append(options, kgo.SeedBrokers(c.Addrs()...), kgo.DefaultProduceTopic("orders"),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))...))
}

// In a test, broker.Start(t, ...) replaces New and Close, and any call that fails also fails the test.
func Example() {
	c, err := broker.New(broker.Topic("orders"))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...))
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	client.ProduceSync(context.Background(), &kgo.Record{Topic: "orders", Value: []byte("tea")})

	fmt.Println(c.Values("orders", 0, c.Leader("orders", 0)))
	// Output: [tea]
}

// A client follows the leader to another broker.
func ExampleCluster_Kill() {
	ctx, c := context.Background(), orExit(broker.New(broker.Topic("orders", "replicas=1,2,3")))
	defer c.Close()
	client := clientOf(c)
	defer client.Close()

	client.ProduceSync(ctx, kgo.StringRecord("a"))
	c.Kill(1)
	c.Settle()
	client.ProduceSync(ctx, kgo.StringRecord("b"))

	fmt.Println(c.Leader("orders", 0), c.Values("orders", 0, 2))
	// Output: 2 [a b]
}

// The audit finds a record that was acknowledged and then lost, and says what would have saved it.
func ExampleCluster_Audit() {
	c := orExit(broker.New(broker.ManualClock(), broker.Topic("orders", "replicas=1,2,3")))
	defer c.Close()
	client := clientOf(c, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	defer client.Close()

	c.Stall(2, 3)
	client.ProduceSync(context.Background(), kgo.StringRecord("a"))
	c.Kill(1)
	c.Settle()

	report := c.Audit()
	fmt.Println(report.Lost, report.Findings[0].SavedBy)
	// Output: 1 [acks=all]
}

// A write with acks=all waits for a stalled follower until that has left the ISR.
func ExampleCluster_Advance() {
	ctx, c := context.Background(), orExit(broker.New(broker.ManualClock(), broker.Topic("orders", "replicas=1,2,3")))
	defer c.Close()
	client := clientOf(c, kgo.ProduceRequestTimeout(time.Minute))
	defer client.Close()

	c.Stall(3)
	client.Produce(ctx, kgo.StringRecord("a"), nil)
	c.WaitParked(ctx, "produce", "orders", 0) // the write waits for broker 3
	c.Advance(16 * time.Second)               // 3 leaves the ISR, and the write succeeds

	p := c.Partition("orders", 0)
	fmt.Println(p.ISR, p.HighWatermark)
	// Output: [1 2] 1
}

// Without idempotence, a client whose answer is lost writes its record twice.
func ExampleCluster_Inject() {
	ctx, c := context.Background(), orExit(broker.New(broker.Topic("orders")))
	defer c.Close()
	client := clientOf(c, kgo.DisableIdempotentWrite())
	defer client.Close()

	fault := c.Inject(faults.Inject{API: "produce", DropResponse: true, Count: 1})
	client.ProduceSync(ctx, kgo.StringRecord("a"))

	fmt.Println(fault.Hits(), c.Audit().Duplicated)
	// Output: 1 1
}

// Faults are values. This one cuts the leader off from the controller for a while.
func ExampleCluster_Apply() {
	c := orExit(broker.New(broker.ManualClock(), broker.Topic("orders", "replicas=1,2,3")))
	defer c.Close()

	c.Apply(faults.Timed{For: 20 * time.Second, Fault: faults.Cut{From: []int32{1}, To: []int32{faults.Controller}}})
	c.Advance(15 * time.Second)
	fmt.Println(c.Partition("orders", 0).ISR)
	c.Advance(15 * time.Second)
	fmt.Println(c.Partition("orders", 0).ISR)
	// Output:
	// [2 3]
	// [1 2 3]
}

// A test waits for a consumer by its group's lag.
func ExampleCluster_WaitCaughtUp() {
	ctx, c := context.Background(), orExit(broker.New(broker.Topic("orders")))
	defer c.Close()
	c.Seed("orders", "a", "b", "c")

	consumer := clientOf(c, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	defer consumer.Close()
	go func() {
		for !consumer.PollFetches(ctx).IsClientClosed() {
			consumer.CommitUncommittedOffsets(ctx)
		}
	}()

	c.WaitCaughtUp(ctx, "billing")
	fmt.Println(c.GroupOffset("billing", "orders", 0).Committed)
	// Output: 3
}

// An open transaction holds up read_committed consumers until it times out.
func ExampleCluster_ExpireTransaction() {
	ctx, c := context.Background(), orExit(broker.New(broker.Topic("orders")))
	defer c.Close()
	client := clientOf(c, kgo.TransactionalID("billing"))
	defer client.Close()

	client.BeginTransaction()
	client.ProduceSync(ctx, kgo.StringRecord("a"))
	fmt.Println(c.Transaction("billing").State, c.LastStable("orders", 0))

	c.ExpireTransaction("billing")
	c.WaitTransaction(ctx, "billing", "CompleteAbort")
	fmt.Println(c.Audit().Aborted, c.LastStable("orders", 0))
	// Output:
	// Ongoing 0
	// 1 2
}

// A hook sees each request before the broker does, and can change it.
func ExampleCluster_Hook() {
	c := orExit(broker.New(broker.Topic("orders")))
	defer c.Close()
	client := clientOf(c)
	defer client.Close()

	remove := c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
		if produce, ok := r.Body.(*kmsg.ProduceRequest); ok {
			fmt.Println("acks:", produce.Acks)
		}
		return nil // pass the request on
	})
	defer remove()

	client.ProduceSync(context.Background(), kgo.StringRecord("a"))
	// Output: acks: -1
}

// Any step can be given as text, those of the simulated clients too.
func ExampleCluster_Run() {
	c := orExit(broker.New(broker.Topic("orders")))
	defer c.Close()

	err := c.Run(context.Background(), `
		produce orders count=3
		powerloss all for=1s
		settle
	`)
	fmt.Println(err, c.Audit().Lost)
	// Output: <nil> 3
}

// Alice may write, and Bob may not.
func ExampleACL() {
	c := orExit(broker.New(broker.TLS(), broker.Topic("orders"),
		broker.User("alice", "secret"), broker.User("bob", "secret"),
		broker.ACL("allow alice write topic=orders")))
	defer c.Close()

	for _, user := range []string{"alice", "bob"} {
		login := scram.Auth{User: user, Pass: "secret"}.AsSha256Mechanism()
		client := clientOf(c, kgo.DialTLSConfig(c.TLSConfig()), kgo.SASL(login))
		fmt.Println(user, client.ProduceSync(context.Background(), kgo.StringRecord("a")).FirstErr() == nil)
		client.Close()
	}
	// Output:
	// alice true
	// bob false
}

func ExampleCluster_WaitRecord() {
	ctx := context.Background()
	c, err := broker.New(broker.Topic("orders", broker.Partitions(3)))
	if err != nil {
		panic(err)
	}
	defer c.Close()

	c.SeedRecords("orders", broker.Record{
		Key: []byte("k1"), Value: []byte{0xca, 0xfe}, Headers: []broker.Header{{Key: "source", Value: []byte("web")}},
	})
	order, _ := c.WaitRecord(ctx, "orders", func(r broker.TopicRecord) bool { return string(r.Key) == "k1" })
	fmt.Printf("%x from %s\n", order.Value, order.Headers[0].Value)
	// Output: cafe from web
}
