package groups

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/consumergroup"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/story"
)

// storyGroup is the one group of every story.
const storyGroup = "g"

// TestStories plays testdata/*.story. A client is named by a word, and remembers its member id, instance id and
// generation or epoch. A member id that the coordinator made up shows as NAME#N. PARTITIONS is as in t/0,1+u/2.
func TestStories(t *testing.T) {
	story.Run(t, func(s *story.Story) story.Commands {
		h := &storyHost{Story: s, image: metadata.NewImage(), clients: map[string]*storyClient{}}
		commands := story.Commands{
			"start":        h.start,        // [SETTING=VALUE]...
			"topic":        h.setTopic,     // NAME PARTITIONS: creates or grows it
			"delete-topic": h.deleteTopic,  // NAME
			"followers":    h.setFollowers, // stall|resume|time-out
			"reload":       h.reload,       // [truncated] [compacted]: a new coordinator reads the log
			"wait":         func(l *story.Line) { h.advance(l.Duration(l.Word()), true) },
			"skip":         func(l *story.Line) { h.advance(l.Duration(l.Word()), false) }, // real clients miss it

			"join":      h.join,      // CLIENT [static=ID] [protocols=A,B] [topics=T,U] [session=45s] [v=3]
			"sync":      h.sync,      // CLIENT [CLIENT=PARTITIONS]...
			"heartbeat": h.heartbeat, // CLIENT [generation=N]
			"leave":     h.leave,     // CLIENT
			// KIP-848: CLIENT [epoch=N] [static=ID] [topics=T,U] [regex=R] [assignor=A] [owns=PARTITIONS]
			"beat": h.beat,

			"commit":         h.commit,  // CLIENT TOPIC/INDEX OFFSET [generation=N] [v=9] [producer=ID]
			"marker":         h.marker,  // PRODUCER commit|abort
			"offsets":        h.offsets, // [stable]
			"delete-offsets": h.deleteOffsets,
			"delete-group":   func(l *story.Line) { h.c.Delete(storyGroup, answerCode(l)) },
			"describe":       h.describe,
		}
		for name, command := range commands {
			commands[name] = func(l *story.Line) {
				command(l)
				h.checkInvariants(l)
			}
		}
		return commands
	})
}

