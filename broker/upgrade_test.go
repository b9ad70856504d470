package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func TestAClientWritesThroughAnUpgradeARollbackAndAnOutageOfTheController(t *testing.T) {
	c := broker.Start(t, broker.KafkaVersion("3.9"), broker.BrokerVersion(2, "4.4"), broker.Topic("orders", "replicas=1,2,3"))
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.DefaultProduceTopic("orders"),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	stages := []struct {
		change func() error
		want   string
	}{
		{func() error { return nil }, "running 21 3.9 4.4 3.9"},
		{func() error { return c.Upgrade("3.9", 2) }, "running 21 3.9 3.9 3.9"},
		{func() error { return c.Upgrade("4.4", 1, 2, 3) }, "running 21 4.4 4.4 4.4"},
		{func() error { return c.SetFeatures("4.4", "share.version=0") }, "running 33 4.4 4.4 4.4"},
		{func() error { return c.Kill(faults.Controller) }, "down 33 4.4 4.4 4.4"},
		{func() error { return c.Restart(faults.Controller, 1) }, "running 33 4.4 4.4 4.4"},
	}
	for _, stage := range stages {
		if err := stage.change(); err != nil {
			t.Fatal(err)
		}
		seen := []string{c.Controller().State, fmt.Sprint(c.Controller().Features["metadata.version"])}
		for _, b := range c.Brokers() {
			seen = append(seen, b.KafkaVersion)
		}
		if got := strings.Join(seen, " "); got != stage.want {
			t.Fatalf("got %q, want %q", got, stage.want)
		}
		if err := client.ProduceSync(t.Context(), kgo.StringRecord(stage.want)).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	if report := c.Audit(); report.Err() != nil || len(c.Records("orders", 0, 1)) != len(stages) {
		t.Error(report)
	}
}
