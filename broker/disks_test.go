package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func TestAClientReadsUpToACorruptBatchAndFailsItsChecksum(t *testing.T) {
	c := orders(t)
	c.Seed("orders", "a", "b", "c")
	c.Corrupt("orders", 0, 1)
	client := newClient(t, c, kgo.ConsumeTopics("orders"))
	var values []string
	var err error
	for err == nil {
		fetches := client.PollFetches(limited(t))
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
		err = fetches.Err()
	}
	equal(t, "values", values, []string{"a"})
	wantError(t, err, "crc")
	wantError(t, c.Audit().Err(), "corrupt: orders/0 offset 1", "whole on brokers 2,3")
	equal(t, "marked", []bool{c.Records("orders", 0, 1)[1].Corrupt, c.Records("orders", 0, 2)[1].Corrupt}, []bool{true, false})

	c.Elect("orders", 0, 2)
	equal(t, "after a failover", readAll(t, c, 3), []string{"a", "b", "c"})
	equal(t, "harm", c.Audit().Err(), nil)
	c.CorruptReplica("orders", 0, 3, 2)
	equal(t, "copies", c.Audit().CorruptCopy, 2)
}

func TestAClientOutlastsAFullAndASlowDisk(t *testing.T) {
	c := orders(t)
	client := newClient(t, c)
	slow := c.SlowDisk(1, time.Minute)
	result := send(t, client, "a")
	wantPending(t, c, result)
	c.Advance(time.Minute)
	equal(t, "result", <-result, nil)
	slow.Remove()

	full := c.FillDisk(1)
	result = send(t, client, "b")
	full.Wait(limited(t), 1)
	c.Settle()
	equal(t, "result", <-result, nil)
	full.Remove()
	c.Settle()
	equal(t, "values", c.Values("orders", 0, 1), []string{"a", "b"})
}

func TestAClientIsRefusedByALeaderWhoseClockIsBehind(t *testing.T) {
	c := orders(t)
	c.Skew(1, -2*time.Hour)
	wantError(t, <-send(t, newClient(t, c), "a"), "INVALID_TIMESTAMP")
}

func TestMistakesInDiskStepsAreNamed(t *testing.T) {
	c, err := broker.New(broker.InMemory())
	equal(t, "starting", err, nil)
	defer c.Close()
	equal(t, "set-up", c.Run(t.Context(), "topic orders replicas=1,2\nseed orders value=a\nconsume orders group=g"), nil)
	for step, want := range map[string]string{
		"corrupt orders/0 1":             "no record at offset 1",
		"corrupt orders/0 -1":            "not an offset",
		"corrupt orders/0 0 broker=3":    "no replica",
		"corrupt orders/0 0 broker=all":  "one broker",
		"corrupt __consumer_offsets/0 0": "cannot be corrupted",
		"slow-disk 1 0s":                 "above zero",
		"slow-disk 1 -1s":                "not a duration",
		"skew 1 0s":                      "must not be zero",
		"skew 1 -4000d":                  "at most 3650d",
		"skew 1 --1h":                    "not a duration",
		"fill-disk 9":                    "9",
	} {
		if err := c.Run(t.Context(), step); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", step, want, err)
		}
	}
}

func TestDamageIsSavedAndSparesOtherClustersOfASnapshot(t *testing.T) {
	dir := t.TempDir()
	first := broker.Start(t, broker.DataDir(dir))
	first.CreateTopic("orders", "replicas=1,2,3")
	first.Seed("orders", "a", "b")
	whole := first.Snapshot()
	first.CorruptReplica("orders", 0, 3, 1)
	first.Close()

	second := broker.Start(t, broker.DataDir(dir))
	equal(t, "the saved damage", second.Records("orders", 0, 3)[1].Corrupt, true)
	equal(t, "its count", second.Audit().CorruptCopy, 1)
	equal(t, "in the earlier snapshot", broker.Start(t, broker.From(whole)).Records("orders", 0, 3)[1].Corrupt, false)
}
