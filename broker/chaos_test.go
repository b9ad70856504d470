package broker_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ksim/ksim/broker"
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
