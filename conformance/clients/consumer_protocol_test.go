//go:build clients

package clients

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/bare"
	"github.com/ksim/ksim/conformance/internal/serve"
)

// speakKIP848 names the clients that have the consumer protocol.
var speakKIP848 = []string{"franz-go", "java", "librdkafka"}

// eachKIP848Client gives each of them a cluster on which a rebalance is quick, and a job in that protocol.
func eachKIP848Client(t *testing.T, test func(*testing.T, client, *serve.Cluster, job)) {
	t.Parallel()
	for _, c := range matrix {
		if !slices.Contains(speakKIP848, c.name) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cluster := ksim.Start(t, "--topic", "orders partitions=2",
				"--set", "group.consumer.heartbeat.interval.ms=100", "--set", "group.consumer.assignment.interval.ms=0")
			j := ordersJob(cluster)
			j.protocol = "consumer"
			test(t, c, cluster, j)
		})
	}
}

// shareOut checks that two members read one partition each, and between them all that is written now.
func shareOut(t *testing.T, producer, first, second *running, label string) {
	t.Helper()
	written := producer.write(label)
	sameRecords(t, "read "+label, slices.Concat(first.await(perWrite), second.await(perWrite)), written)
}

func wantGroupType(t *testing.T, cluster *serve.Cluster, want string) {
	t.Helper()
	var types []string
	for _, address := range cluster.Addrs() {
		for _, g := range bare.Dial(t, address).Call(&kmsg.ListGroupsRequest{Version: 5}).(*kmsg.ListGroupsResponse).Groups {
			types = append(types, g.GroupType)
		}
	}
	if !slices.Equal(types, []string{want}) {
		t.Fatalf("the groups have the types %q, want one %q", types, want)
	}
}

func TestKIP848MembersShareATopicAcrossACoordinatorKill(t *testing.T) {
	eachKIP848Client(t, func(t *testing.T, c client, cluster *serve.Cluster, j job) {
		producer, first := start(t, franzProduce, j), start(t, c.consume, j)
		cluster.Steps("wait group readers state=Stable members=1 assigned=2 generation=2 within=3m")
		second := start(t, c.consume, j)
		cluster.Steps("wait group readers state=Stable members=2 generation=3 within=3m")
		wantGroupType(t, cluster, "consumer")
		shareOut(t, producer, first, second, "before")

		// franz-go 1.22.4 keeps dialling a dead coordinator unless it commits, on Kafka too, so the broker must return.
		cluster.Steps("kill coordinator:readers", "settle", "start last", "settle")
		cluster.Steps("rebalance readers", "wait group readers state=Stable members=2 generation=4 within=3m")
		shareOut(t, producer, first, second, "after")
		sameRecords(t, "read twice", slices.Concat(second.stop(), first.stop()), nil)
		cluster.Steps("expect group readers state=Empty lag=0")
		producer.stop()
	})
}

func TestKIP848MemberJoinsAndLeavesALiveClassicGroup(t *testing.T) {
	eachKIP848Client(t, func(t *testing.T, c client, cluster *serve.Cluster, j job) {
		producer, classic := start(t, franzProduce, j), start(t, c.consume, ordersJob(cluster))
		cluster.Steps("wait group readers state=Stable members=1 assigned=2 within=3m")
		newcomer := start(t, c.consume, j)
		cluster.Steps("wait group readers state=Stable members=2 within=3m")
		wantGroupType(t, cluster, "consumer")
		shareOut(t, producer, classic, newcomer, "mixed")

		newcomer.stop()
		cluster.Steps("wait group readers state=Stable members=1 assigned=2 within=3m")
		wantGroupType(t, cluster, "classic")
		for unread := producer.write("classic"); len(unread) > 0; {
			next := classic.await(1)[0] // a member that has to rejoin reads again what it had not committed
			unread = slices.DeleteFunc(unread, func(r record) bool { return r == next })
		}
		classic.stop()
		producer.stop()
	})
}
