package broker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// waitLimit is the context's deadline or, without one, a default, so that no wait hangs a test.
func waitLimit(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(0, time.Until(deadline)).Round(time.Millisecond) + time.Second
	}
	return steps.DefaultWait
}

// whyUnreached is the error of a wait, or nil if it has reached its goal.
func whyUnreached(reached bool, limit time.Duration, err error) error {
	if reached {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%v have passed", limit))
}

// wait runs the step `wait`, in real time.
func (c *Cluster) wait(ctx context.Context, subject string, arguments ...grammar.Token) error {
	arguments = append([]grammar.Token{grammar.Word(subject)}, arguments...)
	if _, ok := ctx.Deadline(); ok {
		arguments = append(arguments, grammar.Option("within", waitLimit(ctx)))
	}
	_, err := c.step(ctx, "wait", arguments...)
	return err
}

// WaitISR waits until a partition's ISR is exactly these brokers, in any order.
//
// Like every wait, it does not move cluster time. It gives up when ctx ends or, if ctx has no
// deadline, after 30 s, with an error that shows the state that it last saw.
func (c *Cluster) WaitISR(ctx context.Context, topic string, partition int32, brokers ...int32) error {
	return c.wait(ctx, "partition", partitionWord(topic, partition), grammar.Option("isr", steps.IDList(brokers)))
}

// WaitLeader waits until a broker leads a partition. [NoLeader] waits until none does.
func (c *Cluster) WaitLeader(ctx context.Context, topic string, partition, broker int32) error {
	return c.wait(ctx, "partition", partitionWord(topic, partition), grammar.Option("leader", broker))
}

// WaitHighWatermark waits until a partition's high watermark is at least offset.
func (c *Cluster) WaitHighWatermark(ctx context.Context, topic string, partition int32, offset int64) error {
	return c.wait(ctx, "partition", partitionWord(topic, partition), grammar.Option("high-watermark>", offset))
}

// WaitLogEnd waits until the leader's log reaches offset, whether or not that is committed.
func (c *Cluster) WaitLogEnd(ctx context.Context, topic string, partition int32, offset int64) error {
	return c.wait(ctx, "partition", partitionWord(topic, partition), grammar.Option("log-end>", offset))
}

// WaitParked waits until a request of an API, such as [faults.APIProduce], is waiting for its
// answer on a partition. With an empty topic, it may be waiting on anything.
func (c *Cluster) WaitParked(ctx context.Context, api faults.API, topic string, partition int32) error {
	if topic == "" {
		return c.wait(ctx, "parked", grammar.Word(string(api)))
	}
	return c.wait(ctx, "parked", grammar.Word(string(api)), partitionWord(topic, partition))
}
