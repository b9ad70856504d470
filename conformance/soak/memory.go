//go:build clients

package main

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
)

const (
	profileRate = 4 << 10
	// The slack is for what comes and goes: segments that are due for deletion, connections, and the audit's
	// accounts of the last 5 minutes' failures, whose size follows the faults.
	memorySlack    = 4 << 20
	goroutineSlack = 50
	// coldSlack is for a run without a warm-up, in which the trace and the audit still grow.
	coldSlack = 5 << 20
)

// usage is what the cluster's process holds after a garbage collection. Memory is its whole live heap.
type usage struct{ Memory, Goroutines int }

func (u usage) String() string {
	return fmt.Sprintf("memory %.1f MiB, %d goroutines", mebibytes(u.Memory), u.Goroutines)
}

func mebibytes(bytes int) float64 { return float64(bytes) / (1 << 20) }

func measure() usage {
	runtime.GC()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return usage{int(live[0].Value.Uint64()), runtime.NumGoroutine()}
}

// flat compares the medians of the first and the last third of the samples.
func flat(samples []usage, slack int) []check {
	third := max(1, len(samples)/3)
	first, last := median(samples[:third]), median(samples[len(samples)-third:])
	return []check{
		checkf("memory", last.Memory <= first.Memory+slack, "%.1f MiB in the first third, %.1f in the last",
			mebibytes(first.Memory), mebibytes(last.Memory)),
		checkf("goroutines", last.Goroutines <= first.Goroutines+goroutineSlack, "%d in the first third, %d in the last",
			first.Goroutines, last.Goroutines),
	}
}

func median(samples []usage) usage {
	var memory, goroutines []int
	for _, u := range samples {
		memory, goroutines = append(memory, u.Memory), append(goroutines, u.Goroutines)
	}
	middle := func(values []int) int { slices.Sort(values); return values[len(values)/2] }
	return usage{middle(memory), middle(goroutines)}
}
