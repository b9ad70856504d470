//go:build clients

package clients

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
)

// harm is what became of records that were all acknowledged.
type harm struct{ acknowledged, lost, duplicated, reordered int }

// numbered is a value that a read-back can place. Its producer sends the numbers in order.
func numbered(producer, number, size int) string {
	return fmt.Sprintf("%d:%d:%s", producer, number, strings.Repeat("_", size))
}

func readBack(t *testing.T, c *broker.Cluster, sent int) harm {
	t.Helper()
	c.Run(t.Context(), "heal\nsettle")
	h := harm{acknowledged: sent}
	seen, latest := map[[2]int]bool{}, map[int]int{}
	for _, value := range c.CommittedValues("orders", 0) {
		var producer, number int
		if _, err := fmt.Sscanf(value, "%d:%d:", &producer, &number); err != nil {
			t.Fatal(err)
		}
		if id := [2]int{producer, number}; seen[id] {
			h.duplicated++
		} else if seen[id] = true; number < latest[producer] {
			h.reordered++
		}
		latest[producer] = max(latest[producer], number)
	}
	h.lost = sent - len(seen)
	return h
}

// wantAudit takes no doubt for an answer.
func wantAudit(t *testing.T, c *broker.Cluster, want harm) {
	t.Helper()
	r := c.Audit()
	if got := (harm{r.Acknowledged, r.Lost, r.Duplicated, r.Reordered}); got != want || len(r.Undecided) > 0 {
		t.Errorf("the audit has %+v, and the truth is %+v\n%.3000v", got, want, r)
	}
}

func auditedCluster(t *testing.T) *broker.Cluster {
	t.Parallel()
	return broker.Start(t, broker.Topic("orders", "replicas=1,2,3"))
}

// keepingDialer keeps its latest connection to an address.
type keepingDialer struct {
	address string
	latest  atomic.Pointer[net.Conn]
}

func (d *keepingDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	if address == d.address {
		d.latest.Store(&conn)
	}
	return conn, err
}

func TestAuditCountsAWriteWithoutAcksToAKilledBroker(t *testing.T) {
	c := auditedCluster(t)
	config := sarama.NewConfig()
	config.Producer.RequiredAcks, config.Producer.Return.Successes = sarama.NoResponse, true
	dialer := &keepingDialer{address: c.Addrs()[0]}
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialer
	producer, err := sarama.NewSyncProducer(c.Addrs(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	for n := range 3 {
		if n == 2 {
			c.WaitHighWatermark(t.Context(), "orders", 0, 2)
			c.Kill(1)
			io.Copy(io.Discard, *dialer.latest.Load()) // until the broker has hung up, which sarama does not look for
		}
		if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: "orders", Value: sarama.StringEncoder(numbered(0, n, 0))}); err != nil {
			t.Fatal(err)
		}
	}
	c.Run(t.Context(), "wait audit acknowledged=3 within=10s")
	truth := readBack(t, c, 3)
	if truth.lost != 1 {
		t.Errorf("the read-back has %+v, want 1 lost", truth)
	}
	wantAudit(t, c, truth)
}

// deafConn stands for a client that stood still: once deaf, it lets each read time out with the answer unread.
type deafConn struct {
	net.Conn
	deaf     *atomic.Bool
	timedOut <-chan struct{}
}

func (c deafConn) Read(p []byte) (int, error) {
	if c.deaf.Load() {
		<-c.timedOut
		return 0, os.ErrDeadlineExceeded
	}
	return c.Conn.Read(p)
}

func TestAuditKnowsTheRetriesOfAClientThatLeftItsAnswersUnread(t *testing.T) {
	const records = 10
	c := auditedCluster(t)
	deaf, timedOut := new(atomic.Bool), make(chan struct{})
	client, err := franzClient(job{brokers: c.Addrs()}, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()),
		kgo.MaxProduceRequestsInflightPerBroker(records), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 5 * time.Millisecond }),
		kgo.Dialer(func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := net.Dial(network, address)
			return deafConn{conn, deaf, timedOut}, err
		}))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for n := range records {
		client.Produce(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(numbered(0, n, 0))}, nil)
		if c.Run(t.Context(), fmt.Sprint("wait audit acknowledged=", n+1)); n == 0 {
			client.Flush(t.Context())
			deaf.Store(true)
		}
	}
	deaf.Store(false)
	close(timedOut)
	client.Flush(t.Context())
	truth := readBack(t, c, records)
	if truth.duplicated == 0 {
		t.Errorf("the read-back has %+v, so the time-out did no harm", truth)
	}
	wantAudit(t, c, truth)
}

