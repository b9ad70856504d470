//go:build clients

package clients

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestStreamsCountsExactlyOnceInAStreamsGroup(t *testing.T) {
	t.Parallel()
	w := newWordCount(t, "--set", "group.streams.heartbeat.interval.ms=100",
		"--set", "group.streams.assignment.interval.ms=0", "--set", "group.streams.num.standby.replicas=1")
	first := w.startInstance("group.protocol=streams")
	second := w.startInstance("group.protocol=streams")
	w.cluster.Steps("wait group wordcount state=Stable members=2 assigned=4 within=3m")
	w.send()
	w.awaitCounts()

	t.Log("the coordinator dies, with changelog records that only it has")
	w.killLeader("stall 2 3 topic=" + changelog)
	w.cluster.Steps("heal", "settle", "expect group wordcount coordinator!=1 members=2")
	w.awaitCounts()

	t.Log("one instance leaves, and the other's standby takes over")
	first.stop(t)
	w.cluster.Steps("expire-clients", "wait group wordcount state=Stable members=1 assigned=4 within=3m")
	w.send()
	w.awaitCounts()
	w.expectStore(second)
	second.stop(t)
	w.cluster.Steps("expect audit lost=0 duplicated=0 skipped=0 partial-transactions=0 lost-commits=0")
}

func streamsGroupsTool(t *testing.T, k tools) {
	k.Steps("topic __consumer_offsets replicas=1", "topic orders partitions=2", "seed orders partition=0 value=a value=b")
	// The tool resets only partitions on which the group has committed.
	k.Steps("seed orders partition=1 value=c", "consume orders group=app reset=earliest auto-commit=on",
		"expect offset app orders/0 committed=2")
	client, err := franzClient(ordersJob(k.Cluster), kgo.MaxVersions(nil))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	none := []kmsg.TaskIDs{}
	joined, err := (&kmsg.StreamsGroupHeartbeatRequest{
		Group: "app", MemberID: "thread", ProcessID: new("process"), RebalanceTimeoutMillis: 60_000,
		ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{
			Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{
				SubtopologyID: "0", SourceTopics: []string{"orders"},
				StateChangelogTopics: []kmsg.TopicInfo{{Topic: "app-totals-changelog"}},
			}},
		},
	}).RequestWith(t.Context(), client.Broker(1))
	if err != nil || joined.ErrorCode != 0 {
		t.Fatalf("joining: %v, %+v", err, joined)
	}
	k.run(kafkaStreamsGroups, "--list --state", "app Stable$")
	k.run(kafkaStreamsGroups, "--describe --group app --state --verbose", "Stable 2 2 1$")
	k.run(kafkaStreamsGroups, "--describe --group app --members", `app thread process .* ACTIVE: 0:\[0,1\]`)
	k.Steps("evict app")
	k.run(kafkaStreamsGroups, "--reset-offsets --group app --input-topic orders --to-offset 1 --execute", "app orders 0 1")
	k.Steps("expect offset app orders/0 committed=1")
	k.run(kafkaStreamsGroups, "--delete-offsets --group app --input-topic orders", "orders 0 Successful")
	k.Steps("expect offset app orders/0 committed=-1")
	k.run(kafkaStreamsGroups, "--delete --group app --delete-all-internal-topics", "successful")
	k.Steps("expect group app state=Dead")
	k.run(kafkaTopics, "--list --exclude-internal", "^orders$")
}
