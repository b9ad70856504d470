package broker_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/broker"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, and should hold %q", err, part)
		}
	}
}

func TestBadOptionsAreRefusedAtStart(t *testing.T) {
	for want, option := range map[string]broker.Option{
		`"min.insync.replica"; did you mean "min.insync.replicas"?`: broker.Set("min.insync.replica=2"),
		`did you mean "log.flush.interval.messages"?`:               broker.Set("flush.messages=1"),
		`"0" for min.insync.replicas: it must be at least 1`:        broker.Set("min.insync.replicas=0"),
		`did you mean "gzip"?`:                                      broker.Topic("t", "compression.type=gz"),
		`write KEY=VALUE`:                                           broker.Set("min.insync.replicas"),
		`more brokers than the 3 registered`:                        broker.Topic("t", "replication=4"),
		`1 to 100 brokers, not 0`:                                   broker.Brokers(0),
		`line 2: kil 1: unknown step`:                               broker.Init("heal\nkil 1"),
	} {
		_, err := broker.New(option)
		wantError(t, err, want)
	}
}

func unattended(t *testing.T) *broker.Cluster {
	t.Helper()
	c, err := broker.New(broker.ManualClock(), broker.Topic("orders"), broker.Logf(t.Logf))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestWrongCallChangesNothing(t *testing.T) {
	c := unattended(t)
	before := c.Status()
	wantError(t, c.Kill(1, 7), "there is no broker 7; the brokers are 1,2,3")
	wantError(t, c.Stall(2, 7).Err(), "there is no broker 7")
	wantError(t, c.Elect("order", 0, 2), `did you mean "orders"?`)
	wantError(t, c.Run(t.Context(), "kill 1\nstall 2 topics=orders"), "line 2", `did you mean "topic"?`)
	equal(t, "status", c.Status(), before)
}

func TestWaitThatGivesUpShowsWhatItLastSaw(t *testing.T) {
	c := unattended(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	wantError(t, c.WaitISR(ctx, "orders", 0, 1), "expected isr=1, actual isr=1,2,3", "leader=1")
	wantError(t, c.Stall(2).Wait(ctx, 1), `1 hits of "stall 2"`, "it has 0")
}

func TestWaitsTellAStateThatIsReachedFromOneThatIsNot(t *testing.T) {
	c := unattended(t)
	ended, end := context.WithCancel(t.Context())
	end()
	c.Stall(2)
	c.Seed("orders", "a", "b")
	equal(t, "error", c.WaitLogEnd(ended, "orders", 0, 1), nil)
	wantError(t, c.WaitLogEnd(ended, "orders", 0, 3), "expected log-end>=3, actual log-end=2")
	wantError(t, c.WaitHighWatermark(ended, "orders", 0, 1), "actual high-watermark=0")
	equal(t, "error", c.WaitLeader(ended, "orders", 0, 1), nil)
	wantError(t, c.WaitLeader(ended, "orders", 0, broker.NoLeader), "actual leader=1")
	c.Kill(1, 2, 3)
	c.Settle()
	equal(t, "error", c.WaitLeader(ended, "orders", 0, broker.NoLeader), nil)
	c.Close()
	equal(t, "error", c.WaitLeader(t.Context(), "orders", 0, 1).Error(), "wait partition orders/0 leader=1: the cluster is closed")
}

// failures records what a test is told.
type failures struct {
	testing.TB
	messages []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.messages = append(f.messages, fmt.Sprintf(format, args...))
}

func TestCallsThatTheEndOfTheTestCutsShortDoNotFailIt(t *testing.T) {
	ended := make(chan error)
	c := broker.Start(t, broker.Topic("orders"))
	go func() { ended <- c.WaitISR(t.Context(), "orders", 0, 1) }()
	t.Cleanup(func() {
		if err := <-ended; err == nil {
			t.Error("the wait held")
		}
		c.Close()
		wantError(t, c.Kill(1), "closed")
	})
}

func TestOnlyAWaitFailsTheTestWhenItsContextEnds(t *testing.T) {
	test := &failures{TB: t}
	c := broker.Start(test, broker.Topic("orders"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, c.Sleep(ctx, time.Hour), "canceled")
	equal(t, "failures after Sleep", len(test.messages), 0)
	c.WaitISR(ctx, "orders", 0, 1)
	equal(t, "failures after a wait", len(test.messages), 1)
}

func TestPortAndFollowers(t *testing.T) {
	first := broker.Start(t, broker.Topic("orders", "replicas=2,3,1"))
	equal(t, "followers", first.Followers("orders", 0), []int32{3, 1})
	taken := netip.MustParseAddrPort(first.Addrs()[0]).Port()
	_, err := broker.New(broker.Port(int(taken)))
	wantError(t, err, fmt.Sprint(taken))
}

func TestErrorFailsTheTestAtTheCallersLine(t *testing.T) {
	test := &failures{TB: t}
	c := broker.Start(test)
	c.Kill(9)
	c.Leader("missing", 0)
	equal(t, "failures", len(test.messages), 2)
	for _, message := range test.messages {
		if !strings.HasPrefix(message, "ksim: errors_test.go:") {
			t.Errorf("the test was told %q", message)
		}
	}
}
