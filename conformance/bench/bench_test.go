// Package bench measures ksim beside kfake: 3 brokers, 3 replicas and acks=all, over loopback TCP.
package bench

import (
	"crypto/rand"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/conformance/internal/bare"
	"github.com/ksim/ksim/internal/batch"
)

const topic = "orders"

type cluster interface{ Close() }

// peer starts a cluster that has the topic, and returns a broker's address.
type peer func(*testing.B) (cluster, string)

func startKsim(b *testing.B) (cluster, string) {
	c, err := broker.New(broker.Topic(topic, "replication=3"))
	if err != nil {
		b.Fatal(err)
	}
	return c, c.Addrs()[0]
}

func startKfake(b *testing.B) (cluster, string) {
	c, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, topic))
	if err != nil {
		b.Fatal(err)
	}
	return c, c.ListenAddrs()[0]
}

func eachPeer(b *testing.B, measure func(*testing.B, peer)) {
	b.Run("peer=ksim", func(b *testing.B) { measure(b, startKsim) })
	b.Run("peer=kfake", func(b *testing.B) { measure(b, startKfake) })
}

// eachBatch measures with a batch of one small record, and with one of about 100 kB.
func eachBatch(b *testing.B, measure func(b *testing.B, start peer, encoded []byte)) {
	for _, count := range []int{1, 1000} {
		records := make([]batch.Record, count)
		for i := range records {
			records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, 100)}
			_, _ = rand.Read(records[i].Value) // it never fails
		}
		encoded := batch.Build(batch.Options{}, records...).Bytes
		b.Run(fmt.Sprint("records=", count), func(b *testing.B) {
			eachPeer(b, func(b *testing.B, start peer) { measure(b, start, encoded) })
		})
	}
}

func dialLeader(b *testing.B, address string) *bare.Conn {
	metadata := bare.Dial(b, address).Call(&kmsg.MetadataRequest{Version: 12}).(*kmsg.MetadataResponse)
	partition := metadata.Topics[0].Partitions[0]
	if len(partition.ISR) != 3 {
		b.Fatalf("the ISR is %v, not three brokers", partition.ISR)
	}
	for _, candidate := range metadata.Brokers {
		if candidate.NodeID == partition.Leader {
			return bare.Dial(b, net.JoinHostPort(candidate.Host, fmt.Sprint(candidate.Port)))
		}
	}
	b.Fatalf("the leader, %d, is not among the brokers", partition.Leader)
	return nil
}

func BenchmarkStartAndClose(b *testing.B) {
	eachPeer(b, func(b *testing.B, start peer) {
		for b.Loop() {
			c, _ := start(b)
			c.Close()
		}
	})
}

// logLimit bounds the memory of a run, and spares the faster peer a larger heap.
const logLimit = 256 << 20

func BenchmarkProduce(b *testing.B) {
	eachBatch(b, func(b *testing.B, start peer, encoded []byte) {
		b.SetBytes(int64(len(encoded)))
		for left := b.N; left > 0; {
			b.StopTimer()
			c, address := start(b)
			leader := dialLeader(b, address)
			b.StartTimer()
			for size := 0; size < logLimit && left > 0; size, left = size+len(encoded), left-1 {
				leader.Produce(topic, 0, encoded)
			}
			b.StopTimer()
			c.Close()
		}
	})
}

// Each fetch returns as many whole batches as fit in 1 MiB, the default limit of most clients.
func BenchmarkFetch(b *testing.B) {
	eachBatch(b, func(b *testing.B, start peer, encoded []byte) {
		const limit = 1 << 20
		c, address := start(b)
		defer c.Close()
		leader, batches := dialLeader(b, address), limit/len(encoded)
		for range batches {
			leader.Produce(topic, 0, encoded)
		}
		size := batches * len(encoded)
		b.SetBytes(int64(size))
		for b.Loop() {
			if got := len(leader.Fetch(topic, 0, 0, limit)); got != size {
				b.Fatalf("fetched %d bytes of %d", got, size)
			}
		}
	})
}
