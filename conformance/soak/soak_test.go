//go:build clients

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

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
	checks, err := soak(t.Context(), options{duration: duration, rate: 600, seed: 1, role: role, log: t.Output()})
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
		if (c.name == "lost" || c.name == "duplicated") && strings.HasPrefix(c.detail, "0 ") {
			t.Errorf("no record was %s, so the agreement says little", c.name)
		}
	}
}

func TestEachCheckFailsOnADefectiveCluster(t *testing.T) {
	for _, c := range shortSoak(t, "defective", 4*time.Second) {
		if c.ok && c.name != "history" {
			t.Errorf("the check of %s passed", c.name)
		}
	}
}

// No defect outside ksim can make its history grow.
func TestHistoryPastItsCeilingFails(t *testing.T) {
	for _, c := range flat([]usage{{}, {History: historyCeiling + 1}}) {
		if c.ok != (c.name != "history") {
			t.Error(c)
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
				c.Seed(events, fmt.Sprint(0, 0))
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
