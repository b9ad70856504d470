//go:build bench && linux

package main

import (
	"fmt"
	"runtime"

	"github.com/ksim/ksim/broker"
)

// The work of a pass is the same for every target, so that each grows its heap as much.
const (
	producedBytes = 128 << 20
	fetchedBytes  = 256 << 20
	fetchLogBytes = 32 << 20
	retainedBytes = 5 << 20
	smallBatches  = 5000
	roundTrips    = 3000
	storedBytes   = 512 << 20

	// pipelined is the most requests that an idempotent producer may have in flight.
	pipelined = 5
)

var (
	throughput      = figure{"throughput", bytesPerSecond}
	batchRate       = figure{"batches", perSecond}
	residentPerByte = figure{"resident", count}
	settledPerByte  = figure{"after a collection", count}

	dataTargets = on(ksim, kfakeName, librdkafka, realKafka, socket)
)

var dataRows = []*row{
	{
		name: "produce", title: "Produce 64 KB batches, five in flight; costs per batch",
		variants: dataTargets, baseline: kfakeName, pass: producing(largeBatch,
			producedBytes/largeBatch.payload(), pipelined),
		figures: []figure{throughput, cpuTime, allocations, allocated},
		goals:   []goal{keepsUp("produce, 64 KB batches", throughput.name, socket, 0.9)},
	},
	{
		name: "produce-retention", title: "Produce 64 KB batches, five in flight, and keep only 5 MiB; costs per batch",
		variants: on(ksim, librdkafka, socket), baseline: librdkafka, pass: producingWithRetention,
		figures: []figure{throughput, cpuTime, allocations, allocated},
		goals:   []goal{keepsUp("produce with retention", throughput.name, librdkafka, 1)},
	},
	{
		name: "produce-snappy", title: "Produce 64 KB batches that snappy shrinks to a quarter, five in flight; costs per batch",
		variants: on(ksim, kfakeName), baseline: kfakeName,
		pass:    producing(snappyBatch, producedBytes/snappyBatch.payload(), pipelined),
		figures: []figure{batchRate, cpuTime, allocations, allocated},
	},
	{
		name: "fetch", title: "Fetch 1 MB at a time, in 64 KB batches; costs per MB",
		variants: dataTargets, baseline: kfakeName, pass: fetching(largeBatch),
		figures: []figure{throughput, cpuTime, allocations, allocated},
		goals:   []goal{keepsUp("fetch, 1 MB at a time", throughput.name, socket, 0.9)},
	},
	{
		name: "small", title: "Produce batches of 10 × 100 B, one at a time; costs per batch",
		variants: dataTargets, baseline: kfakeName, pass: producing(smallBatch, smallBatches, 1),
		figures: []figure{batchRate, cpuTime, allocations, allocated},
		goals:   []goal{{what: "allocations of a write", of: cell{ksim, allocations.name}, atMost: 5}},
	},
	{
		name: "small-pipelined", title: "Produce batches of 10 × 100 B, five in flight; costs per batch",
		variants: dataTargets, baseline: kfakeName, pass: producing(smallBatch, smallBatches, pipelined),
		figures: []figure{batchRate, cpuTime, allocations, allocated},
		goals:   []goal{keepsUp("small batches, five in flight", batchRate.name, socket, 0.85)},
	},
	{
		name: "roundtrip", title: "The round trip of a write of one record of 100 B",
		variants: dataTargets, baseline: kfakeName, pass: roundTrip,
		figures: []figure{p50, p99, cpuTime, allocations, allocated},
		goals: []goal{
			{what: "a write's p50, ksim ÷ socket", of: cell{ksim, p50.name}, over: cell{socket, p50.name}, atMost: 1.25},
			quicker("a write's p99", p99.name, ksim, kfakeName, 1),
		},
	},
	{
		name: "memory", title: "Resident bytes per stored byte, with 512 MiB in 64 KB batches",
		variants: on(ksim, kfakeName, socket), baseline: kfakeName, pass: storing(largeBatch, storedBytes), once: true,
		figures: []figure{residentPerByte, settledPerByte},
		goals:   []goal{{what: "resident memory per stored byte", of: cell{ksim, residentPerByte.name}, atMost: 1.15}},
	},
	{
		name: "memory-small", title: "Resident bytes per stored byte, with 32 MiB in batches of 10 × 100 B",
		variants: on(ksim, kfakeName, socket), baseline: kfakeName, pass: storing(smallBatch, storedBytes/16), once: true,
		figures: []figure{residentPerByte, settledPerByte},
		goals:   []goal{{what: "the same with small batches", of: cell{ksim, residentPerByte.name}, atMost: 1.4}},
	},
}