// storyHost is a partition of __consumer_offsets whose replication a story controls, and the clients around it.
type storyHost struct {
	*story.Story
	c     *Coordinator
	env   Environment
	image *metadata.Image

	log                []*batch.Batch
	end, highWatermark int64
	stalled            bool
	waiting            []func(refusal int16)

	clusterTime, clientTime clock.Queue
	clients                 map[string]*storyClient
	madeUpIDs               []string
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

func (h *storyHost) Setting(name string) config.Value { return h.env.Settings.BrokerValue(name) }

func (h *storyHost) GroupSetting(_, name string) config.Value {
	return h.env.Settings.Value(config.Groups.Find(name))
}

func (h *storyHost) Note(group, what string) {
	h.numberIDs(what)
	h.Printf("%s %s", group, what)
}

var randomSuffix = regexp.MustCompile(`-[0-9a-f-]{36}`)

func (h *storyHost) numberIDs(text string) {
	for _, suffix := range randomSuffix.FindAllString(text, -1) {
		if !slices.Contains(h.madeUpIDs, suffix) {
			h.madeUpIDs = append(h.madeUpIDs, suffix)
			h.Rename(suffix, fmt.Sprint("#", len(h.madeUpIDs)))
		}
	}
}

func (h *storyHost) start(l *story.Line) {
	h.env = Environment{
		ClusterTime: &h.clusterTime, ClientTime: &h.clientTime, Start: time.Unix(1e9, 0),
		Random: rand.New(rand.NewPCG(1, 2)), Settings: config.Levels{Static: l.Settings()},
	}
	h.reload(l)
}

func (h *storyHost) replay() *Coordinator {
	return Replay(h.log, h.highWatermark, func() *metadata.Image { return h.image })
}

// reload fails over. If truncated, the new leader lacks all that was not committed.
func (h *storyHost) reload(l *story.Line) {
	if h.c != nil {
		h.c.Resign()
		h.endWaits(code.NotCoordinator)
		h.clusterTime.End(h.env.Scope)
		h.clientTime.End(h.env.Scope)
	}
	if l.Flag("truncated") {
		h.log = slices.DeleteFunc(h.log, func(b *batch.Batch) bool { return b.Last >= h.highWatermark })
		h.end = h.highWatermark
	}
	if l.Flag("compacted") {
		h.compact()
	}
	h.env.Scope, h.stalled, h.highWatermark = &clock.Scope{}, false, h.end
	h.c = h.replay()
	h.c.Activate(h, h.env)
}

// compact leaves the last record of each key, and no tombstone. The log must have no transaction.
func (h *storyHost) compact() {
	var kept []batch.Record
	for _, b := range h.log {
		for _, r := range b.StoredRecords() {
			kept = slices.DeleteFunc(kept, func(old batch.Record) bool { return string(old.Key) == string(r.Key) })
			if r.Value != nil {
				kept = append(kept, batch.Record{Timestamp: r.Timestamp, Key: r.Key, Value: r.Value})
			}
		}
	}
	h.log = nil
	for _, r := range kept {
		h.Append(batch.Build(batch.Options{}, r))
	}
}

// setFollowers keeps the high watermark where it is, lets it catch up, or fails the requests that wait for it.
func (h *storyHost) setFollowers(l *story.Line) {
	switch l.Word("stall", "resume", "time-out") {
	case "stall":
		h.stalled = true
	case "resume":
		h.stalled, h.highWatermark = false, h.end
		h.endWaits(code.None)
	default:
		h.endWaits(code.CoordinatorNotAvailable)
	}
}

func (h *storyHost) endWaits(refusal int16) {
	waiting := h.waiting
	h.waiting = nil
	for _, done := range waiting {
		done(refusal)
	}
}

// advance runs the timers of both clocks in their order. Unless the time is lived, that of clients stands still.
func (h *storyHost) advance(d time.Duration, lived bool) {
	move := func(by time.Duration) {
		if h.clusterTime.AdvanceTo(h.clusterTime.Now() + by); lived {
			h.clientTime.AdvanceTo(h.clientTime.Now() + by)
		}
		d -= by
	}
	for d > 0 {
		step := min(d, h.clusterTime.Next()-h.clusterTime.Now())
		if lived {
			step = min(step, h.clientTime.Next()-h.clientTime.Now())
		}
		move(max(step-1, 0)) // so that a timer of one clock finds the other one at the same time, to a nanosecond
		move(min(step, 1))
	}
}

func (h *storyHost) setTopic(l *story.Line) {
	name := l.Word()
	h.image.Offset++
	if h.image.Topic(name) == nil {
		metadata.AddTopic{Topic: metadata.Topic{Name: name, ID: metadata.TopicID{byte(h.image.Offset)}}}.Apply(h.image)
	}
	for i, total := int32(len(h.image.Topic(name).Partitions)), l.Int(l.Word()); i < total; i++ {
		metadata.SetPartition{Topic: name, Index: i, Partition: &metadata.Partition{}}.Apply(h.image)
	}
}

func (h *storyHost) topic(l *story.Line, name string) *metadata.Topic {
	topic := h.image.Topic(name)
	if topic == nil {
		l.Failf("there is no topic %s", name)
	}
	return topic
}

func (h *storyHost) deleteTopic(l *story.Line) {
	topic := h.topic(l, l.Word())
	h.image.Offset++
	metadata.RemoveTopic{Name: topic.Name, ID: topic.ID}.Apply(h.image)
	h.c.TopicDeleted(topic.Name, topic.ID)
}

func (h *storyHost) describe(l *story.Line) {
	s, found := h.c.Summary(storyGroup)
	if !found {
		l.Answer(Dead)
		return
	}
	l.Answer("%s %s, generation %d %s", s.Type, s.State, s.Generation, s.Protocol)
	for _, m := range s.Members {
		h.Printf("%s has %s%s", m.ID, spellPartitions(m.Assigned), map[bool]string{true: ", and leads"}[m.Leader])
	}
}

// readPartitions reads t/0,1+u/2, or none.
func (h *storyHost) readPartitions(l *story.Line, text string) (topics []kmsg.AssignmentTopicPartition) {
	if text == "none" {
		return nil
	}
	for part := range strings.SplitSeq(text, "+") {
		name, indexes, _ := strings.Cut(part, "/")
		topics = append(topics,
			kmsg.AssignmentTopicPartition{Topic: name, TopicID: h.topic(l, name).ID, Partitions: l.Ints(indexes)})
	}
	return topics
}

func spellPartitions(partitions []Partition) string {
	if len(partitions) == 0 {
		return "none"
	}
	var text string
	for i, p := range partitions {
		if i > 0 && p.Topic == partitions[i-1].Topic {
			text += fmt.Sprint(",", p.Index)
		} else {
			text += fmt.Sprintf("+%s/%d", p.Topic, p.Index)
		}
	}
	return text[1:]
}

// checkInvariants checks those that the types' comments state, and that the log gives the same state again.
func (h *storyHost) checkInvariants(l *story.Line) {
	again := h.replay()
	for _, pair := range [][2]*logState{{&h.c.latest, &again.latest}, {h.c.visible(), again.visible()}} {
		diff := cmp.Diff(pair[0], pair[1], cmp.Exporter(func(reflect.Type) bool { return true }), cmpopts.EquateEmpty(),
			cmpopts.IgnoreTypes(kmsg.Tags{}), cmpopts.IgnoreFields(kmsg.OffsetCommitValue{}, "ExpireTimestamp"))
		if diff != "" {
			l.Failf("the log gives another state (-running +read):\n%s", diff)
		}
	}
	stored := h.c.latest.consumers[storyGroup]
	if (stored != nil) != (h.c.consumer(storyGroup) != nil) {
		l.Failf("the group's protocol is not that of its records")
	}
	if stored != nil {
		checkConsumers(l, stored, slices.Sorted(maps.Keys(h.c.consumer(storyGroup).presence)))
	}
	g := h.c.classic(storyGroup)
	if g != nil && len(g.members) > 0 && (g.state == Empty || !slices.Contains(g.members, g.leader)) {
		l.Failf("the group has members, but is empty or led by none of them")
	}
}

func checkConsumers(l *story.Line, s *consumergroup.State, present []string) {
	members := slices.Sorted(slices.Values(s.Members()))
	if !slices.Equal(members, present) || !slices.Equal(members, slices.Sorted(slices.Values(s.Profiles.Keys()))) {
		l.Failf("the members %v are not those with a session and a profile", members)
	}
	held := assignor.Set{}
	for id, holding := range s.Holdings.All() {
		if !s.Has(id) || holding.Epoch > s.TargetVersion.Epoch || s.TargetVersion.Epoch > s.Version.Epoch {
			l.Failf("%s is no member, or an epoch has run ahead", id)
		}
		if holding.Held().Overlaps(held) {
			l.Failf("%s holds a partition of another member", id)
		}
		maps.Copy(held, holding.Held())
	}
	if len(s.HeldByOthers("", held)) != len(held) {
		l.Failf("the tally lacks a partition that is held")
	}
	for _, id := range members {
		_, free := s.Targets.Get(id).Split(held.Has)
		if len(s.HeldByOthers(id, free.With(s.Holdings.Get(id).Held()))) > 0 {
			l.Failf("the tally withholds a partition from %s that no other member holds", id)
		}
	}
}
