//go:build clients

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// faults are scripts in which {broker} is any broker, {partition} one of events, {group} a group and {while} a
// time on either side of the brokers' timeouts. None destroys a record below the high watermark, so a record
// that the witness has read is not lost.
var faults = []string{
	"stall followers:{partition}; sleep 500ms; kill leader:{partition}; heal; sleep 1500ms; start last",
	"inject produce drop=response chance=0.3; sleep {while}; heal",
	"kill {broker}; sleep {while}; start last",
	"stop {broker}; sleep {while}; start last",
	"powerloss {broker}; sleep {while}; start last",
	"wipe {broker}; sleep {while}; start last",
	"pause {broker}; sleep {while}; resume last",
	"kill coordinator:{group}; sleep {while}; start last",
	"kill txn-coordinator:" + transactionalID + "; sleep {while}; start last",
	"isolate {broker}; sleep {while}; heal",
	"blackhole {broker}; sleep {while}; heal",
	"stall {broker}; sleep {while}; heal",
	"lag {broker} 100ms; sleep {while}; heal",
	"latency {broker} 30ms; sleep {while}; heal",
	"freeze-metadata {broker}; elect {partition}; sleep {while}; heal",
	"disconnect {broker}; sleep 200ms",
	"inject produce drop=request chance=0.2; sleep {while}; heal",
	"inject produce error=NOT_ENOUGH_REPLICAS_AFTER_APPEND after-apply chance=0.2; sleep {while}; heal",
	"latency all clients 50ms; inject produce error=NOT_ENOUGH_REPLICAS chance=0.1; sleep {while}; heal",
	"inject end-txn drop=response chance=0.3; sleep {while}; heal",
	"expire-txn all; sleep 200ms",
	"move-coordinator {group}; sleep 200ms",
}

// opening loses and duplicates records, so that even a short soak has some to count. It reorders some too, unless
// the host is so busy that no producer has two requests in flight.
var opening = []string{
	"stall followers:{partition}; wait audit single-copy>0; kill leader:{partition}; heal; sleep 1500ms; start last",
	"inject produce drop=response client=sarama-acks-all count=1 name=opening; wait fault opening",
	"latency all clients 100ms; inject produce error=NOT_ENOUGH_REPLICAS client=rdkafka chance=0.3; sleep 2s; heal",
}

// recovered keeps a crash from meeting the one before it, which could destroy both copies of a record.
var recovered = func() (steps []string) {
	for broker := 1; broker <= 3; broker++ {
		steps = append(steps, fmt.Sprintf("wait broker %d state=running fenced=false", broker))
	}
	for p := range partitions {
		steps = append(steps, fmt.Sprintf("wait partition %s/%d isr=1,2,3", events, p))
	}
	for p := range 3 {
		steps = append(steps, fmt.Sprintf("wait partition __consumer_offsets/%d isr=1,2,3", p),
			fmt.Sprintf("wait partition __transaction_state/%d isr=1,2,3", p))
	}
	return append(steps, "wait partition "+state+"/0 isr=1,2,3")
}()

// torment does one fault after another until the time is up, and leaves the cluster whole.
func torment(ctx context.Context, cluster *remote, o options) (done int, err error) {
	random := rand.New(rand.NewPCG(o.seed, 0))
	for end := time.Now().Add(o.warmUp + o.duration); done < len(opening) || time.Now().Before(end); done++ {
		fault := faults[random.IntN(len(faults))]
		if done < len(opening) {
			fault = opening[done]
		}
		script := strings.NewReplacer("; ", "\n",
			"{broker}", fmt.Sprint(1+random.IntN(3)),
			"{partition}", fmt.Sprint(events, "/", random.IntN(partitions)),
			"{group}", groups[random.IntN(len(groups))].name,
			"{while}", fmt.Sprint(200+random.IntN(2000), "ms"),
		).Replace(fault)
		if err := cluster.steps(ctx, append([]string{script}, recovered...)...); err != nil {
			return done, fmt.Errorf("fault %d, %q: %w", done+1, script, err)
		}
	}
	return done, nil
}
