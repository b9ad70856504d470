//go:build bench && linux

package main

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/search"
)

const (
	exploredRuns   = 1000
	idlePartitions = 10_000
	idlePeriod     = 3 * time.Second
)

var (
	runRate     = figure{"runs", perSecond}
	stepsPerRun = figure{"steps", count}
	idleCPU     = figure{"share of a core", percent}
	advanceTime = figure{"advance 24h", seconds}
)

var exploreRow = &row{
	name: "explore", title: "`ksim explore --set min.insync.replicas=2`; steps and costs per run",
	variants: []variant{{name: "1 core", target: ksim, size: 1}, {name: "2 cores", target: ksim, size: 2}},
	pass:     explore,
	figures:  []figure{runRate, stepsPerRun, cpuTime, allocations, allocated},
	goals: []goal{
		{what: "explore on 1 core", of: cell{"1 core", runRate.name}, atLeast: 5000},
		{what: "explore, 2 cores ÷ 1", of: cell{"2 cores", runRate.name}, over: cell{"1 core", runRate.name}, atLeast: 1.8},
	},
}

// explore makes the call that the command makes, with its setting of the collector.
func explore(t *trial) values {
	runtime.GOMAXPROCS(t.Size)
	debug.SetGCPercent(search.GCPercent)
	options := search.Options{
		Settings: []string{"min.insync.replicas=2"}, MaxCrashed: chaos.NoLimit, Seed: 1,
		Runs: t.shrunk(exploredRuns) * t.Size, Workers: t.Size,
	}
	var result search.Result
	v := t.timed(options.Runs, func() { result = must(search.Run(t.ctx, options)) })
	expect("the search's failure", result.Failure, nil)
	expect("runs", result.Runs, options.Runs)
	v[runRate.name], v[stepsPerRun.name] = 1/v[wallTime.name], float64(result.Steps)/float64(result.Runs)
	return v
}

var idleRow = &row{
	name: "idle", title: "An idle cluster with a record in each of 10,000 partitions, watched for 3 s",
	variants: []variant{{name: ksim, target: ksim, maxRounds: 2}}, pass: idle, once: true,
	figures: []figure{idleCPU, advanceTime},
	goals: []goal{
		{what: "an idle cluster's CPU", of: cell{ksim, idleCPU.name}, atMost: 0.001},
		{what: "`advance 24h`", of: cell{ksim, advanceTime.name}, atMost: 0.1},
	},
}

func idle(t *trial) values {
	c := t.start()
	defer c.close()
	addTopics(c, 1, t.shrunk(idlePartitions))
	check(c.sim.Settle()) // the followers' last fetches belong to the writes
	debug.FreeOSMemory()  // or the runtime would do it while it is watched
	rest := t.timed(1, func() { time.Sleep(idlePeriod / time.Duration(t.Shrink)) })

	const day = 24 * time.Hour
	before := c.sim.Now()
	advance := t.timed(1, func() { check(c.sim.Advance(day)) })
	expect("a day has passed", c.sim.Now().Sub(before) >= day, true)
	expect("replicas in sync after it", len(c.sim.Partition(addedTopic(0), 0).ISR), replicas)
	return values{idleCPU.name: rest[cpuTime.name] / rest[wallTime.name], advanceTime.name: advance[wallTime.name]}
}
