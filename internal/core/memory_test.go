package core_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/core"
)

// largeRecord is beyond what the trace keeps of removed batches.
const largeRecord = 3 << 20

// wantFreed runs a story that writes a large record, and then deletes it everywhere.
func wantFreed(t *testing.T, story func(l *lab, writeLarge func(on *client, millis int64))) {
	t.Helper()
	l := newLabWith(t, core.Options{Brokers: 3, Settings: settings(fmt.Sprint("message.max.bytes=", 2*largeRecord))})
	l.topic("t", "min.insync.replicas=1")
	before := liveHeap()
	story(l, func(on *client, millis int64) {
		on.writeStamped(strings.Repeat("x", largeRecord), millis)
		on.pending = nil // its array holds the answered request
	})
	if kept := liveHeap() - before; kept > largeRecord/2 {
		t.Errorf("%d bytes are still in use", kept)
	}
	runtime.KeepAlive(l)
}

// deleteAll trims t/0, and waits until no crash could bring its records back.
func (l *lab) deleteAll() {
	l.must(l.Trim("t", 0, -1))
	l.skip(2 * 60e9)
}

func TestAnIdleConnectionKeepsNoWipedLogAlive(t *testing.T) {
	var idle *client
	wantFreed(t, func(l *lab, writeLarge func(*client, int64)) {
		idle = l.dial(3)
		writeLarge(l.dial(1), 0)
		l.must(l.Wipe(3))
		l.skip(60e9)
		l.deleteAll()
	})
	runtime.KeepAlive(idle)
}

func TestAuditKeepsNoDeletedRetryAlive(t *testing.T) {
	wantFreed(t, func(l *lab, writeLarge func(*client, int64)) {
		l.refuseNextWrite()
		writeLarge(l.dial(1), 0)
		writeLarge(l.dial(1), 1)
		l.deleteAll()
	})
}

func TestAuditKeepsNoDeletedBatchBehindARetryAlive(t *testing.T) {
	wantFreed(t, func(l *lab, writeLarge func(*client, int64)) {
		l.dropNextAnswer()
		l.dial(1).writeStamped("a", 0)
		producer := l.dial(1)
		producer.writeStamped("a", 0)
		writeLarge(producer, 1)
		l.deleteAll()
	})
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
