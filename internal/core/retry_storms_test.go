package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/requests"
)

// looper is a real client with a connection to the leader of t/0, which has one record, and one to a follower.
type looper struct {
	*lab
	leader, follower *client
}

var realClient = core.Client{Host: "192.0.2.1"}

func newLooper(l *lab) *looper {
	l.produce(1, -1, "a")
	return &looper{l, l.dialAs(1, realClient), l.dialAs(2, realClient)}
}

func (l *looper) write(to *client, value any) {
	to.send(produceRequest("t", 1, l.batch(batch.Options{}, fmt.Sprint(value))))
}

func (l *looper) lookUp() { l.leader.send(&kmsg.MetadataRequest{Version: 12}) }

func (l *looper) live(d time.Duration) { l.Elapse(d, d) }

func TestOnlyATightLoopWithoutProgressIsARetryStorm(t *testing.T) {
	const turns, gap = 700, 4 * time.Millisecond
	for name, c := range map[string]struct {
		turn func(l *looper, i int)
		want string
	}{
		"a refused write, stamped anew": {
			func(l *looper, _ int) { l.write(l.follower, "a") },
			"broker 2 the same Produce 698 times, 250 a second, and got NOT_LEADER_OR_FOLLOWER each time",
		},
		"metadata": {func(l *looper, _ int) { l.lookUp() }, "and learnt nothing new"},
		"the same records": {func(l *looper, _ int) { l.leader.send(fetchRequest("t", 0)) },
			"the same Fetch"},
		"a fetch that does not wait": {func(l *looper, _ int) { l.leader.send(fetchRequest("t", 1)) },
			"the same Fetch"},
		"an offset out of range": {func(l *looper, _ int) { l.leader.send(fetchRequest("t", 9)) },
			"OFFSET_OUT_OF_RANGE"},

		"equal writes that succeed": {turn: func(l *looper, _ int) { l.write(l.leader, "a") }},
		"other writes that fail":    {turn: func(l *looper, i int) { l.write(l.follower, i) }},
		"metadata for each write":   {turn: func(l *looper, _ int) { l.lookUp(); l.write(l.leader, "a") }},
		"metadata for each read": {turn: func(l *looper, i int) {
			l.lookUp()
			l.dial(1).send(produceRequest("t", 1, l.batch(batch.Options{}, "a"))) // a simulated client's is no progress
			l.leader.send(fetchRequest("t", int64(i)))
		}},
		"fetches during an outage": {turn: func(l *looper, _ int) { l.leader.send(fetchRequest("unknown", 0)) }},
		"short long polls": {turn: func(l *looper, _ int) {
			poll := fetchRequest("t", 1)
			poll.MaxWaitMillis = 1
			l.leader.send(poll)
		}},
		"a poll every 20 ms": {turn: func(l *looper, _ int) { l.lookUp(); l.live(20*time.Millisecond - gap) }},
		"a spin of a second": {turn: func(l *looper, i int) {
			for k := 0; k < 3 && i < 250; k++ {
				l.lookUp()
			}
		}},
		"many clients of one id": {turn: func(l *looper, _ int) {
			l.leader.conn.Close()
			l.leader = l.dialAs(1, realClient)
			l.lookUp()
		}},
		"a back-off in skipped time": {turn: func(l *looper, _ int) { l.lookUp(); l.skip(time.Second) }},
		"a simulated client": {turn: func(l *looper, i int) {
			if i == 0 {
				l.leader = l.dial(1)
			}
			l.lookUp()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLooper(newLab(t))
			for i := range turns {
				c.turn(l, i)
				l.live(gap)
			}
			report := l.Audit()
			l.must(report.Err(audit.Lost, audit.Vanished))
			err := report.Err(audit.RetryStorm)
			if c.want == "" {
				l.must(err)
				return
			}
			if report.RetryStorms != 1 || !strings.Contains(err.Error(), c.want) {
				t.Errorf("want %q in:\n%v", c.want, report)
			}
			l.must(report.Err())
			l.equal("storms in the trace", strings.Count(l.story(), "sees a retry storm"), 1)
		})
	}
}

