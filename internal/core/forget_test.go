package core_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
)

// A timer that a dead process left behind, on either clock, would keep all its logs in memory.
func TestWipedRecordsAreFreedAtOnce(t *testing.T) {
	l := newGroupLab(t)
	member := l.newMember()
	member.who = core.Client{Host: "192.0.2.1"}
	l.form(member)
	records := l.batch(batch.Options{}, "first")
	first := weak.Make(&records[0])
	writer := l.dial(1)
	writer.pending = append(writer.pending, &call{request: produceRequest("t", -1, nil)})
	writer.conn.Submit(core.NewRequest(produceRequest("t", -1, records), "test")) // send would store a copy
	for range 5 {                                                                 // the audit recalls a producer's last few batches
		l.produce(1, -1, "later")
	}
	if runtime.GC(); first.Value() == nil {
		t.Fatal("the record was not stored")
	}
	l.must(l.Wipe(1, 2, 3))
	if runtime.GC(); first.Value() != nil {
		t.Error("the record is still in memory")
	}
	runtime.KeepAlive(l)
}
