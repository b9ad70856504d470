package network

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/effects"
)

// wire is one link from broker 1 to broker 2, and a record of what became of its messages.
type wire struct {
	queue  clock.Queue
	faults effects.Set
	links  Links
	inbox  Inbox
	fates  []string
}

func newWire() *wire {
	w := &wire{inbox: Inbox{Scope: &clock.Scope{}}}
	w.links = Links{Queue: &w.queue, Faults: &w.faults}
	w.faults.Change = func(change func()) {
		change()
		w.links.ApplyFaults()
	}
	return w
}

func (w *wire) send(name string) {
	note := func(fate string) func() {
		return func() { w.fates = append(w.fates, fmt.Sprintf("%s %s at %v", name, fate, w.queue.Now())) }
	}
	w.links.Route(1, 2).Out.Send(&Envelope{To: &w.inbox, Message: Letter{note("arrives"), note("is lost")}})
}

func (w *wire) apply(spec faults.Fault) *effects.Fault {
	f := &effects.Fault{Spec: spec}
	w.faults.Add(f)
	return f
}

func (w *wire) want(t *testing.T, fates ...string) {
	t.Helper()
	if w.queue.AdvanceTo(time.Minute); !slices.Equal(w.fates, fates) {
		t.Errorf("got %q, want %q", w.fates, fates)
	}
}

func TestAMessageNeverOvertakesAnEarlierOne(t *testing.T) {
	w := newWire()
	slow := w.apply(faults.Latency{From: []int32{1}, Delay: 5 * time.Second})
	w.apply(faults.Latency{From: []int32{2}, Delay: time.Second})
	w.send("a")
	w.queue.AdvanceTo(2 * time.Second)
	w.faults.Remove(slow)
	w.send("b")
	w.want(t, "a arrives at 3s", "b arrives at 3s")
}

func TestACutLosesWhatIsInTransit(t *testing.T) {
	w := newWire()
	w.apply(faults.Latency{From: []int32{1}, Delay: time.Second})
	w.send("a")
	cut := w.apply(faults.Cut{From: []int32{1}, To: []int32{2}, OneWay: true})
	w.send("b")
	if route := w.links.Route(1, 2); route.Open() || !route.Back.Open() || cut.Hits() != 2 {
		t.Errorf("open %v, back %v, hits %d", route.Open(), route.Back.Open(), cut.Hits())
	}
	w.faults.Remove(cut)
	w.send("c")
	w.want(t, "a is lost at 0s", "b is lost at 0s", "c arrives at 1s")
}

func TestAPausedReceiverReadsLaterAndAnEndedOneNever(t *testing.T) {
	w := newWire()
	w.inbox.Scope.Pause()
	w.send("a")
	w.queue.AdvanceTo(time.Second)
	w.inbox.Resume(&w.queue)
	w.queue.AdvanceTo(2 * time.Second)
	w.queue.End(w.inbox.Scope)
	w.send("b")
	w.want(t, "a arrives at 1s")
}
