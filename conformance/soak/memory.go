//go:build clients

package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
)

const (
	profileRate = 4 << 10
	// The slack is for what comes and goes: segments that are due for deletion, and connections.
	memorySlack    = 2 << 20
	goroutineSlack = 50
	// historyCeiling is above what the limits of the trace and the audit allow for the soak's topics.
	historyCeiling = 192 << 20
)

// usage is what the cluster's process holds after a garbage collection. History is the bytes of the trace and
// the audit, which take hours to grow to their limits, and Memory is all others.
type usage struct{ Memory, History, Goroutines int }

func (u usage) String() string {
	return fmt.Sprintf("memory %.1f MiB, history %.1f MiB, %d goroutines", mebibytes(u.Memory), mebibytes(u.History), u.Goroutines)
}

func mebibytes(bytes int) float64 { return float64(bytes) / (1 << 20) }

// measure goes by where memory was allocated, so a record that the history fails to let go of is not history.
func measure() usage {
	runtime.GC()
	var sites []runtime.MemProfileRecord
	n, complete := runtime.MemProfile(nil, false)
	for !complete {
		sites = make([]runtime.MemProfileRecord, n+100)
		n, complete = runtime.MemProfile(sites, false)
	}
	u := usage{Goroutines: runtime.NumGoroutine()}
	for _, site := range sites[:n] {
		bytes := float64(site.InUseBytes())
		sampled := 1 - math.Exp(-bytes/float64(site.InUseObjects())/profileRate)
		if isHistory(site.Stack()) {
			u.History += int(bytes / sampled)
		} else {
			u.Memory += int(bytes / sampled)
		}
	}
	return u
}

func isHistory(stack []uintptr) bool {
	for frames := runtime.CallersFrames(stack); ; {
		frame, more := frames.Next()
		if strings.Contains(frame.Function, "ksim/internal/trace.") || strings.Contains(frame.Function, "ksim/internal/ledger.") {
			return true
		}
		if !more {
			return false
		}
	}
}

// flat compares the medians of the first and the last third of the samples.
func flat(samples []usage) []check {
	third := max(1, len(samples)/3)
	first, last := median(samples[:third]), median(samples[len(samples)-third:])
	// The history also holds texts that were put together elsewhere.
	allowed := first.Memory + memorySlack + max(0, last.History-first.History)/4
	return []check{
		checkf("memory", last.Memory <= allowed, "%.1f MiB in the first third, %.1f in the last; %.1f are allowed", mebibytes(first.Memory), mebibytes(last.Memory), mebibytes(allowed)),
		checkf("history", last.History <= historyCeiling, "%.1f MiB in the first third, %.1f in the last", mebibytes(first.History), mebibytes(last.History)),
		checkf("goroutines", last.Goroutines <= first.Goroutines+goroutineSlack, "%d in the first third, %d in the last", first.Goroutines, last.Goroutines),
	}
}

func median(samples []usage) usage {
	var memory, history, goroutines []int
	for _, u := range samples {
		memory, history, goroutines = append(memory, u.Memory), append(history, u.History), append(goroutines, u.Goroutines)
	}
	middle := func(values []int) int { slices.Sort(values); return values[len(values)/2] }
	return usage{middle(memory), middle(history), middle(goroutines)}
}
