//go:build bench && linux

package main

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/broker"
)

// flat is how much a cost per unit may grow, at ten times the size, and still count as flat.
const flat = 1.25

const (
	storageLimit   = 16 << 30
	growthRounds   = 3
	writeSeries    = 9
	writesInSeries = 500
	megabyte       = 1_000_000
)

var (
	userTime      = figure{"user CPU", seconds}
	memoryPerUnit = figure{"memory", byteSize}
	writeTime     = figure{"a write's p50", seconds}
	writeCPU      = figure{"a write's CPU", seconds}
	emptyWriteCPU = figure{"the same in an empty cluster", seconds}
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
	clustersRow(),
}

// grower adds n units, and returns what releases those that outlive the cluster.
type grower func(c *cluster, n int) (cleanUp func())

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
	large := r.variants[1].name
	r.goals = []goal{r.staysFlat(wallTime, "time per unit"), r.staysFlat(memoryPerUnit, "memory per unit"), {
		what: fmt.Sprintf("%s: %s, %s ÷ none", name, writeCPU.name, large),
		of:   cell{large, writeCPU.name}, over: cell{large, emptyWriteCPU.name}, atMost: flat,
	}}
	return r
}

func (r *row) staysFlat(f figure, what string) goal {
	small, large := r.variants[0].name, r.variants[1].name
	return goal{what: fmt.Sprintf("%s: %s, %s ÷ %s", r.name, what, large, small), of: cell{large, f.name},
		over: cell{small, f.name}, atMost: flat}
}

// storedRow shows user time too, since most of its cost is the kernel's, for fresh pages.
func storedRow() *row {
	r := growth("stored", "MB stored, in 64 KB batches", 1000, addMegabytes)
	r.variants[1].maxRounds = 1
	r.figures = slices.Insert(r.figures, 2, userTime)
	return r
}

func clustersRow() *row {
	r := growth("clusters", "cluster in one process, with a topic and a write", 100, addClusters)
	// An empty cluster in the same process has as many neighbours, so it is no control.
	r.goals[len(r.goals)-1] = r.staysFlat(writeCPU, writeCPU.name)
	return r
}

func (t *trial) measureGrowth(grow grower) values {
	warm := startKsim()
	grow(warm, t.shrunk(10))()
	warm.close()

	c := startKsimWith(broker.Topic("__consumer_offsets"), broker.MaxStoredBytes(storageLimit)) // the first group is not to pay for that topic
	defer c.close()
	n, before := t.shrunk(t.Size), live()
	var cleanUp func()
	user := userCPU()
	v := t.timed(n, func() { cleanUp = grow(c, n) })
	v[userTime.name] = (userCPU() - user).Seconds() / float64(n)
	defer cleanUp()
	v[memoryPerUnit.name] = (live() - before) / float64(n)
	t.writeProfile("heap")

	grown, empty := t.compareWrites(c)
	v[writeTime.name], v[writeCPU.name], v[emptyWriteCPU.name] = grown[p50.name], grown[cpuTime.name], empty[cpuTime.name]
	expect("records that the audit found lost", c.sim.Audit().Lost, 0)
	return v
}

// compareWrites alternates series of writes to a grown cluster's own partition and to an empty cluster.
func (t *trial) compareWrites(c *cluster) (grown, empty values) {
	control := t.start()
	defer control.close()
	toGrown, toEmpty := newProducer(c, oneRecord), newProducer(control, oneRecord)
	defer toGrown.Close()
	defer toEmpty.Close()
	var onGrown, onEmpty []values
	for range writeSeries {
		onGrown = append(onGrown, t.timeWrites(toGrown, writesInSeries))
		onEmpty = append(onEmpty, t.timeWrites(toEmpty, writesInSeries))
	}
	return medians(onGrown), medians(onEmpty)
}
