package service

import (
	"maps"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps"
)

// lateReader is how long a service that reads some of its input's partitions may take to turn to the others.
const lateReader = 3 * time.Second

// view is how far the service has come.
type view struct {
	// records are those of the topics that it writes, as a committed reader sees them. missing are the wants that are
	// due and not among them.
	records []outputs.Record
	missing []int
	// offsets are the furthest commits on the input, and ends are the ends of what was fed. passed is where a
	// process would go on: at the commit, or where one has begun by an offset of its own or at the end of the log.
	offsets, ends, passed map[partition]int64

	// ready says that an instance reads, and readers which do. polled says that they read the whole input.
	ready, polled bool
	// connected is false while the first process has yet to send a request.
	connected bool
	readers   [1 + steps.MaxInstances]bool
	// fetched and committed say that all that was fed is. Where no group reads it, they are the same.
	fetched, committed bool
	// drained says that no group lags on any other topic either. lagging has the topics on which one does.
	drained bool
	lagging []string
	// hopeless says that it has crashed again and again or run for long without a request, or waits for a topic that
	// nobody creates.
	hopeless bool
	holding  bool
	// quiet is the time since the last progress or step. For idle, a commit is no progress.
	quiet, idle time.Duration
}

func (v *view) complete() bool { return len(v.missing) == 0 }

// watch is what one look at the service leaves for the next.
type watch struct {
	logs    map[partition]*seenLog
	records []outputs.Record
	missing []int // of all wants, due or not
	matched *outputs.Matcher
	// grouped are the input topics on which commits are owed.
	grouped map[string]bool

	// Progress is a new record high of one of these, so that retries and repeats are none.
	best    struct{ outputs, commits, positions, polled int64 }
	novelty novelty
	stopwatch
	// lastPolled is the elapsed time at which the count of partitions that it reads last changed.
	lastPolled       time.Duration
	partitionsPolled int
	// cpu is how long its processes have been on a core.
	cpu time.Duration
}

type seenLog struct {
	count   int
	last    *batch.Batch
	records []outputs.Record
}

func newWatch() watch {
	return watch{logs: map[partition]*seenLog{}, grouped: map[string]bool{},
		novelty: novelty{alike: map[[2]string]int{}}}
}

func (w *watch) note(best *int64, now int64) {
	if now > *best {
		*best = now
		w.stir()
	}
}

func (h *Harness) look() (*view, error) {
	w, v := &h.watch, &view{offsets: map[partition]int64{}, ends: map[partition]int64{}}
	h.meter()
	w.tick()
	logs := map[partition]core.CommittedView{}
	err := h.cluster.Do(func(c *core.Cluster) error {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.codec = c.Codec()
		h.lookAtGroups(c, v)
		h.lookAtInstances(c, v)
		for topic := range h.history.written {
			for index := int32(0); ; index++ {
				log, err := c.ReadCommitted(topic, index)
				if err != nil {
					break
				}
				// What came with a snapshot is no output.
				for end := c.RestoredEnd(topic, index); len(log.Batches) > 0 && log.Batches[0].Last < end; {
					log.Batches = log.Batches[1:]
				}
				logs[partition{topic, index}] = log
			}
		}
		return nil
	})
	h.lookAtOutputs(logs, v)
	v.quiet, v.idle = w.quiet, w.idle
	return v, err
}

func (h *Harness) lookAtGroups(c *core.Cluster, v *view) {
	var commits int64
	v.passed = maps.Clone(h.history.leaps)
	for name := range h.history.groups {
		group, _ := c.Group(name) // one that does not exist has no offsets
		for _, o := range group.Offsets {
			at := partition{o.Topic, o.Partition}
			if slices.Contains(h.spec.NoCommits, o.Topic) {
				continue
			}
			commits, h.watch.grouped[o.Topic] = commits+max(o.Committed, 0), true
			v.offsets[at], v.passed[at] = max(v.offsets[at], o.Committed), max(v.passed[at], o.Committed)
			_, isInput := h.history.inputPartitions[o.Topic]
			if o.Lag != 0 && (!isInput || h.history.leaps[at] < max(o.Committed, 0)+o.Lag) {
				v.lagging = append(v.lagging, o.Topic)
			}
		}
	}
	if w := &h.watch; commits > w.best.commits {
		w.best.commits, w.quiet = commits, 0
	}
}

