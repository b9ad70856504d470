package core_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// scene is the state of a cluster, as text by what it describes.
type scene map[string]string

func (s scene) set(exists bool, name string, values ...any) {
	if delete(s, name); exists {
		s[name] = fmt.Sprintln(values...)
	}
}

func (s scene) setLog(broker int32, m trace.Marks, epochs []int32) {
	s.set(m.End > 0, fmt.Sprint("log on ", broker), m.Start, m.HighWatermark, m.End, epochs)
}

// sighting is a scene as the cluster's views showed it.
type sighting struct {
	scene
	sequence uint64
	topicID  metadata.TopicID
	// offsets are those of each replica's batches, at which epochs are compared.
	offsets map[int32][]int64
	// coordinated says that a broker was answering for the group.
	coordinated bool
}

func (l *lab) sight() sighting {
	s := sighting{scene: scene{}, sequence: l.Trace().Sequence(), topicID: l.Metadata().Topic("t").ID, offsets: map[int32][]int64{}}
	p := l.state()
	s.set(true, "partition", p.Leader, p.LeaderEpoch, p.Replicas, p.ISR)
	for _, b := range l.Brokers() {
		s.set(true, fmt.Sprint("broker ", b.ID), b.State, b.Fenced, b.DiskFailed)
		view, batches, _ := l.Replica("t", 0, b.ID) // empty if it is no replica
		var epochs []int32
		for _, batch := range batches {
			epochs, s.offsets[b.ID] = append(epochs, batch.LeaderEpoch()), append(s.offsets[b.ID], batch.Last)
		}
		s.setLog(b.ID, trace.Marks{Start: view.LogStart, HighWatermark: view.HighWatermark, End: view.LogEnd}, epochs)
	}
	shown := len(l.Faults())
	if l.ControllerState() != "running" {
		shown++
	}
	s.set(true, "faults", shown)
	if s.coordinated = l.Coordinates("g"); s.coordinated {
		offset, err := l.GroupOffset("g", "t", 0)
		l.must(err)
		s.set(offset.Committed >= 0, "commit", offset.Committed)
	}
	return s
}

func valuesAt[K, V comparable](series trace.Series[K, V], sequence uint64) map[K]V {
	values := map[K]V{}
	for _, f := range series.Facts {
		var none V
		if f.Sequence > sequence {
			break
		} else if values[f.Key] = f.Value; f.Value == none {
			delete(values, f.Key)
		}
	}
	return values
}

func reconstruct(h *trace.History, like sighting) scene {
	s, name := scene{}, trace.Partition{Topic: "t"}
	p := valuesAt(h.Partitions, like.sequence)[name].State
	s.set(true, "partition", p.Leader, p.LeaderEpoch, p.Replicas, slices.Sorted(slices.Values(p.ISR)))
	for id, b := range valuesAt(h.Brokers, like.sequence) {
		s.set(true, fmt.Sprint("broker ", id), b.State, b.Fenced, b.DiskFailed)
	}
	s.set(true, "faults", len(valuesAt(h.Faults, like.sequence)))
	commit := valuesAt(h.Commits, like.sequence)[trace.Progress{Group: "g", Partition: name}]
	s.set(commit.Exists && like.coordinated, "commit", commit.Offset)

	shapes := map[int32]trace.Shape{}
	h.Logs.Replay(func(change trace.LogChange) {
		if r := h.Logs.Replicas[change.Replica-1]; r.TopicID == like.topicID && r.Index == 0 && change.Sequence <= like.sequence {
			shape := shapes[r.Broker]
			shape.Apply(change.Marks)
			shapes[r.Broker] = shape
		}
	})
	for broker, shape := range shapes {
		epochs := make([]int32, len(like.offsets[broker]))
		for _, run := range shape.Runs {
			for i, offset := range like.offsets[broker] {
				if run.From <= offset {
					epochs[i] = run.Epoch
				}
			}
		}
		s.setLog(broker, shape.Marks, epochs)
	}
	return s
}

func drawHistoryMove(t *rapid.T) func(*lab) {
	switch rapid.IntRange(0, 9).Draw(t, "kind") {
	case 4, 5:
		offset := rapid.Int64Range(0, 5).Draw(t, "offset")
		return func(l *lab) { l.commitOnAny(offset) }
	case 6:
		replicas := rapid.SampledFrom([][]int32{{1, 2}, {3}, {2, 3, 1}}).Draw(t, "replicas")
		return func(l *lab) { _ = l.Reassign("t", 0, replicas) }
	}
	return drawLogMove(t)
}

func (l *lab) commitOnAny(offset int64) {
	for _, id := range l.BrokerIDs() {
		if req := kmsg.NewPtrOffsetCommitRequest(); l.Accepts(id) {
			req.Version, req.Group = 8, "g"
			req.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: "t", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}}
			l.dial(id).send(req)
		}
	}
}

func TestHistoryGivesBackEveryMoment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLabs(t, false)[0]
		l.must(l.CreateTopic(controller.TopicSpec{Name: metadata.OffsetsTopic, Partitions: 1, Factor: 3}))
		var sightings []sighting
		for range rapid.IntRange(20, 60).Draw(t, "moves") {
			drawHistoryMove(t)(l)
			sightings = append(sightings, l.sight())
		}
		history := l.Trace().History()
		for i, seen := range sightings {
			l.equal(fmt.Sprint("the cluster after move ", i), reconstruct(history, seen), seen.scene)
		}
	})
}
