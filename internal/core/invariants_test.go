package core

import (
	"errors"
	"strings"
	"testing"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/trace"
)

// A sound cluster breaks no invariant, so these cases reach into its replicas.
func TestEachInvariantCanBreak(t *testing.T) {
	record := func(value string) *batch.Batch {
		return batch.Build(batch.Options{}, batch.Record{Value: []byte(value)})
	}
	replica := func(c *Cluster, id int32) *partition { return c.node(id).replicas.list[0] }
	acknowledge := func(c *Cluster, id int32, value string) {
		part := replica(c, id)
		w := part.append(record(value))
		c.Record(trace.Event{Kind: trace.Answer, Topic: "t", Broker: id, Acks: acksAll, Epoch: part.state.LeaderEpoch, Offset: w.Base, End: w.Last + 1})
		part.proc.post(func() {})
		c.Run()
	}
	for want, tamper := range map[string]func(*Cluster) error{
		"offset 0 holds a batch of epoch 0, where broker 1 committed another": func(c *Cluster) error {
			replica(c, 2).log.Copy([]*batch.Batch{record("b")}, 0, 0, 0)
			replica(c, 2).log.Batches()[0].Stamp(0, 0)
			c.Heal()
			return nil
		},
		"it leads epoch 0, as broker 1 did": func(c *Cluster) error {
			replica(c, 2).lead()
			return c.SetTopicSettings("t", map[string]string{"retention.ms": "-1"})
		},
		"it acknowledges offset 0 with acks=all, which broker 1 acknowledged with other data": func(c *Cluster) error {
			err := c.Stop(1)
			acknowledge(c, 2, "b")
			return err
		},
	} {
		c, err := New(Options{Brokers: 2})
		if err == nil {
			c.CheckInvariants()
			err = c.CreateTopic(controller.TopicSpec{Name: "t", Partitions: -1, Factor: -1, Assignment: [][]int32{{1, 2}}})
		}
		if err == nil {
			_, err = c.AddFault(faults.Stall{Brokers: []int32{2}}, "stall 2")
		}
		if err != nil {
			t.Fatal(err)
		}
		acknowledge(c, 1, "a")
		if err := errors.Join(tamper(c), c.Settle()); err != nil {
			t.Fatal(err)
		}
		if broken := c.BrokenInvariants(); len(broken) != 1 || !strings.Contains(broken[0].Note, want) {
			t.Errorf("got %v, want %q", broken, want)
		}
	}
}
