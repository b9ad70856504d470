package broker_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func TestBadRequestClosesItsOwnConnectionAndIsLogged(t *testing.T) {
	frame := func(request kmsg.Request) []byte { return kmsg.NewRequestFormatter().AppendRequest(nil, request, 1) }
	cutShort := frame(produceRequest(1, "a"))[:40]
	cutShort[3] = 36
	for name, test := range map[string]struct {
		bytes []byte
		want  string
	}{
		"unserved API":  {frame(kmsg.NewPtrVoteRequest()), "ksim does not serve the API Vote"},
		"old version":   {frame(&kmsg.FetchRequest{Version: 3}), "Fetch at versions 4 to 18, not 3"},
		"unknown key":   {[]byte{0, 0, 0, 10, 0x7f, 0, 0, 0, 0, 0, 0, 1, 0xff, 0xff}, "no Kafka API with key 32512"},
		"short body":    {cutShort, "Produce v9 request is malformed"},
		"short header":  {[]byte{0, 0, 0, 2, 0, 3}, "ends within its header"},
		"negative size": {[]byte{0xff, 0xff, 0xff, 0xff}, "a request of -1 bytes"},
		"HTTP":          {[]byte("GET / HTTP/1.1\r\n\r\n"), "socket.request.max.bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			notices := make(chan string, 1)
			c := broker.Start(t, broker.Topic("orders"), broker.Logf(func(format string, args ...any) { notices <- fmt.Sprintf(format, args...) }))
			bystander, bad := dialRaw(t, c.Addrs()[0]), dialRaw(t, c.Addrs()[0])
			bad.Write(test.bytes)
			bad.wantClosed()
			if notice := <-notices; !strings.Contains(notice, test.want) {
				t.Errorf("logged %q", notice)
			}
			equal(t, "the bystander's write", bystander.produce(-1, "a"), 0)
		})
	}
}

func TestApiVersionsFromTheFutureIsAnsweredInVersionZero(t *testing.T) {
	conn := dialRaw(t, broker.Start(t).Addrs()[0])
	conn.write(&kmsg.ApiVersionsRequest{Version: 99})
	response := conn.read(&kmsg.ApiVersionsRequest{}).(*kmsg.ApiVersionsResponse)
	equal(t, "error", response.ErrorCode, kerr.UnsupportedVersion.Code)
	equal(t, "highest version", response.ApiKeys[0].MaxVersion, 5)
}

func TestHangUpBehindAParkedRequestIsNoticed(t *testing.T) {
	c := orders(t)
	c.Stall(2)
	conn := dialRaw(t, c.Addrs()[0])
	conn.write(produceRequest(-1, "parked"))
	conn.write(produceRequest(-1, "behind it"))
	c.WaitParked(limited(t), "produce", "orders", 0)
	conn.Close()
	c.Run(limited(t), "wait parked count=0 within=3m")
	equal(t, "values", c.Values("orders", 0, 1), []string{"parked"})
}

func TestEveryCodecAndALargeRecordGoThrough(t *testing.T) {
	c := orders(t, "max.message.bytes=10000000")
	want := []string{strings.Repeat("large", 1<<20)}
	mustProduce(t, newClient(t, c, kgo.ProducerBatchMaxBytes(8<<20), kgo.ProducerBatchCompression(kgo.NoCompression())), want[0])
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		want = append(want, strings.Repeat(fmt.Sprint(i), 1000))
		mustProduce(t, newClient(t, c, kgo.ProducerBatchCompression(codec)), want[i+1])
	}
	equal(t, "values", readAll(t, c, len(want)), want)
}

func TestHookSeesHoldsAndAnswersWithoutBlockingOthers(t *testing.T) {
	c := orders(t)
	held, letGo := make(chan broker.Request), make(chan struct{})
	remove := c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
		switch r.Body.(type) {
		case *kmsg.ProduceRequest:
			held <- broker.Request{Broker: r.Broker, ClientID: r.ClientID}
			<-letGo
		case *kmsg.MetadataRequest:
			return &kmsg.MetadataResponse{ControllerID: c.Leader("orders", 0) + 100}
		}
		return nil
	})
	producer, request := dialRaw(t, c.Addrs()[0]), produceRequest(1, "a")
	producer.write(request)
	equal(t, "request", <-held, broker.Request{Broker: 1, ClientID: "raw"})

	other := dialRaw(t, c.Addrs()[0])
	equal(t, "the hook's answer", other.roundTrip(metadataRequest()).(*kmsg.MetadataResponse).ControllerID, 101)
	equal(t, "values while held", c.Values("orders", 0, 1), nil)
	close(letGo)
	producer.read(request)
	equal(t, "values", c.Values("orders", 0, 1), []string{"a"})

	remove()
	equal(t, "topics", len(other.roundTrip(metadataRequest()).(*kmsg.MetadataResponse).Topics), 1)
}

