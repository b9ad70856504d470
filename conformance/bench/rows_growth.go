//go:build bench && linux

package main

import (
	"fmt"
	"runtime"
)

// flat is how much a cost per unit may grow, at ten times the size, and still count as flat.
const flat = 1.25

const (
	growthRounds = 3
	megabyte     = 1_000_000
)

var (
	memoryPerUnit = figure{"memory", byteSize}
	writeTime     = figure{"a write's p50", seconds}
	writeCPU      = figure{"a write's CPU", seconds}
	emptyWriteCPU = figure{"the same before growing", seconds}
)

var growthRows = []*row{
	growth("partitions", "partition of one topic, created and written to once", 1000, func(c *cluster, n int) func() {
		addTopics(c, 1, n)
		return func() {}
	}),
	growth("topics", "topic of one partition, created and written to once", 1000, func(c *cluster, n int) func() {
		addTopics(c, n, 1)
		return func() {}
	}),
	growth("groups", "group with a member that joins, syncs and commits", 100, addGroups),
	growth("connections", "connection with a fetch that waits on another topic, both ends", 100, addConnections),
	storedRow(),
	growth("clusters", "cluster in one process, with a topic and a write", 100, addClusters),
}

// grower adds n units, and returns what releases those that outlive the cluster.
type grower func(c *cluster, n int) (release func())

// growth makes a row that compares a size with ten times that size.
func growth(name, unit string, size int, grow grower) *row {
	r := &row{
		name: name, title: "Costs per " + unit, once: true,
		figures: []figure{wallTime, cpuTime, memoryPerUnit, writeTime, writeCPU, emptyWriteCPU},
		pass:    func(t *trial) values { return t.measureGrowth(grow) },
	}
	for _, n := range []int{size, 10 * size} {
		r.variants = append(r.variants, variant{name: fmt.Sprint(n), target: ksim, size: n, maxRounds: growthRounds})
	}
	small, large := r.variants[0].name, r.variants[1].name
	for _, f := range []figure{wallTime, memoryPerUnit} {
		r.goals = append(r.goals, goal{
			what: fmt.Sprintf("%s: %s per unit, %s ÷ %s", name, f.name, large, small),
			of:   cell{large, f.name}, over: cell{small, f.name}, atMost: flat,
		})
	}
	r.goals = append(r.goals, goal{
		what: fmt.Sprintf("%s: %s, %s ÷ none", name, writeCPU.name, large),
		of:   cell{large, writeCPU.name}, over: cell{large, emptyWriteCPU.name}, atMost: flat,
	})
	return r
}

func storedRow() *row {
	r := growth("stored", "MB stored, in 64 KB batches", 1000, addMegabytes)
	r.variants[1].maxRounds = 1
	return r
}

// measureGrowth times a write to the cluster's own partition before and after the rest has grown.
func (t *trial) measureGrowth(grow grower) values {
	warm := startKsimPrepared()
	grow(warm, t.shrunk(10))()
	warm.close()

	c := startKsimPrepared() // or the first group would pay for the offsets topic
	defer c.close()
	p := newProducer(c, oneRecord)
	defer p.Close()
	empty := t.steadyWrites(p)

	n, before := t.shrunk(t.Size), live()
	var release func()
	v := t.timed(n, func() { release = grow(c, n) })
	defer release()
	v[memoryPerUnit.name] = (live() - before) / float64(n)
	t.writeProfile("heap")

	grown := t.steadyWrites(p)
	v[writeTime.name], v[writeCPU.name], v[emptyWriteCPU.name] = grown[p50.name], grown[cpuTime.name], empty[cpuTime.name]
	expect("records that the audit found lost", c.sim.Audit().Lost, 0)
	return v
}

// steadyWrites is the median of a few series of writes, since the row has few rounds.
func (t *trial) steadyWrites(p *producer) values {
	runtime.GC()
	return medians([]values{t.timeWrites(p), t.timeWrites(p), t.timeWrites(p)})
}