func (h *Harness) lookAtInstances(c *core.Cluster, v *view) {
	positions, polled := maps.Clone(v.offsets), map[partition]bool{}
	completed := false
	for n := range h.instances {
		in := &h.instances[n]
		if !in.wanted || in.process == nil || in.process.thawed != nil {
			continue
		}
		maps.Copy(polled, in.polled)
		v.readers[n] = len(in.polled) > 0 || !in.process.connected.IsZero() && (in.completed || len(h.inputs) == 0)
		v.ready, completed = v.ready || v.readers[n], completed || in.completed
		for at, position := range in.process.position {
			positions[at] = max(positions[at], position)
		}
	}
	if w := &h.watch; len(polled) != w.partitionsPolled {
		w.partitionsPolled, w.lastPolled = len(polled), w.elapsed
	}
	v.polled, v.connected = v.ready, len(h.history.processes) == 0 || h.hasConnected()
	for topic, count := range h.history.inputPartitions {
		for index := range int32(count) {
			v.polled = v.polled &&
				(polled[partition{topic, index}] || completed || h.watch.elapsed-h.watch.lastPolled > lateReader)
		}
	}
	for _, in := range h.inputs[:h.fed] {
		v.ends[in.partition] = in.offset + 1
	}
	var progress int64
	v.fetched, v.committed = true, true
	for at, end := range v.ends {
		progress += min(positions[at], end)
		if h.watch.grouped[at.topic] {
			v.fetched, v.committed = v.fetched && positions[at] >= end, v.committed && v.passed[at] >= end
		} else if h.wasRead(at) { // a service may take only some partitions
			v.fetched, v.committed = v.fetched && positions[at] >= end, v.committed && positions[at] >= end
		}
	}
	v.drained, v.holding = len(v.lagging) == 0 && v.committed, h.holding()
	v.hopeless = h.neverConnects() || h.watch.quiet > lateReader && len(h.unknownTopics(c)) > 0 && len(h.wants) == 0
	h.watch.note(&h.watch.best.positions, progress)
	h.watch.note(&h.watch.best.polled, h.startUps())
}

func (h *Harness) wasRead(at partition) bool {
	return slices.ContainsFunc(h.history.processes, func(p *process) bool { _, read := p.from[at]; return read })
}

// startUps counts the stages of starting that processes have passed, but not for ever in a loop of crashes.
func (h *Harness) startUps() (stages int64) {
	const mostProcesses = 8
	for _, p := range h.history.processes[:min(len(h.history.processes), mostProcesses)] {
		if stages += int64(len(p.from)); !p.connected.IsZero() {
			stages++
		}
	}
	return stages
}

func (h *Harness) neverConnects() bool {
	const tries = 4
	all := h.history.processes
	return (len(all) > tries || len(all) > 0 && h.watch.elapsed > h.spec.Patience*3/2) && !h.hasConnected()
}

func (h *Harness) hasConnected() bool { return len(h.history.requests) > 0 }

// unknownTopics are those that the service has asked for, and that do not exist.
func (h *Harness) unknownTopics(c *core.Cluster) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.history.unknown)), func(name string) bool {
		return c.Metadata().Topic(name) != nil
	})
}

func (h *Harness) lookAtOutputs(logs map[partition]core.CommittedView, v *view) {
	w, changed := &h.watch, false
	for at, log := range logs {
		fresh, cut := w.read(h.codec, at, log, h.fed)
		if changed = changed || cut || len(fresh) > 0; len(h.wants) == 0 {
			for _, r := range fresh {
				w.novelty.add(r, h.inputIndex(), h.fed)
			}
		}
	}
	if changed {
		w.records = nil
		for _, at := range slices.SortedFunc(maps.Keys(w.logs), comparePartitions) {
			w.records = append(w.records, w.logs[at].records...)
		}
	}
	if matcher := h.wantMatcher(); changed || w.matched != matcher {
		w.matched = matcher
		w.missing, _ = matcher.Pair(w.records)
	}
	v.records = w.records
	for _, i := range w.missing {
		if want := h.wants[i]; want.Topic != outputs.Effects && want.After != outputs.AtStop &&
			min(want.After, len(h.inputs)) <= h.fed {
			v.missing = append(v.missing, i)
		}
	}
	switch {
	case len(h.wants) > 0:
		w.note(&w.best.outputs, int64(len(h.wants)-len(w.missing)))
	case len(h.inputs) > 0:
		w.note(&w.best.outputs, w.novelty.count)
	default:
		w.note(&w.best.outputs, int64(len(w.records)))
	}
}

// read decodes what is new in a partition. That is all of it if the log was cut.
func (w *watch) read(codec serde.Codec, at partition, log core.CommittedView, fed int) (
	fresh []outputs.Record, cut bool,
) {
	seen := w.logs[at]
	if seen == nil {
		seen = &seenLog{}
		w.logs[at] = seen
	}
	cut = seen.count > len(log.Batches) || seen.count > 0 && log.Batches[seen.count-1] != seen.last
	if cut {
		*seen = seenLog{}
	}
	known := len(seen.records)
	for _, b := range log.Batches[seen.count:] {
		for _, r := range b.RecordsFrom(log.LogStart) {
			record := recordOf(codec, at, r)
			record.After = fed
			seen.records = append(seen.records, record)
		}
		seen.count, seen.last = seen.count+1, b
	}
	return seen.records[known:], cut
}