// withProducer measures on a fresh cluster, to which a producer has written one batch.
func (t *trial) withProducer(s shape, measure func(*cluster, *producer) values) values {
	c := t.start()
	defer c.close()
	p := newProducer(c, s)
	defer p.Close()
	p.write(1, 1)
	v := measure(c, p)
	c.checkAudit(p.acknowledged)
	return v
}

func producing(s shape, batches, inFlight int) func(*trial) values {
	return func(t *trial) values {
		return t.withProducer(s, func(_ *cluster, p *producer) values {
			n := t.shrunk(batches)
			v := t.timed(n, func() { p.write(n, inFlight) })
			v[batchRate.name], v[throughput.name] = 1/v[wallTime.name], float64(len(p.batch))/v[wallTime.name]
			return v
		})
	}
}

// producingWithRetention has ksim and the socket keep about as much as librdkafka's mock does.
func producingWithRetention(t *trial) values {
	switch t.Target {
	case socket:
		t.start = func() *cluster { return startSocketKeeping(retainedBytes) }
	case ksim:
		t.start = func() *cluster {
			c := startKsimWith(broker.Set(fmt.Sprint("log.retention.bytes=", retainedBytes), "log.segment.bytes=1048576",
				"log.retention.check.interval.ms=1"))
			c.close = func() {
				defer c.sim.Close()
				log := c.sim.Partition(topicName, 0)
				kept := int(log.HighWatermark-log.LogStart) * largeBatch.valueBytes
				expect("retention has kept up", kept < producedBytes/8, true)
			}
			return c
		}
	}
	return producing(largeBatch, producedBytes/largeBatch.payload(), pipelined)(t)
}

func fetching(s shape) func(*trial) values {
	return func(t *trial) values {
		return t.withProducer(s, func(c *cluster, p *producer) values {
			logBytes := t.shrunk(fetchLogBytes)
			if t.Target == librdkafka {
				logBytes = min(logBytes, mockKeeps)
			}
			batches, reads := logBytes/len(p.batch), t.shrunk(fetchedBytes)/logBytes
			p.write(batches-1, pipelined)
			reader := newConsumer(c, p)
			reader.readAll(true)
			runtime.GC()

			v := t.timed(1, func() {
				for range reads {
					reader.readAll(false)
				}
			})
			for name := range v {
				v[name] /= float64(reads*batches*len(p.batch)) / megabyte
			}
			v[throughput.name] = megabyte / v[wallTime.name]
			return v
		})
	}
}

func roundTrip(t *trial) values {
	return t.withProducer(oneRecord, func(_ *cluster, p *producer) values { return t.timeWrites(p, roundTrips) })
}

func (t *trial) timeWrites(p *producer, n int) values {
	return t.timedEach(t.shrunk(n), func() { p.write(1, 1) })
}

func storing(s shape, bytes int) func(*trial) values {
	return func(t *trial) values {
		return t.withProducer(s, func(c *cluster, p *producer) values {
			batches := t.shrunk(bytes) / len(p.batch)
			stored, before := float64(batches*len(p.batch)), settledResident()
			p.write(batches, pipelined)
			v := values{residentPerByte.name: (resident() - before) / stored}
			v[settledPerByte.name] = (settledResident() - before) / stored
			t.writeProfile("heap")
			newConsumer(c, p).readAll(true) // it must all be there
			return v
		})
	}
}
