//go:build bench && linux

package main

import (
	"os"
	"runtime/debug"

	"github.com/ksim/ksim/broker"
)

const (
	savedBytes     = 1 << 30
	snapshotStarts = 200

	inMemory, withFolder = "memory", "folder"
	inLarge, inSmall     = "64 KB batches", "batches of 10 × 100 B"
)

var (
	openTime  = figure{"open a folder", seconds}
	openCPU   = figure{"its CPU time", seconds}
	startTime = figure{"start from a snapshot", seconds}
	fileBytes = figure{"file ÷ records", count}
)

var savedRows = []*row{
	folderRow("folder", "Produce 64 KB batches, five in flight", largeBatch, producedBytes/largeBatch.payload()),
	folderRow("folder-small", "Produce batches of 10 × 100 B, five in flight", smallBatch, smallBatches),
	{
		name: "saved", title: "A saved cluster with 1 GiB of records",
		variants: []variant{{name: inLarge, target: ksim, maxRounds: 3},
			{name: inSmall, target: ksim, size: 1, maxRounds: 1}},
		pass: restoring, once: true, figures: []figure{openTime, openCPU, startTime, fileBytes},
		goals: []goal{
			{what: "opening a folder of 1 GiB", of: cell{inLarge, openTime.name}, atMost: 2},
			{what: "a cluster from a snapshot of 1 GiB", of: cell{inLarge, startTime.name}, atMost: 0.001},
		},
	},
}

func folderRow(name, title string, s shape, batches int) *row {
	return &row{
		name: name, title: title + ", with and without a data folder", baseline: inMemory,
		variants: []variant{{name: inMemory, target: ksim}, {name: withFolder, target: ksim, size: 1}},
		figures:  []figure{throughput, cpuTime, allocations},
		goals: []goal{{
			what: name + " ÷ memory", of: cell{withFolder, throughput.name}, over: cell{inMemory, throughput.name}, atLeast: 0.5,
		}},
		pass: func(t *trial) values {
			if t.Size == 1 {
				dir := must(os.MkdirTemp("", "ksim-bench-"))
				defer os.RemoveAll(dir)
				t.start = func() *cluster { return startKsimWith(broker.DataDir(dir)) }
			}
			return producing(s, batches, pipelined)(t)
		},
	}
}

func restoring(t *trial) values {
	dir, s := must(os.MkdirTemp("", "ksim-bench-")), []shape{largeBatch, smallBatch}[t.Size]
	defer os.RemoveAll(dir)
	records, bytes := fillFolder(dir, s, t.shrunk(savedBytes))
	debug.FreeOSMemory()

	var c *cluster
	v := values{fileBytes.name: float64(must(os.Stat(dir+"/ksim.data")).Size()) / float64(bytes)}
	opening := t.timed(1, func() { c = startKsimWith(broker.DataDir(dir)) })
	v[openTime.name], v[openCPU.name] = opening[wallTime.name], opening[cpuTime.name]
	expect("the folder's records", c.sim.Partition(topicName, 0).HighWatermark, records)
	snapshot := c.sim.Snapshot()
	c.close()
	v[startTime.name] = t.timedEach(t.shrunk(snapshotStarts), func() {
		c = startKsimWith(broker.From(snapshot))
		c.close()
	})[p50.name]
	expect("the snapshot's records", c.sim.Partition(topicName, 0).HighWatermark, records)
	return v
}

func fillFolder(dir string, s shape, about int) (records int64, bytes int) {
	c := startKsimWith(broker.DataDir(dir))
	defer c.close()
	p := newProducer(c, s)
	defer p.Close()
	batches := max(1, about/len(p.batch))
	p.write(batches, pipelined)
	return p.acknowledged, batches * len(p.batch)
}
