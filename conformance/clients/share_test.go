//go:build clients

package clients

import (
	"slices"
	"testing"
	"time"
)

// haveShareGroups names the clients that have a share consumer.
var haveShareGroups = []string{"franz-go", "java"}

// awaitEither returns the next n reports of two members, whichever gets the records.
func awaitEither(t *testing.T, first, second *running, n int) (records []record) {
	t.Helper()
	for deadline := time.After(patience); len(records) < n; {
		r, open := record{}, false
		select {
		case r, open = <-first.reports:
		case r, open = <-second.reports:
		case <-deadline:
		}
		if !open {
			t.Fatalf("the members have reported only %v", records)
		}
		records = append(records, r)
	}
	return records
}

func TestShareConsumersGetEachRecordOnceAcrossALeaderKill(t *testing.T) {
	t.Parallel()
	for _, c := range matrix {
		if !slices.Contains(haveShareGroups, c.name) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cluster := ksim.Start(t, "--topic", "orders partitions=2 replicas=1,2,3 min.insync.replicas=2",
				"--set", "group.share.heartbeat.interval.ms=100", "--set", "group.share.assignment.interval.ms=0")
			cluster.Steps("set-group readers share.auto.offset.reset=earliest")
			j := ordersJob(cluster)
			j.protocol = "share"
			producer, first := start(t, franzProduce, j), start(t, c.consume, j)
			cluster.Steps("wait group readers members=1 assigned=2 within=3m")
			second := start(t, c.consume, j)
			cluster.Steps("wait group readers members=2 within=3m")
			wantGroupType(t, cluster, "share")

			written := producer.write("before")
			sameRecords(t, "read before", awaitEither(t, first, second, len(written)), written)
			cluster.Steps("wait group readers lag=0 within=3m", "kill 1", "settle")
			written = producer.write("after")
			sameRecords(t, "read after", awaitEither(t, first, second, len(written)), written)
			cluster.Steps("wait group readers lag=0 within=3m", "start 1", "settle")
			sameRecords(t, "read twice", slices.Concat(first.stop(), second.stop()), nil)
			cluster.Steps("expect audit skipped=0 redelivered=0 archived=0 vanished=0")
			producer.stop()
		})
	}
}

func shareGroupsTool(_ *testing.T, k tools) {
	k.run(kafkaConfigs, "--alter --group workers --add-config share.auto.offset.reset=earliest", "^Completed updating")
	k.Steps("topic orders", "produce orders count=5", "consume orders share=workers max=3 background name=c",
		"advance 10s", "expect share workers orders/0 start=3")
	k.run(kafkaShareGroups, "--list --state", "workers Stable")
	k.run(kafkaShareGroups, "--describe --group workers --members", "workers consumer-1 /simulated consumer 1 orders:0")
	k.run(kafkaShareGroups, "--describe --group workers --offsets", "workers orders 0 2 2$")

	k.Steps("end c")
	k.run(
		kafkaShareGroups,
		"--reset-offsets --group workers --topic orders --to-earliest --execute",
		"workers orders 0 0",
	)
	k.Steps("consume orders share=workers", "expect rows handled=5", "expect audit redelivered=0")
	k.run(kafkaShareGroups, "--delete-offsets --group workers --topic orders", "orders Successful")
	k.Steps("expect share workers orders/0 start=none")
	k.run(kafkaShareGroups, "--delete --group workers", "successful")
	k.Steps("expect group workers state=Dead")
}
