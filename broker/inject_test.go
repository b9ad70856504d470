package broker_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func TestInjectedErrorsAreRetriedOrReported(t *testing.T) {
	c := orders(t)
	client := newClient(t, c)
	retriable := c.Inject(faults.Inject{API: "produce", Error: "NOT_ENOUGH_REPLICAS", Topic: "orders", Count: 2})
	mustProduce(t, client, "a")
	equal(t, "hits", retriable.Hits(), 2)

	c.Inject(faults.Inject{API: "produce", Error: "topic_authorization_failed"})
	if err := <-send(t, client, "b"); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Fatalf("the write ended with %v", err)
	}
	equal(t, "values", c.Values("orders", 0, 1), []string{"a"})
}

func TestInjectedLossOfAReplyDuplicatesUnlessIdempotent(t *testing.T) {
	for effect, plain := range map[string][]string{
		"drop=request":                        {"a"},
		"drop=response":                       {"a", "a"},
		"error=REQUEST_TIMED_OUT after-apply": {"a", "a"},
	} {
		t.Run(effect, func(t *testing.T) {
			write := func(options ...kgo.Opt) []string {
				c := orders(t)
				c.Run(limited(t), "inject produce count=1 name=f "+effect)
				mustProduce(t, newClient(t, c, options...), "a")
				c.Run(limited(t), "expect fault f hits=1")
				return c.Values("orders", 0, 1)
			}
			equal(t, "plain", write(kgo.DisableIdempotentWrite()), plain)
			equal(t, "idempotent", write(), []string{"a"})
		})
	}
}

func TestInjectedFetchErrorReachesTheConsumer(t *testing.T) {
	c := orders(t)
	c.Seed("orders", "a")
	c.Inject(faults.Inject{API: "fetch", Error: "TOPIC_AUTHORIZATION_FAILED", Topic: "orders", Partitions: []int32{0}, Count: 1})
	client := newClient(t, c, kgo.ConsumeTopics("orders"))
	if err := client.PollFetches(limited(t)).Err(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Fatalf("the poll ended with %v", err)
	}
	equal(t, "values", poll(t, client, 1), []string{"a"})
}

func TestInjectedDelayEndsWithClusterTime(t *testing.T) {
	c := orders(t)
	c.Inject(faults.Inject{API: "produce", Delay: 5 * time.Second})
	result := send(t, newClient(t, c), "a")
	wantPending(t, c, result)
	c.Advance(4 * time.Second)
	equal(t, "values", c.Values("orders", 0, 1), nil)
	c.Advance(time.Second)
	equal(t, "result", <-result, nil)
}

func TestInjectedHoldLetsAnotherClientOvertake(t *testing.T) {
	c := orders(t)
	hold := c.Inject(faults.Inject{API: "produce", Hold: true, Client: "slow"})
	slow := newClient(t, c, kgo.ClientID("slow"))
	for value, letGo := range map[string]func() error{
		"by the cluster": c.Release,
		"by the handle":  hold.Release,
	} {
		result := send(t, slow, value)
		wantPending(t, c, result)
		mustProduce(t, newClient(t, c), "fast")
		letGo()
		equal(t, "result", <-result, nil)
		values := c.Values("orders", 0, 1)
		equal(t, "order", values[len(values)-2:], []string{"fast", value})
	}
}

func TestInjectedHoldIsReleasedByName(t *testing.T) {
	c := orders(t)
	c.Run(limited(t), "inject Produce hold after-apply broker=leader:orders/0 name=reply\ninject fetch hold name=other")
	result := send(t, newClient(t, c), "a")
	c.WaitHighWatermark(limited(t), "orders", 0, 1)
	c.Run(limited(t), "release other")
	wantPending(t, c, result)
	c.Run(limited(t), "release reply")
	equal(t, "result", <-result, nil)
}

type throttleHook chan time.Duration

func (h throttleHook) OnBrokerThrottle(_ kgo.BrokerMetadata, d time.Duration, _ bool) { h <- d }

func TestInjectedThrottleIsToldToTheClient(t *testing.T) {
	c := orders(t)
	c.Inject(faults.Inject{API: "produce", Throttle: 20 * time.Millisecond, Count: 1})
	told := make(throttleHook, 1)
	client := newClient(t, c, kgo.WithHooks(told))
	mustProduce(t, client, "a")
	equal(t, "throttles", len(told), 1)
	equal(t, "throttle", <-told, 20*time.Millisecond)
	c.Advance(20 * time.Millisecond)
	mustProduce(t, client, "b")
}

func TestInjectPrintsAsAStep(t *testing.T) {
	c := orders(t)
	c.Inject(faults.Inject{API: "fetch", Delay: time.Second, AfterApply: true, Brokers: []int32{1, 2}, Topic: "orders", Partitions: []int32{0}, Client: "my app", Count: 3, Chance: 0.5})
	const want = `inject fetch delay=1s after-apply broker=1,2 topic=orders partition=0 client="my app" count=3 chance=0.5`
	if got := c.Trace(5); !strings.Contains(got, want) {
		t.Fatalf("the trace lacks %s:\n%s", want, got)
	}
}

func TestInjectMistakesRunNothing(t *testing.T) {
	c, err := broker.New(broker.ManualClock())
	equal(t, "start", err, nil)
	defer c.Close()
	for line, want := range map[string]string{
		"inject prodyce hold":             `did you mean "produce"`,
		"inject produce eror=7":           `did you mean "error"`,
		"inject produce error=timed_out":  "no error code",
		"inject produce drop=reply":       "request, response",
		"inject produce hold group=g":     "names no group",
		"inject produce hold chance=0":    "above 0",
		"inject produce hold count=0":     "whole number",
		"inject produce hold partition=x": "a list such as",
		`inject produce hold topic=""`:    "is empty",
		"inject produce":                  "exactly one",
	} {
		if err := c.Run(limited(t), "kill 1\n"+line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	equal(t, "broker 1", c.Brokers()[0].State, "running")
}
