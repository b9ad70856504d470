package broker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
)

func TestAuditCountsTheFirstAcksZeroWriteToADeadBroker(t *testing.T) {
	c := orders(t)
	conn := dialRaw(t, c.Addrs()[0])
	conn.roundTrip(metadataRequest())
	c.Kill(1)
	_, err := conn.Read(make([]byte, 1))
	equal(t, "the end of the stream", errors.Is(err, io.EOF), true)
	conn.write(produceRequest(0, "a"))
	report := c.Audit()
	equal(t, "acknowledged and lost", []int{report.Acknowledged, report.Lost}, []int{1, 1})
}

func TestAuditSeesAnAcksZeroWriteAtOnce(t *testing.T) {
	c := orders(t)
	conn := dialRaw(t, c.Addrs()[0])
	conn.roundTrip(metadataRequest())
	conn.write(produceRequest(0, "a"))
	equal(t, "acknowledged", c.Audit().Acknowledged, 1)
}

// onFirstWrite adds a hook for the first Produce alone.
func onFirstWrite(c *broker.Cluster, f func(context.Context) kmsg.Response) {
	var seen atomic.Bool
	c.Hook(func(ctx context.Context, r broker.Request) kmsg.Response {
		if _, writes := r.Body.(*kmsg.ProduceRequest); writes && !seen.Swap(true) {
			return f(ctx)
		}
		return nil
	})
}

func answerWith(errorCode int16) func(context.Context) kmsg.Response {
	return func(context.Context) kmsg.Response {
		return &kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Topic: "orders", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: errorCode}}}}}
	}
}

func TestAuditKnowsWhatAHookAnswers(t *testing.T) {
	for errorCode, want := range map[int16]string{kerr.NotEnoughReplicas.Code: "found reordered=1", 0: "found lost=1"} {
		c := orders(t)
		onFirstWrite(c, answerWith(errorCode))
		conn := dialRaw(t, c.Addrs()[0])
		for _, value := range []string{"a", "b", "a"} {
			conn.produce(1, value)
		}
		if err := c.Audit().Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestAuditFindsADuplicateThatAHookHeldBack(t *testing.T) {
	c := orders(t)
	held := make(chan struct{})
	onFirstWrite(c, func(ctx context.Context) kmsg.Response {
		close(held)
		<-ctx.Done()
		return nil
	})
	first := dialRaw(t, c.Addrs()[0])
	first.write(produceRequest(1, "a"))
	<-held
	dialRaw(t, c.Addrs()[0]).produce(1, "a")
	first.Close()
	c.Run(limited(t), "wait audit duplicated=1 acknowledged=1 within=3m")
}

func TestAuditIsUndecidedAboutAnAcksZeroWriteThatAHookHolds(t *testing.T) {
	for _, story := range []struct {
		name   string
		answer kmsg.Response
		step   string
		lost   int
	}{
		{name: "passed on"},
		{name: "answered", answer: &kmsg.ProduceResponse{}, lost: 1},
		{name: "disconnected", step: "disconnect 1", lost: 1},
		{name: "killed", step: "kill 1", lost: 1},
	} {
		t.Run(story.name, func(t *testing.T) {
			c := orders(t)
			held, release := make(chan struct{}), make(chan struct{})
			onFirstWrite(c, func(context.Context) kmsg.Response {
				close(held)
				<-release
				return story.answer
			})
			dialRaw(t, c.Addrs()[0]).write(produceRequest(0, "a"))
			<-held
			report := c.Audit()
			equal(t, "lost and undecided", []int{report.Lost, len(report.Undecided)}, []int{0, 1})
			equal(t, "doubt", []any{report.Undecided[0].Kind, report.Undecided[0].Count}, []any{audit.Lost, 1})
			if story.step == "" {
				close(release)
			} else {
				defer close(release)
				c.Run(limited(t), story.step)
			}
			c.Run(limited(t), fmt.Sprintf("wait audit acknowledged=1 lost=%d undecided=0 within=3m", story.lost))
		})
	}
}