// Each turn is an attempt, which takes a round trip, and what the client does until the next.
func TestASlowSpinIsARetryStormOrUndecided(t *testing.T) {
	const ms = time.Millisecond
	waits := func(d time.Duration) func(*looper, int) { return func(l *looper, _ int) { l.live(d) } }
	redials := func(d time.Duration) func(*looper, int) {
		return func(l *looper, _ int) {
			l.follower.conn.Close()
			l.live(d)
			l.follower = l.dialAs(2, realClient)
		}
	}
	for name, c := range map[string]struct {
		roundTrip       time.Duration
		turns           int
		between         func(l *looper, i int)
		storms, doubted int
	}{
		"on a slow link":                  {10 * ms, 300, waits(ms), 1, 0},
		"slower than a poll":              {25 * ms, 150, waits(0), 0, 1},
		"on a very slow link":             {200 * ms, 100, waits(ms), 0, 1},
		"a back-off on a slow link":       {40 * ms, 100, waits(80 * ms), 0, 0},
		"a back-off on a very slow link":  {200 * ms, 100, waits(80 * ms), 0, 0},
		"a short back-off on a slow link": {40 * ms, 100, waits(20 * ms), 0, 0},
		"a second's spin on a slow link":  {20 * ms, 50, waits(0), 0, 0},
		"on a busy machine": {0, 300, func(l *looper, i int) {
			if l.live(ms); i%6 == 0 {
				l.live(60 * ms)
			}
		}, 1, 0},
		"with stalls as long as a back-off": {0, 700, func(l *looper, i int) {
			if l.live(4 * ms); i%99 == 0 {
				l.live(80 * ms)
			}
		}, 0, 1},
		"a few attempts between back-offs": {0, 700, func(l *looper, i int) {
			if i%5 == 0 {
				l.live(100 * ms)
			}
		}, 0, 0},
		"on a new connection each time":  {0, 700, redials(4 * ms), 0, 1},
		"a back-off between connections": {0, 100, redials(80 * ms), 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLooper(newLab(t))
			if c.roundTrip > 0 {
				l.fault(faults.Inject{API: "produce", Delay: c.roundTrip})
			}
			for i := range c.turns {
				l.write(l.follower, "a")
				l.live(c.roundTrip)
				c.between(l, i)
			}
			l.wantSure(audit.RetryStorm, c.storms, c.doubted)
		})
	}
}

func TestAManualClockLeavesARetryStormUndecided(t *testing.T) {
	l := newLooper(newLabWith(t, core.Options{Brokers: 3, FrozenClock: true}))
	for range 500 {
		l.lookUp()
	}
	report := l.Audit()
	l.must(report.Err())
	if err := report.Err(audit.RetryStorm); report.RetryStorms != 0 || err == nil {
		t.Errorf("got %v", report)
	}
}

func TestRequestsOfTooManyClientsAreCountedTogether(t *testing.T) {
	var book requests.Book
	conn, id := book.Connect(1), func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 30_000)) }
	for i := range 1000 {
		refusal := &requests.Exchange{Response: &kmsg.HeartbeatResponse{ErrorCode: code.NotCoordinator},
			Simulated: true}
		conn.Answered(conn.Sent(kmsg.Heartbeat, id(i%500)), refusal)
	}
	all, _ := book.Count(requests.Filter{Error: new(code.NotCoordinator)})
	first, knowsFirst := book.Count(requests.Filter{Client: new(id(0))})
	_, knowsLast := book.Count(requests.Filter{Client: new(id(499))})
	if kept := len(book.Tallies()); all != 1000 || first != 2 || !knowsFirst || knowsLast || kept > 150 {
		t.Error(all, first, knowsFirst, knowsLast, kept)
	}
}

func BenchmarkCountingAWrite(b *testing.B) {
	var book requests.Book
	conn := book.Connect(1)
	x := requests.Exchange{Client: "shop", Request: produceRequest("t", -1, nil), Response: &kmsg.ProduceResponse{
		Topics: []kmsg.ProduceResponseTopic{{Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)}},
	}}
	for b.Loop() {
		conn.Answered(conn.Sent(kmsg.Produce, x.Client), &x)
	}
}
