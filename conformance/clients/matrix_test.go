//go:build clients

package clients

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/bare"
	"github.com/ksim/ksim/conformance/internal/serve"
)

// sameRecords ignores the order in which a client reported the records.
func sameRecords(t *testing.T, what string, got, want []record) {
	t.Helper()
	byPartition := cmpopts.SortSlices(func(a, b record) bool {
		return a.Partition < b.Partition || a.Partition == b.Partition && a.Offset < b.Offset
	})
	if diff := cmp.Diff(want, got, byPartition); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEachCodecIsStoredAndReadBack(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		j, leader := ordersJob(cluster), bare.Dial(t, cluster.Addrs()[0])
		var acknowledged []record
		for _, j.codec = range c.codecs {
			producer := start(t, c.produce, j)
			records := producer.write(j.codec)
			producer.stop()
			acknowledged = append(acknowledged, records...)

			var stored kmsg.RecordBatch
			if err := stored.ReadFrom(leader.Fetch(j.topic, records[0].Partition, records[0].Offset, 1)); err != nil {
				t.Fatal(err)
			}
			if codec := allCodecs[stored.Attributes&7]; codec != j.codec {
				t.Errorf("a batch that was to be sent with %s is stored with %s", j.codec, codec)
			}
		}
		sameRecords(t, "read", read(t, c, j, len(acknowledged)), acknowledged)
	})
}

func TestSecondMemberResumesAtTheCommit(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		j := ordersJob(cluster)
		producer := start(t, c.produce, j)
		for _, member := range []string{"first", "second"} {
			acknowledged := producer.write(member)
			sameRecords(t, "read by the "+member+" member", read(t, c, j, len(acknowledged)), acknowledged)
		}
		producer.stop()
	})
}

var failOver = []string{"kill 1", "heal", "settle", "expect partition orders/0 leader=2 isr=2,3"}

// The leader dies with a write that only it has. Had it acknowledged that write, records would be missing.
// One reader lives through this, and another starts afterwards in a new group.
func TestLeaderKillKeepsAcknowledgedRecords(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		j := ordersJob(cluster)
		producer, member := start(t, c.produce, j), start(t, c.consume, j)
		acknowledged := producer.write("before")
		seen := member.await(len(acknowledged))

		cluster.Steps("stall 2 3")
		producer.send(0, "during")
		cluster.Steps(fmt.Sprintf("wait partition orders/0 log-end>=%d", perWrite+1))
		cluster.Steps(failOver...)
		acknowledged = slices.Concat(acknowledged, producer.await(perWrite), producer.write("after"), producer.stop())

		for len(seen) < len(acknowledged) {
			// A member that has to rejoin reads again what it had not committed.
			if next := member.await(1)[0]; !slices.Contains(seen, next) {
				seen = append(seen, next)
			}
		}
		member.stop()
		sameRecords(t, "read through the kill", seen, acknowledged)
		j.group = "latecomers"
		sameRecords(t, "read after the kill", read(t, c, j, len(acknowledged)), acknowledged)
	})
}

func TestLeaderKillLosesWhatOnlyTheLeaderAcknowledged(t *testing.T) {
	eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
		j := ordersJob(cluster)
		j.acks = 1
		producer := start(t, c.produce, j)
		replicated := producer.write("before")
		for partition := range 2 {
			cluster.Steps(fmt.Sprintf("wait partition orders/%d high-watermark=%d", partition, perWrite))
		}
		cluster.Steps("stall 2 3")
		producer.write("lost")
		cluster.Steps(failOver...)
		replicated = slices.Concat(replicated, producer.write("after"), producer.stop())
		sameRecords(t, "read", read(t, c, j, len(replicated)), replicated)
	})
}
