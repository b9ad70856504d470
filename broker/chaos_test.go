package broker_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func TestChaosIsLivedThroughAndMendedEvenIfCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("orders"))
		ctx, cancel := context.WithTimeout(t.Context(), 61500*time.Millisecond)
		defer cancel()
		began := c.Now()
		if err := c.Chaos(ctx, time.Hour, 1, "kill", "isolate", "pause", "stop"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		if passed := c.Now().Sub(began); passed != 61500*time.Millisecond || !strings.Contains(c.Trace(1000), "is fenced") {
			t.Errorf("%v passed in the cluster:\n%s", passed, c.Trace(1000))
		}
		if err := c.Run(t.Context(), "settle\nexpect converged"); err != nil {
			t.Error(err)
		}
	})
}

func TestChaosTakesAnySeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("orders"))
		if err := c.Chaos(t.Context(), time.Second, math.MaxUint64, "isolate"); err != nil || !strings.Contains(c.Trace(100), "end of: isolate") {
			t.Errorf("got %v, after:\n%s", err, c.Trace(100))
		}
	})
}

func TestAFailedTestLogsTheSeedAndTheFaultsOfItsChaos(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test := &loggedTest{TB: t, failed: true}
		c := broker.Start(test, broker.InMemory(), broker.Topic("orders"))
		c.Chaos(t.Context(), time.Minute, 4711, "kill")
		c.Run(t.Context(), "chaos for=10s seed=12 faults=isolate\nreset") // which empties the trace
		test.end()
		for _, text := range []string{"chaos for=1m0s faults=kill seed=4711\n  at 0s: kill ", "s: start ", "seed=12\n  at 0s: isolate ", "s: end of: isolate "} {
			if !strings.Contains(test.log, text) {
				t.Errorf("%q is not in:\n%s", text, test.log)
			}
		}
	})
}

func TestARealClientLivesThroughChaosInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("orders", "min.insync.replicas=2"))
		client := newClient(t, c, kgo.Dialer(c.Dial), kgo.RetryBackoffFn(func(int) time.Duration { return time.Second }),
			kgo.MetadataMinAge(time.Second))
		c.StartChaos(1, time.Second, "stop", "inject", "elect")
		for i := range 20 {
			mustProduce(t, client, strconv.Itoa(i))
			time.Sleep(time.Second)
		}
		c.EndChaos()
		c.Run(t.Context(), "expect chaos running=false faults>=15\nsettle\nexpect converged\nexpect audit lost=0")
	})
}

func TestAClientWithoutABackOffIsARetryStorm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("orders"))
		client := newClient(t, c, kgo.Dialer(c.Dial), kgo.ClientID("eager"))
		c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
			if _, ok := r.Body.(*kmsg.ListGroupsRequest); ok {
				return &kmsg.ListGroupsResponse{ErrorCode: kerr.ClusterAuthorizationFailed.Code}
			}
			return nil
		})
		for range 600 {
			client.Broker(2).Request(t.Context(), kmsg.NewPtrListGroupsRequest())
			time.Sleep(4 * time.Millisecond)
		}
		counts := slices.DeleteFunc(c.Requests(), func(r broker.RequestCount) bool { return r.API != "ListGroups" })
		equal(t, "requests", counts, []broker.RequestCount{{
			API: "ListGroups", ClientID: "eager", Broker: 2, Sent: 600,
			Errors: map[faults.Code]int{faults.CodeClusterAuthorizationFailed: 600},
		}})
		equal(t, "storms", c.Audit().RetryStorms, 1)
	})
}
