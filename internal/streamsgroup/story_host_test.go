package streamsgroup

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/story"
)

// storyHost is a partition of __consumer_offsets whose replication a story controls.
type storyHost struct {
	*story.Story
	c        *groups.Coordinator
	settings config.Values
	image    *metadata.Image

	log                []*batch.Batch
	end, highWatermark int64
	stalled            bool
	waiting            []func(refusal int16)

	scope                   *clock.Scope
	clusterTime, clientTime clock.Queue
}

func (h *storyHost) Append(b *batch.Batch) (refusal int16) {
	b.Stamp(h.end, 0)
	if h.log, h.end = append(h.log, b), b.Last+1; !h.stalled {
		h.highWatermark = h.end
	}
	return code.None
}

func (h *storyHost) HighWatermark() int64 { return h.highWatermark }

func (h *storyHost) AfterCommit(done func(refusal int16)) {
	if h.highWatermark == h.end {
		done(code.None)
	} else {
		h.waiting = append(h.waiting, done)
	}
}

func (h *storyHost) levels() config.Levels            { return config.Levels{Static: h.settings} }
func (h *storyHost) Setting(name string) config.Value { return h.levels().BrokerValue(name) }
func (h *storyHost) Note(group, what string)          { h.Printf("%s %s", group, what) }

func (h *storyHost) GroupSetting(_, name string) config.Value {
	return h.levels().Value(config.Groups.Find(name))
}

func (h *storyHost) set(l *story.Line) {
	for name, value := range l.Settings() {
		h.settings["group.streams."+name] = value
	}
}

func (h *storyHost) replay() *groups.Coordinator {
	return groups.Replay(h.log, h.highWatermark, func() *metadata.Image { return h.image }, Type)
}

// failOver gives the group to a coordinator that has only what was committed.
func (h *storyHost) failOver(compacted bool) {
	if h.c != nil {
		h.c.Resign()
		h.clusterTime.End(h.scope)
		h.clientTime.End(h.scope)
	}
	for _, done := range h.waiting {
		done(code.NotCoordinator)
	}
	h.log = slices.DeleteFunc(h.log, func(b *batch.Batch) bool { return b.Last >= h.highWatermark })
	if h.end, h.stalled, h.waiting, h.scope = h.highWatermark, false, nil, &(clock.Scope{}); compacted {
		h.compact()
	}
	h.c = h.replay()
	h.c.Activate(h, groups.Environment{
		ClusterTime: &h.clusterTime, ClientTime: &h.clientTime, Scope: h.scope, Start: time.Unix(1e9, 0),
		Random: rand.New(rand.NewPCG(1, 2)), Settings: h.levels(),
	})
}

// compact leaves the last record of each key, and no tombstone.
func (h *storyHost) compact() {
	var kept []batch.Record
	for _, b := range h.log {
		for _, r := range b.StoredRecords() {
			kept = slices.DeleteFunc(kept, func(old batch.Record) bool { return string(old.Key) == string(r.Key) })
			if r.Value != nil {
				kept = append(kept, batch.Record{Key: r.Key, Value: r.Value})
			}
		}
	}
	h.log = nil
	h.Append(batch.Build(batch.Options{}, kept...))
}

func (h *storyHost) skip(d time.Duration) { h.clusterTime.AdvanceTo(h.clusterTime.Now() + d) }

func (h *storyHost) wait(d time.Duration) {
	h.skip(d)
	h.clientTime.AdvanceTo(h.clientTime.Now() + d)
}

func (h *storyHost) setTopic(name string, partitions int32) {
	if h.image.Offset++; h.image.Topic(name) == nil {
		metadata.AddTopic{Topic: metadata.Topic{Name: name, ID: metadata.TopicID{byte(h.image.Offset)}}}.Apply(h.image)
	}
	for i := int32(len(h.image.Topic(name).Partitions)); i < partitions; i++ {
		metadata.SetPartition{Topic: name, Index: i, Partition: &metadata.Partition{}}.Apply(h.image)
	}
}

func stateIn(c *groups.Coordinator) *state {
	if seat, taken := c.Seat(Type, storyGroup); !taken {
		return seat.Guest.(*group).state()
	}
	return nil
}

// checkInvariants checks those of state, and that the log gives the same state again.
func (h *storyHost) checkInvariants(l *story.Line) {
	s := stateIn(h.c)
	all := cmp.Exporter(func(reflect.Type) bool { return true })
	diff := cmp.Diff(s, stateIn(h.replay()), all, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(kmsg.Tags{}))
	if diff != "" {
		l.Failf("the log gives another state (-running +read):\n%s", diff)
	}
	if s == nil {
		return
	}
	running, inProcess := tasks{}, map[string]tasks{}
	for id, holding := range s.holdings.All() {
		if !s.Has(id) || holding.epoch > s.targetVersion.epoch || s.targetVersion.epoch > s.version.epoch {
			l.Failf("%s is no member, or an epoch has run ahead", id)
		}
		held, process := holding.held(), s.profiles.Get(id).process
		copies := held.active.With(held.standby)
		if held.active.Overlaps(running) || copies.Overlaps(inProcess[process]) {
			l.Failf("%s holds a task of another member", id)
		}
		running, inProcess[process] = running.With(held.active), inProcess[process].With(copies)
	}
}
