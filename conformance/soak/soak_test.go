//go:build clients

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
)

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		m.Run()
	case "sound":
		serveCluster(func(*broker.Cluster) {})
	case "defective":
		serveCluster(plantDefects)
	}
}

func shortSoak(t *testing.T, role string, duration time.Duration) []check {
	t.Parallel()
	checks, err := soak(t.Context(), options{duration: duration, rate: 600, seed: 1, role: role, librdkafka: "../clients/librdkafka/librdkafka", log: t.Output()})
	if err != nil || len(checks) == 0 {
		t.Fatal(err)
	}
	for _, c := range checks {
		t.Log(c)
	}
	return checks
}

func TestShortSoak(t *testing.T) {
	for _, c := range shortSoak(t, "sound", 6*time.Second) {
		if !c.ok {
			t.Errorf("the check of %s failed", c.name)
		}
		if slices.Contains([]string{"lost", "duplicated"}, c.name) && strings.Contains(c.detail, " 0 by the audit") {
			t.Errorf("no record was %s, so the agreement says little", c.name)
		}
	}
}

func failed(checks []check) (names []string) {
	for _, c := range checks {
		if !c.ok {
			names = append(names, c.name)
		}
	}
	return names
}

func TestChecksFailOnADefectiveCluster(t *testing.T) {
	got := failed(shortSoak(t, "defective", 4*time.Second))
	for _, name := range []string{"memory", "goroutines", "guarantees", "groups", "isolation", "compaction"} {
		if !slices.Contains(got, name) {
			t.Errorf("the check of %s passed", name)
		}
	}
	if !slices.Contains(got, "lost") {
		t.Error("the audit agrees with clients that were lied to")
	}
}

func TestOnlyADoubtExcusesADifference(t *testing.T) {
	doubt := func(kind audit.Kind, count int) []audit.Doubt { return []audit.Doubt{{Kind: kind, Count: count}} }
	for _, test := range []struct {
		audit audit.Report
		want  string
	}{
		{audit.Report{Acknowledged: 100, Lost: 5, Duplicated: 5, Reordered: 5}, ""},
		{audit.Report{Acknowledged: 101, Lost: 6, Duplicated: 6, Reordered: 6}, "acknowledged lost duplicated reordered"},
		{audit.Report{Acknowledged: 99, Lost: 4, Duplicated: 4, Reordered: 4}, "acknowledged lost duplicated reordered"},
		{audit.Report{Acknowledged: 100, Lost: 3, Duplicated: 4, Reordered: 5, Undecided: doubt(audit.Lost, 2)}, "duplicated"},
		{audit.Report{Acknowledged: 100, Lost: 2, Duplicated: 5, Reordered: 5, Undecided: doubt(audit.Lost, 2)}, "lost"},
		{audit.Report{Acknowledged: 100, Lost: 5, Duplicated: 5, Reordered: 5, Undecided: doubt(audit.Reordered, -1)}, "reordered"},
	} {
		clients := tally{acknowledged: 100, lost: 5, duplicated: 5, reordered: 5}
		if got := strings.Join(failed(agreement(clients, test.audit)), " "); got != test.want {
			t.Errorf("the audit has %v: %q failed, want %q", test.audit, got, test.want)
		}
	}
}

func TestMemoryMayComeAndGoButNotGrow(t *testing.T) {
	for want, mebibytes := range map[string][]int{
		"":       {20, 19, 20, 30, 30, 30, 22, 40, 21},
		"memory": {20, 40, 20, 20, 20, 20, 25, 19, 25},
	} {
		var usages []usage
		for _, n := range mebibytes {
			usages = append(usages, usage{Memory: n << 20})
		}
		if got := strings.Join(failed(flat(usages, memorySlack)), " "); got != want {
			t.Errorf("with %v MiB, %q failed, want %q", mebibytes, got, want)
		}
	}
}

// plantDefects makes a cluster leak, and misbehave where its audit cannot see.
func plantDefects(c *broker.Cluster) {
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			go func(leak chan [32 << 10]byte) { <-leak }(make(chan [32 << 10]byte, 1))
		}
	}()
	var swallowedEvents, swallowedState, copied atomic.Bool
	c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
		switch body := r.Body.(type) {
		case *kmsg.ProduceRequest:
			if r.ClientID == "sarama-acks-all" && !swallowedEvents.Swap(true) || r.ClientID == "franz-go-table" && !swallowedState.Swap(true) {
				return acknowledge(body)
			}
			if r.ClientID == "franz-go-idempotent" && !copied.Swap(true) {
				c.Seed(events, fmt.Sprintf(idFormat, 0, 0))
			}
		case *kmsg.FetchRequest:
			if r.ClientID == "sarama-group" {
				body.IsolationLevel = 0
			}
			if r.ClientID == "franz-go-group" {
				skipFirstRecords(c, body)
			}
		}
		return nil
	})
}

func acknowledge(request *kmsg.ProduceRequest) kmsg.Response {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, topic := range request.Topics {
		partition := kmsg.NewProduceResponseTopicPartition()
		partition.Partition = topic.Partitions[0].Partition
		response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{
			Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition},
		})
	}
	return response
}

func skipFirstRecords(c *broker.Cluster, request *kmsg.FetchRequest) {
	const skipped = 10 * perBatch
	for _, topic := range request.Topics {
		for i, p := range topic.Partitions {
			if p.FetchOffset < skipped {
				c.WaitHighWatermark(context.Background(), events, p.Partition, skipped)
				topic.Partitions[i].FetchOffset = skipped
			}
		}
	}
}
