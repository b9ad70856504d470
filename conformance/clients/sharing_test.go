//go:build clients

package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/conformance/internal/serve"
	"github.com/ksim/ksim/faults"
)

// seedOrders writes n records to partition 0, which ends at first.
func seedOrders(cluster *serve.Cluster, label string, first, n int) (records []record) {
	for i := range n {
		r := record{0, int64(first + i), fmt.Sprint(label, i)}
		cluster.Steps("produce orders/0 value=" + r.Value)
		records = append(records, r)
	}
	return records
}

// The reset moves the leader, and the new log is longer than the old one, so that no old offset is past its end.
func TestAConsumerThatOutlivesAResetReadsEachNewRecordOnceOrFails(t *testing.T) {
	t.Parallel()
	fails := map[string]bool{
		"member/franz-go": true, "alone/franz-go": true, "alone/sarama": true, "alone/kafka-go": true,
	}
	for way, group := range map[string]string{"member": "readers", "alone": ""} {
		t.Run(way, func(t *testing.T) {
			eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
				if c.name == "kafkajs" && group == "" {
					t.Skip("it reads only in a group")
				}
				j := ordersJob(cluster)
				j.group = group
				cluster.Steps("elect orders/0 broker=2")
				old := seedOrders(cluster, "old", 0, 3)
				consumer := start(t, c.consume, j)
				sameRecords(t, "read before", consumer.await(len(old)), old)

				cluster.Steps("reset", "reset") // it may sleep through several
				fresh := seedOrders(cluster, "new", 0, 5)
				read := consumer.take(len(fresh))
				if len(read) == 0 && consumer.err != nil && fails[way+"/"+c.name] {
					t.Logf("the client failed: %v", consumer.err)
					return
				}
				if group != "" { // a member that had read before it joined again would now read once more
					cluster.Steps("wait group readers state=Stable members=1 within=3m")
				}
				fresh = append(fresh, seedOrders(cluster, "last", len(fresh), 1)...)
				sameRecords(t, "read after", slices.Concat(read, consumer.await(1), consumer.stop()), fresh)
			})
		})
	}
}

func TestAConsumerWhoseBrokerIsDownAtAResetSkipsNothing(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		if c.name == "kafkajs" {
			t.Skip("it reads only in a group")
		}
		old := seedOrders(cluster, "old", 0, 3)
		j := ordersJob(cluster)
		j.group = ""
		consumer := start(t, c.consume, j)
		sameRecords(t, "read before", consumer.await(len(old)), old)

		cluster.Steps("kill leader:orders/0", "reset", "seed orders partition=0 value=a value=b value=c value=d")
		if read := consumer.take(1); len(read) > 0 {
			sameRecords(t, "read after", read[:1], []record{{0, 0, "a"}})
		} else {
			t.Logf("the client failed: %v", consumer.err)
		}
	})
}

func TestAProducerThatOutlivesAResetWritesOnOrFails(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		producer := start(t, c.produce, ordersJob(cluster))
		producer.write("old")
		cluster.Steps("reset")
		producer.send(0, "new")
		acknowledged := producer.take(perWrite)
		if len(acknowledged) < perWrite {
			t.Logf("the client failed: %v", producer.err)
		}
		cluster.Steps(fmt.Sprintf("expect partition orders/0 log-end=%d", len(acknowledged)), "expect audit harm=0")
	})
}

func TestJavaClientsOutliveAClearAndAReset(t *testing.T) {
	t.Parallel()
	c := broker.Start(t, broker.Topic("orders"))
	survivor := startJVM(t, "Survivor", strings.Join(c.Addrs(), ","))
	ask := func(line, want string) {
		t.Helper()
		if got := survivor.ask(t, line); got != want {
			t.Fatalf("%s: got %q, want %q", line, got, want)
		}
	}
	for round := range 3 {
		a, b := fmt.Sprint("a", round), fmt.Sprint("b", round)
		ask("idempotent "+a, "ok")
		ask("transactional "+b, "ok")
		for _, consumer := range []string{"assigned", "classic", "consumer"} {
			ask(consumer+" "+b, a+" "+b)
		}
		c.AssertClean()
		if round == 1 {
			c.Kill(c.Followers("orders", 0)[0]) // an election would by itself show consumers the reset below
		}
		if round < 2 {
			c.Clear()
		}
	}

	// The new log is longer than the old one, so that no consumer is out of range.
	c.Reset()
	values := strings.Fields("c d e f g h i j k l m n")
	c.Seed("orders", values...)
	ask("assigned n", strings.Join(values, " "))
	ask("classic n", strings.Join(values, " "))
	if got := survivor.ask(t, "consumer n"); got != strings.Join(values, " ") &&
		!strings.Contains(got, "GroupIdNotFoundException") {
		t.Errorf("the member of a KIP-848 group got %q", got)
	}
	ask("idempotent o", "ok")
	if got := survivor.ask(t, "transactional p"); !strings.Contains(got, "InvalidPidMappingException") {
		t.Errorf("the transactional producer got %q", got)
	}
	for _, count := range c.Requests() {
		if n := count.Errors[faults.CodeNotEnoughReplicas]; n > 0 {
			t.Errorf("%q was told %d times to try again", count.ClientID, n)
		}
	}
}
