package trace

import (
	"bytes"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
)

// history is the changes of state in a Log.
type history struct {
	logs       replicaLogs
	partitions facts[Partition, Assignment]
	brokers    facts[int32, Condition]
	faults     facts[uint64, *Fault]
	commits    facts[Progress, Commit]
	acts       ring[Act]

	partitionCounts map[string]int32
	coordinators    map[int32]*Coordinator // by partition of the offsets topic
	conditions      []Condition            // by broker
	shown           []shownFault

	removed      []Removed
	removedBytes int
}

// Limits on the batches that are kept after their removal from a log.
const (
	batchesPerRemoval = 16
	maxRemovedBatches = 1024
	maxRemovedBytes   = 4 << 20
)

// Removed is a batch that some replica has lost.
type Removed struct {
	Partition
	TopicID metadata.TopicID
	Batch   *batch.Batch
}

// KeepRemoved keeps the first of some batches for a while, so that a lost record can be shown.
func (l *Log) KeepRemoved(from ReplicaName, batches []*batch.Batch) {
	budget := maxRemovedBytes / 2
	for _, b := range batches[:min(len(batches), batchesPerRemoval)] {
		if budget -= len(b.Bytes); budget < 0 {
			break
		}
		own := &batch.Batch{Bytes: bytes.Clone(b.Bytes), Base: b.Base, Last: b.Last} // b may be a part of a large request
		l.removed, l.removedBytes = append(l.removed, Removed{from.Partition, from.TopicID, own}), l.removedBytes+len(b.Bytes)
	}
	for len(l.removed) > maxRemovedBatches || l.removedBytes > maxRemovedBytes {
		l.removedBytes -= len(l.removed[0].Batch.Bytes)
		l.removed[0], l.removed = Removed{}, l.removed[1:]
	}
}

// History is a copy of all that a Log keeps.
type History struct {
	Logs       Logs
	Partitions Series[Partition, Assignment]
	Brokers    Series[int32, Condition]
	Faults     Series[uint64, *Fault]
	Commits    Series[Progress, Commit]
	Removed    []Removed
	Acts       []Act
	// DroppedTraffic counts the writes and answers that are no longer kept, and DroppedEvents the others.
	DroppedTraffic, DroppedEvents, DroppedActs int

	traffic []traffic
	events  []Event
}

// History copies the log, and leaves all slower work to the methods of the copy.
func (l *Log) History() *History {
	return &History{
		Logs: l.logs.copy(), Partitions: l.partitions.series(), Brokers: l.brokers.series(), Faults: l.faults.series(),
		Commits: l.commits.series(),
		Removed: slices.Clone(l.removed), DroppedTraffic: l.traffic.dropped, DroppedEvents: l.rest.dropped,
		Acts: l.acts.appendLast(nil, ActCapacity), DroppedActs: l.acts.dropped,
		traffic: l.traffic.appendLast(make([]traffic, 0, l.traffic.size()), Capacity),
		events:  l.rest.appendLast(make([]Event, 0, l.traffic.size()+l.rest.size()), Capacity),
	}
}

// Events returns the events, oldest first.
func (h *History) Events() []Event {
	h.events, h.traffic = appendTraffic(h.events, h.traffic), nil
	sortEvents(h.events)
	return h.events
}
