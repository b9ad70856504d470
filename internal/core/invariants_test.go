package core

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/isr"
	"github.com/ksim/ksim/replication"
)

// A sound cluster breaks no invariant, so these cases reach into its replicas.
func TestEachInvariantCanBreak(t *testing.T) {
	record := func(value string) *batch.Batch {
		return batch.Build(batch.Options{}, batch.Record{Value: []byte(value)})
	}
	replica := func(c *Cluster, id int32) *node.Replica { return c.views.nodes.Find(id).Replicas.List[0] }
	acknowledge := func(c *Cluster, id int32, value string) {
		part := replica(c, id)
		w := part.Append(record(value))
		c.Record(trace.Event{Kind: trace.Answer, Topic: "t", Broker: id, Acks: -1, Epoch: part.State.LeaderEpoch, Offset: w.Base, End: w.Last + 1})
		part.Proc.Post(func() {})
		c.Run()
	}
	for want, tamper := range map[string]func(*Cluster) error{
		"offset 0 holds a batch of epoch 0, where broker 1 committed another": func(c *Cluster) error {
			replica(c, 2).Log.Copy([]*batch.Batch{record("b")}, 0, 0, 0)
			replica(c, 2).Log.Batches()[0].Stamp(0, 0)
			c.Heal()
			return nil
		},
		"it leads epoch 0, as broker 1 did": func(c *Cluster) error {
			usurper := replica(c, 2)
			usurper.Leader = replication.NewLeader(2, usurper.Log, time.Minute, func(*isr.Progress) bool { return false })
			usurper.Leader.Update(usurper.State, c.Now())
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
