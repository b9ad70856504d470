//go:build bench && linux

package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

func TestGoalsAreJudgedByMedians(t *testing.T) {
	r := &row{figures: []figure{batchRate, wallTime}}
	s := samples{
		ksim:      {{"batches": 300, "time": 0.002}, {"batches": 200, "time": 0.002}, {"batches": 1, "time": 9}},
		kfakeName: {{"batches": 90, "time": 0.001}, {"batches": 110, "time": 0.001}},
	}
	for _, c := range []struct {
		goal goal
		want []string
	}{
		{keepsUp("", "batches", kfakeName, 2), []string{"≥ 2", "2", "yes"}},
		{keepsUp("", "batches", kfakeName, 2.1), []string{"≥ 2.1", "2", "**no**"}},
		{quicker("", "time", ksim, kfakeName, 1), []string{"≥ 1", "0.5", "**no**"}},
		{quicker("", "time", ksim, realKafka, 1), []string{"≥ 1", "", "not measured"}},
		{goal{of: cell{ksim, "time"}, atMost: 0.1}, []string{"≤ 100 ms", "2 ms", "yes"}},
		{goal{of: cell{ksim, "time"}, atMost: 0.001}, []string{"≤ 1 ms", "2 ms", "**no**"}},
	} {
		if got := r.judge(c.goal, s)[1:]; !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.goal, got, c.want)
		}
	}
}

func TestAWrongAnswerEndsASample(t *testing.T) {
	for want, answer := range map[string]kmsg.ProduceResponseTopicPartition{
		"NOT_ENOUGH_REPLICAS":                {ErrorCode: kerr.NotEnoughReplicas.Code},
		"acknowledged offset: got 0, want 1": {},
	} {
		c := startKsim()
		t.Cleanup(c.close)
		c.sim.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
			if r.Body.Key() != kmsg.Produce.Int16() {
				return nil
			}
			topic := kmsg.ProduceResponseTopic{Topic: c.topic, Partitions: []kmsg.ProduceResponseTopicPartition{answer}}
			return &kmsg.ProduceResponse{Version: r.Body.GetVersion(), Topics: []kmsg.ProduceResponseTopic{topic}}
		})
		err := func() (err error) {
			defer catch(&err)
			newProducer(c, oneRecord).write(2, 1)
			return nil
		}()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