func TestCloseEndsParkedAndHeldRequests(t *testing.T) {
	c := orders(t)
	c.Stall(2)
	parked, held := dialRaw(t, c.Addrs()[0]), dialRaw(t, c.Addrs()[0])
	parked.write(produceRequest(-1, "a"))
	c.WaitParked(limited(t), "produce", "orders", 0)
	var hookEnded sync.WaitGroup
	hookEnded.Add(1)
	c.Hook(func(ctx context.Context, _ broker.Request) kmsg.Response {
		defer hookEnded.Done()
		c.Close()
		<-ctx.Done()
		return nil
	})
	held.write(metadataRequest())
	hookEnded.Wait()
	parked.wantClosed()
	held.wantClosed()
	c.Close()
	_, err := c.Dial(t.Context(), "tcp", c.Addrs()[0]) // in memory, as the port itself may be another process's by now
	wantError(t, err, "no broker listens")
	equal(t, "values after Close", c.Values("orders", 0, 1), []string{"a"})
}

// The bubble also fails the test if the cluster leaves a goroutine behind.
func TestClientLivesThroughAFailoverInSynctest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("orders"))
		client := newClient(t, c, kgo.Dialer(c.Dial), kgo.ConsumeTopics("orders"), kgo.ProducerBatchCompression(kgo.NoCompression()),
			kgo.RetryBackoffFn(func(int) time.Duration { return 250 * time.Millisecond }), kgo.MetadataMinAge(time.Second))
		mustProduce(t, client, "a")
		killedAt := time.Now()
		c.Kill(1)
		mustProduce(t, client, "b")
		if outage := time.Since(killedAt); outage < 7*time.Second || outage > 15*time.Second {
			t.Errorf("the failover took %v", outage)
		}
		equal(t, "values", poll(t, client, 2), []string{"a", "b"})
	})
}

func TestPipelinedRequestsCrossASlowLinkTogether(t *testing.T) {
	c := orders(t)
	slow := c.Apply(faults.Latency{From: []int32{1}, To: []int32{faults.Clients}, Delay: time.Second})
	conn := dialRaw(t, c.Addrs()[0])
	conn.write(produceRequest(1, "a"))
	conn.write(produceRequest(0, "b"))
	conn.write(metadataRequest())
	slow.Wait(limited(t), 3)
	c.Advance(time.Second)
	equal(t, "values", c.Values("orders", 0, 1), []string{"a", "b"})

	c.Advance(time.Second)
	conn.sent = 1
	conn.read(produceRequest(1, "a"))
	conn.sent = 3
	conn.read(metadataRequest())
}

func TestAuditCountsEveryAcksZeroWriteThatWasSent(t *testing.T) {
	const dropped, heldUp = "lost=10", "lost=0 undecided=1"
	for fault, verdict := range map[string]string{
		"blackhole 1": dropped, "elect orders/0 broker=2": dropped, "pause 1": heldUp, "inject produce hold": heldUp,
	} {
		t.Run(fault, func(t *testing.T) {
			c := orders(t)
			conn := dialRaw(t, c.Addrs()[0])
			c.Run(limited(t), fault)
			var frames []byte
			for i := range 10 {
				frames = kmsg.NewRequestFormatter().AppendRequest(frames, produceRequest(0, fmt.Sprint(i)), int32(i))
			}
			conn.Write(frames)
			c.Run(limited(t), "wait audit acknowledged=10 within=3m "+verdict)
			c.Run(limited(t), "kill 1\nwait audit lost=10 within=3m")
		})
	}
}

func TestAcksZeroWritesBehindASlowDiskOutlastTheirClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("t"))
		c.Run(t.Context(), "slow-disk all 10s")
		client := quotaClient(t, c, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
		for range 3 {
			mustProduce(t, client, "a")
		}
		client.Close()
		synctest.Wait()
		c.Run(t.Context(), "expect audit acknowledged=3 lost=0 undecided=1")
		c.Run(t.Context(), "settle\nexpect partition t/0 log-end=3\nexpect audit lost=0")
	})
}

func TestRequestAtAPausedBrokerCountsAsParked(t *testing.T) {
	c := orders(t)
	c.Run(limited(t), "pause 1 for=5s")
	result := send(t, newClient(t, c, kgo.SeedBrokers(c.Addrs()[1])), "a")
	c.Run(limited(t), "wait parked broker=1 within=3m")
	c.Advance(5 * time.Second)
	equal(t, "result", <-result, nil)
}
