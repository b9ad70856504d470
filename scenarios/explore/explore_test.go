package explore_test

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/testseed"
	"github.com/ksim/ksim/scenarios/explore"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

func start(t *rapid.T) *broker.Cluster {
	c, err := broker.New(broker.InMemory(), broker.Topic("orders", "min.insync.replicas=2"), broker.Init("check-invariants"), broker.Logf(t.Logf))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Whatever faults come between its writes, franz-go loses none that it reports as written.
func TestFranzGoKeepsWhatItAcknowledges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := start(t)
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.Dialer(c.Dial), kgo.DefaultProduceTopic("orders"))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()

		confirmed, sent := make(chan string, 1000), 0
		if err := client.ProduceSync(t.Context(), kgo.StringRecord("first")).FirstErr(); err != nil {
			t.Fatal(err)
		}
		confirmed <- "first" // on a busy machine, it may be the only one
		machine := explore.Machine{Cluster: c, Topic: "orders"}
		machine.Run(t, map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				sent++
				client.Produce(t.Context(), kgo.StringRecord(strconv.Itoa(sent)), func(r *kgo.Record, err error) {
					if err == nil {
						confirmed <- string(r.Value)
					}
				})
				// A write that a fault holds up stays in flight during the next ones.
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Millisecond)
				defer cancel()
				_ = client.Flush(ctx)
			},
		})

		answered := len(confirmed)
		stored := c.Values("orders", 0, c.Leader("orders", 0))
		for range answered {
			if value := <-confirmed; !slices.Contains(stored, value) {
				t.Fatalf("%s was confirmed, and the log holds %v", value, stored)
			}
		}
	})
}

func TestAnyScheduleCanBeAppliedAndRecoveredFrom(t *testing.T) {
	elections := int32(0)
	rapid.Check(t, func(t *rapid.T) {
		c := start(t)
		machine := explore.Machine{Cluster: c, Topic: "orders", MaxCrashed: 1}
		for _, fault := range explore.Schedules("stall", "cut", "powerloss", "fail-disk", "pause", "elect", "reassign", "rolling-restart").Draw(t, "schedule") {
			machine.Apply(t, fault)
			if err := c.Run(t.Context(), "produce orders timeout=1s"); err != nil {
				t.Fatal(err)
			}
		}
		machine.Recover(t)
		if err := c.Run(t.Context(), "expect invariants\nexpect audit lost=0"); err != nil {
			t.Fatal(err)
		}
		elections += c.Partition("orders", 0).LeaderEpoch
	})
	if elections == 0 {
		t.Error("no schedule moved the leader")
	}
}

func TestSearch(t *testing.T) {
	found, err := explore.Search(t.Context(), explore.Options{Acks: "1"})
	if err != nil || found.Failure != "loss" || !strings.Contains(found.Script, "\nexpect audit lost=0\n") {
		t.Errorf("acks=1: %+v, %v", found, err)
	}
	found, err = explore.Search(t.Context(), explore.Options{Settings: []string{"min.insync.replicas=2"}, Runs: 50})
	if err != nil || found.Failure != "" || found.Runs != 50 {
		t.Errorf("acks=all: %+v, %v", found, err)
	}
	found, err = explore.Search(t.Context(), explore.Options{Acks: "0", KafkaVersion: "3.9"})
	if err != nil || !strings.Contains(found.Script, "3.9") {
		t.Errorf("as 3.9: %+v, %v", found, err)
	}
}
