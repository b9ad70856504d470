package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func inBubble(t *testing.T, test func(t *testing.T, r *rig), settings ...string) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, settings...)) })
}

// wantAllocation needs the process to itself, so no test of this package is parallel.
func wantAllocation(t *testing.T, atMost uint64, f func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	synctest.Wait()
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; spent > atMost {
		t.Fatalf("allocated %d bytes, and at most %d may be", spent, atMost)
	}
}

func TestFrameThatIsDeclaredAndNeverSentCostsNoMemory(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		start := append(binary.BigEndian.AppendUint32(nil, 100<<20), make([]byte, 10_000)...)
		wantAllocation(t, 20*64<<10, func() {
			for range 20 {
				r.dial().send(start)
			}
		})
		equal(t, "connections", r.connections(), 20)
	})
}

func TestSeaOfEmptyTopicsCostsLittleMoreThanItsFrame(t *testing.T) {
	const topics = 1 << 20
	frame := append(framed(&kmsg.MetadataRequest{Version: 1}), make([]byte, 2*topics)...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	binary.BigEndian.PutUint32(frame[len(frame)-2*topics-4:], topics)
	inBubble(t, func(t *testing.T, r *rig) {
		c := r.dial()
		wantAllocation(t, uint64(2*len(frame)), func() { c.send(frame) })
		c.wantClosed()
		r.wantNotice("Metadata v1 request lists more than 250000 elements")
		r.dial().wantServed()
	})
}

// flood writes a frame over and over, and returns how many bytes the server took before it stopped.
func (c client) flood(frame []byte) int {
	var taken atomic.Int64
	go func() {
		for err := error(nil); err == nil && taken.Load() < 4*maxReadAhead; {
			var n int
			n, err = c.Write(frame)
			taken.Add(int64(n))
		}
	}()
	synctest.Wait()
	return int(taken.Load())
}

func TestClientThatNeverReadsIsNoLongerRead(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		frame := framed(askMetadata())
		equal(t, "bytes taken", r.dial().flood(frame), len(frame))
		r.dial().wantServed()
	})
}

func TestClientThatNeverReadsGetsFewRepliesBuilt(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.run("inject metadata delay=1ms name=seen")
		r.dial().send(bytes.Repeat(framed(askMetadata()), 100))
		synctest.Wait()
		r.run("advance 1s\nexpect fault seen hits=8")
	})
}

// failingListener fails as one does in a process without free descriptors, until it is closed.
type failingListener struct {
	net.Listener
	failures int
}

func (l *failingListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures < 0 {
		return nil, net.ErrClosed
	}
	return nil, syscall.EMFILE
}

func TestFailureToAcceptIsToldOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		p := &port{server: r.Server, broker: 2, listener: new(net.Listener(&failingListener{failures: 3}))}
		p.acceptAll(p.listener)
		r.wantNotice("broker 2 cannot take connections: " + syscall.EMFILE.Error())
		equal(t, "notices", strings.Count(r.told(), "ulimit -n"), 1)
	})
}

func TestClientBehindAParkedRequestIsReadOnlySoFar(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.run("stall 2")
		c := r.dial()
		c.send(framed(produceTo("orders", -1, "parked")))
		if taken := c.flood(bytes.Repeat(framed(askMetadata()), 1000)); taken > maxReadAhead+100<<10 {
			t.Fatalf("the server took %d bytes", taken)
		}
	})
}

func TestHangUpIsNoticedBehindAFullPipeline(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.run("stall 2")
		c := r.dial()
		c.send(bytes.Repeat(framed(produceTo("orders", -1, "parked")), 3*maxAwaitedReplies))
		synctest.Wait()
		r.run("expect parked produce")
		c.Close()
		synctest.Wait()
		r.run("expect parked count=0\nexpect partition orders/0 log-end=1")
		equal(t, "connections", r.connections(), 0)
	})
}

func TestWhatWasReadAheadIsServedInOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.run("stall 2")
		c, request := r.dial(), produceTo("orders", -1, "a")
		c.send(bytes.Repeat(framed(request), 2*maxAwaitedReplies))
		r.run("heal")
		for offset := range int64(2 * maxAwaitedReplies) {
			equal(t, "offset", c.receive(request).(*kmsg.ProduceResponse).Topics[0].Partitions[0].BaseOffset, offset)
		}
		c.wantServed()
	})
}

func TestHooksContextEndsWhenItsClientHangsUp(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		var ended atomic.Int32
		r.AddHook(func(ctx context.Context, _ int32, _ string, _ kmsg.Request) kmsg.Response {
			<-ctx.Done()
			ended.Add(1)
			return nil
		})
		c := r.dial()
		c.send(framed(produceTo("orders", 0, "held")))
		c.send(framed(produceTo("orders", 0, "behind it")))
		synctest.Wait()
		equal(t, "hooks that ended", ended.Load(), 0)
		c.Close()
		synctest.Wait()
		equal(t, "hooks that ended", ended.Load(), 2)
		r.run("expect partition orders/0 log-end=2")
	})
}

type explodingResponse struct{ kmsg.MetadataResponse }

func (*explodingResponse) AppendTo([]byte) []byte { panic("cannot encode") }

func TestPanicOutsideTheLockClosesOneConnection(t *testing.T) {
	for want, answer := range map[string]kmsg.Response{"cannot encode": &explodingResponse{}, "nil pointer": (*kmsg.MetadataResponse)(nil)} {
		inBubble(t, func(t *testing.T, r *rig) {
			bystander, c := r.dial(), r.dial()
			remove := r.AddHook(func(context.Context, int32, string, kmsg.Request) kmsg.Response { return answer })
			c.send(framed(askMetadata()))
			c.wantClosed()
			r.wantNotice(want)
			remove()
			bystander.wantServed()
		})
	}
}

func TestWritesThatFollowTheBrokersHangUpReachTheAudit(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		r.run("inject produce drop=response count=1")
		c := r.dial()
		c.send(framed(produceTo("orders", 1, "a")))
		c.send(framed(produceTo("orders", 1, "b")))
		c.wantClosed()
		c = r.dial()
		for _, value := range strings.Fields("c b") {
			c.ask(produceTo("orders", 1, value))
		}
		r.run("expect audit reordered>=1")
	})
}

func TestConnectionPastMaxConnectionsWaitsItsTurn(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		first := r.dial()
		first.wantServed()
		second, since := r.dial(), time.Now()
		time.AfterFunc(time.Minute, func() { first.Close() })
		second.wantServed()
		equal(t, "its wait", time.Since(since), time.Minute)
		r.wantNotice("is at max.connections")

		third := r.dial()
		synctest.Wait()
		r.run("kill 1")
		third.wantClosed()
	}, "max.connections=1")
}

func TestConnectionPastItsHostsQuotaIsClosed(t *testing.T) {
	for setting, allowed := range map[string]int{"max.connections.per.ip.overrides=192.0.2.1:5": 1, "max.connections.per.ip.overrides=[::1]:5, 127.0.0.1:2": 2} {
		inBubble(t, func(t *testing.T, r *rig) {
			var last client
			for range allowed {
				last = r.dial()
				last.wantServed()
			}
			r.dial().wantClosed()
			r.wantNotice("refuses a connection from 127.0.0.1: max.connections.per.ip")
			last.Close()
			synctest.Wait()
			r.dial().wantServed()
		}, "max.connections.per.ip=1", setting)
	}
}

func TestConnectionPastKsimsLimitIsClosed(t *testing.T) {
	r := newRig(t)
	r.mu.Lock()
	for range maxConnections - 1 {
		r.conns[&conn{}] = struct{}{} // real ones would be too many goroutines for the race detector
	}
	r.mu.Unlock()
	t.Cleanup(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for c := range r.conns {
			if c.server == nil {
				delete(r.conns, c)
			}
		}
	})
	last := r.dial()
	r.dial().wantClosed()
	r.wantNotice("the cluster has 10000, which is ksim's limit")
	last.wantServed()
}
