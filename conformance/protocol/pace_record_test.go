//go:build kafka

package protocol

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/conformance/internal/kafka"
)

// TestRecordPace writes down how long the paced jobs take on the newest Kafka.
func TestRecordPace(t *testing.T) {
	recorded, addrs := readResults(t, paceResults), strings.Split(*bootstrap, ",")
	if *bootstrap == "" { // without the internal topics, whose followers would give their leaders a burst
		addrs = kafka.Start(t, releases[0].version, patient...).Addrs()
	}
	defer recorded.write(t)
	for _, job := range slices.Sorted(maps.Keys(paced)) {
		t.Run(job, func(t *testing.T) {
			recorded.set(job, timeJob(t, job, addrs).Round(100*time.Millisecond).String())
		})
	}
}