func TestAuditKnowsARetryThatComesHundredsOfBatchesLater(t *testing.T) {
	for kind, fault := range map[audit.Kind]string{audit.Reordered: "error=NOT_ENOUGH_REPLICAS", audit.Duplicated: "error=REQUEST_TIMED_OUT after-apply"} {
		t.Run(string(kind), func(t *testing.T) {
			c := auditedCluster(t)
			producer := start(t, librdkafka.role("stream"), job{brokers: c.Addrs(), topic: "orders", acks: -1})
			sent := 0
			send := func() {
				producer.commands <- command{verb: "send", values: []string{numbered(0, sent, 0)}}
				sent++
			}
			send()
			producer.await(1)
			c.Run(t.Context(), "latency all clients 200ms\ninject produce count=1 "+fault)
			for pace := time.Tick(time.Millisecond); sent < 1000; <-pace {
				send()
			}
			producer.stop()
			truth := readBack(t, c, sent)
			if truth.duplicated+truth.reordered == 0 {
				t.Errorf("the read-back has %+v, so the fault did no harm", truth)
			}
			wantAudit(t, c, truth)
		})
	}
}

// flood has franz-go producers with the default client id write as fast as they can.
func flood(t *testing.T, c *broker.Cluster, producers, each int, value func(producer, number int) string, options ...kgo.Opt) {
	t.Helper()
	var all sync.WaitGroup
	for p := range producers {
		client, err := franzClient(job{brokers: c.Addrs()}, append(options, kgo.ProducerLinger(0), kgo.AlwaysRetryEOF(),
			kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RetryBackoffFn(func(int) time.Duration { return 5 * time.Millisecond }))...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		all.Go(func() {
			for n := range each {
				client.Produce(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(value(p, n))}, func(_ *kgo.Record, err error) {
					if err != nil {
						t.Error(err)
					}
				})
			}
			client.Flush(t.Context())
		})
	}
	all.Wait()
}

func TestAuditFollowsLargeRecordsSentFlatOut(t *testing.T) {
	for _, fault := range []string{"error=NOT_ENOUGH_REPLICAS", "drop=request", "drop=response"} {
		t.Run(fault, func(t *testing.T) {
			const records = 1500
			c := auditedCluster(t)
			c.Run(t.Context(), "inject produce chance=0.1 count=10 name=fault "+fault)
			flood(t, c, 1, records, func(p, n int) string { return numbered(p, n, 20_000) },
				kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(5), kgo.ProducerBatchMaxBytes(100_000))
			c.Run(t.Context(), "expect fault fault")
			wantAudit(t, c, readBack(t, c, records))
		})
	}
}

func TestAuditTellsProducersWithOneClientIDApart(t *testing.T) {
	const producers, each = 3, 300
	small := []kgo.Opt{kgo.MaxBufferedRecords(5)}
	t.Run("one request in flight", func(t *testing.T) {
		c := auditedCluster(t)
		c.Run(t.Context(), "inject produce error=NOT_ENOUGH_REPLICAS chance=0.1 count=10 name=fault")
		flood(t, c, producers, each, func(p, n int) string { return numbered(p, n, 0) }, append(small, kgo.DisableIdempotentWrite())...)
		c.Run(t.Context(), "expect fault fault")
		truth := readBack(t, c, producers*each)
		if truth.reordered != 0 {
			t.Errorf("the read-back has %+v, want none reordered", truth)
		}
		wantAudit(t, c, truth)
	})
	t.Run("idempotent, with equal payloads", func(t *testing.T) {
		c := auditedCluster(t)
		c.Run(t.Context(), "inject produce drop=response chance=0.1 count=10 name=fault")
		flood(t, c, producers, each, func(int, int) string { return "a" }, small...)
		c.Run(t.Context(), fmt.Sprint("expect fault fault\nexpect partition orders/0 records=", producers*each))
		wantAudit(t, c, harm{acknowledged: producers * each})
	})
}
