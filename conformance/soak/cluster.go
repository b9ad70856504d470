//go:build clients

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"runtime"

	"github.com/ksim/ksim/broker"
)

// roleVariable makes this program the cluster, which has a process of its own so that its heap holds no client's memory.
const roleVariable = "KSIM_SOAK_ROLE"

const (
	events       = "events" // kept by size
	state        = "state"  // compacted
	partitions   = 4
	retained     = 2 << 20 // bytes of each partition of events
	segmentBytes = 64 << 10
)

// Timeouts are a sixth of Kafka's or less, so that clients live through a failover every few seconds.
var clusterOptions = []broker.Option{
	broker.Set("min.insync.replicas=2",
		"broker.session.timeout.ms=1000", "broker.heartbeat.interval.ms=200",
		"replica.lag.time.max.ms=1000", "replica.fetch.wait.max.ms=200",
		"group.min.session.timeout.ms=1000", "offsets.commit.timeout.ms=1000",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
		"offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3",
		"log.retention.check.interval.ms=250", "log.roll.ms=1000",
		"log.cleaner.backoff.ms=500", "log.cleaner.delete.retention.ms=10000"),
	broker.Topic(events, fmt.Sprint("partitions=", partitions), fmt.Sprint("retention.bytes=", retained),
		fmt.Sprint("internal.segment.bytes=", segmentBytes)),
	broker.Topic(state, "cleanup.policy=compact", fmt.Sprint("internal.segment.bytes=", segmentBytes)),
	broker.Topic("__consumer_offsets"),
}

// addresses is the line that the cluster prints once it is ready.
type addresses struct {
	Brokers []string
	Control string
}

// serveCluster runs the cluster until the end of standard input.
func serveCluster(prepare func(*broker.Cluster)) {
	runtime.MemProfileRate = profileRate
	c, err := broker.New(clusterOptions...)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	prepare(c)
	routes := http.NewServeMux()
	routes.Handle("/", c.Handler())
	routes.Handle("/heap", pprof.Handler("heap"))
	routes.HandleFunc("/usage", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(measure())
	})
	control := httptest.NewServer(routes)
	_ = json.NewEncoder(os.Stdout).Encode(addresses{c.Addrs(), control.URL}) // the soak notices if this fails
	_, _ = io.Copy(io.Discard, os.Stdin)
}
