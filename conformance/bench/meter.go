//go:build bench && linux

package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// These are the figures that timed gives.
var (
	wallTime    = figure{"time", seconds}
	cpuTime     = figure{"CPU", seconds}
	allocations = figure{"allocations", count}
	allocated   = figure{"allocated", byteSize}
)

// timed returns the costs of each of the n operations that f makes. They include the client's.
func (t *trial) timed(n int, f func()) values {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, began := t.cpu(), time.Now()
	f()
	wall, cpu := time.Since(began), t.cpu()-cpu
	runtime.ReadMemStats(&after)

	v := values{wallTime.name: wall.Seconds() / float64(n)}
	if t.Target == realKafka {
		return v
	}
	v[cpuTime.name] = cpu.Seconds() / float64(n)
	if t.serverPID == 0 {
		v[allocations.name] = float64(after.Mallocs-before.Mallocs) / float64(n)
		v[allocated.name] = float64(after.TotalAlloc-before.TotalAlloc) / float64(n)
	}
	return v
}

var (
	p50 = figure{"p50", seconds}
	p99 = figure{"p99", seconds}
)

// timedEach is timed for n calls of f, with their percentiles.
func (t *trial) timedEach(n int, f func()) values {
	took := make([]float64, n)
	v := t.timed(n, func() {
		for i := range took {
			began := time.Now()
			f()
			took[i] = time.Since(began).Seconds()
		}
	})
	slices.Sort(took)
	v[p50.name], v[p99.name] = quantile(took, 0.5), quantile(took, 0.99)
	return v
}

func (t *trial) cpu() time.Duration {
	if t.serverPID != 0 {
		return processCPU(0) + processCPU(t.serverPID)
	}
	return processCPU(0)
}

// processCPU is the user and system time of a process, or with 0 of this one.
func processCPU(pid int) time.Duration {
	var now unix.Timespec
	check(unix.ClockGettime(int32(^pid<<3|2), &now)) // Linux's id for that clock, as clock_getcpuclockid makes it
	return time.Duration(now.Nano())
}

// userCPU is this process's time outside the kernel. Linux samples it, so it suits only long periods.
func userCPU() time.Duration {
	var usage unix.Rusage
	check(unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano())
}

// resident is this process's resident memory, garbage included.
func resident() float64 { return kilobytesIn("/proc/self/status", "VmRSS:") }

// settledResident is what stays resident once the garbage is returned to the system.
func settledResident() float64 {
	debug.FreeOSMemory()
	return resident()
}

// live is the reachable heap and the stacks. Unlike resident memory, it is exact for small amounts.
func live() float64 {
	runtime.GC()
	runtime.GC() // pools take two
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// requireMemory refuses to store more than the machine can hold.
func requireMemory(bytes float64) {
	if available := kilobytesIn("/proc/meminfo", "MemAvailable:"); available < bytes {
		check(fmt.Errorf("it needs %s of memory, and %s is available", byteSize.format(bytes), byteSize.format(available)))
	}
}

// kilobytesIn returns a field of a file of /proc, in bytes.
func kilobytesIn(path, field string) (bytes float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), field)
	must(fmt.Sscan(rest, &bytes))
	return bytes * 1024
}

func loadAverage() string {
	lastMinute, _, _ := strings.Cut(string(must(os.ReadFile("/proc/loadavg"))), " ")
	return lastMinute
}
