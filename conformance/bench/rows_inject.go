//go:build bench && linux

package main

import (
	"fmt"

	"github.com/ksim/ksim/faults"
)

const standingFaults = 3000

var injectRow = &row{
	name: "inject", title: "A write under standing `inject` faults that are aimed at other clients, partitions and APIs",
	variants: []variant{{name: "3000", target: ksim, size: standingFaults, maxRounds: growthRounds}},
	pass:     writeUnderFaults, once: true,
	figures: []figure{writeTime, writeCPU, emptyWriteCPU},
	goals: []goal{{
		what: "inject: a write's CPU, 3000 faults ÷ none",
		of:   cell{"3000", writeCPU.name}, over: cell{"3000", emptyWriteCPU.name}, atMost: flat,
	}},
}

func writeUnderFaults(t *trial) values {
	c := t.start()
	defer c.close()
	other := addTopic(c).topic
	for i := range t.shrunk(t.Size) {
		fault := []faults.Inject{
			{API: "Produce", Client: fmt.Sprint("client-", i)},
			{API: "Produce", Topic: other, Partitions: []int32{0}},
			{API: "OffsetCommit", Group: fmt.Sprint("group-", i)},
		}[i%3]
		fault.Error = "REQUEST_TIMED_OUT"
		check(c.sim.Inject(fault).Err())
	}
	under, without := t.compareWrites(c)
	return values{
		writeTime.name: under[p50.name], writeCPU.name: under[cpuTime.name], emptyWriteCPU.name: without[cpuTime.name],
	}
}
