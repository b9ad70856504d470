package txn

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/story"
)

// TestStories plays testdata/*.story. There a producer is written ID/EPOCH, and requests use the cluster's
// transaction version unless they say v1.
func TestStories(t *testing.T) {
	story.Run(t, func(s *story.Story) story.Commands {
		h := &storyHost{Story: s, nextProducerID: 1}
		return story.Commands{
			"start":    h.start,    // v1|v2 [SETTING=VALUE]...
			"reload":   h.reload,   // a new coordinator reads the log
			"seed":     h.seed,     // ID PRODUCER: stores an idle id, for the next reload
			"init":     h.init,     // ID [as=PRODUCER] [timeout=1m]
			"add":      h.add,      // ID PRODUCER [v1] [real] TOPIC/INDEX...
			"verify":   h.verify,   // ID PRODUCER TOPIC/INDEX
			"end":      h.end,      // ID PRODUCER commit|abort [v1]
			"expire":   h.expire,   // ID
			"describe": h.describe, // ID
			"writes":   h.setWrites,
			"markers":  h.setMarkers,
			"wait":     func(l *story.Line) { h.advance(l.Duration(l.Word()), true) },
			"skip":     func(l *story.Line) { h.advance(l.Duration(l.Word()), false) }, // real clients see no time pass
		}
	})
}

// storyHost is a partition of __transaction_state whose replication and markers a story controls.
type storyHost struct {
	*story.Story
	coordinator    *Coordinator
	env            Environment
	version        Version
	nextProducerID int64

	log                   []*batch.Batch
	writes                string
	markersStall          bool
	heldWrites            []func(refusal int16)
	heldMarkers           map[Partition]func()
	clusterTime, realTime clock.Queue
}

type openConnection struct{}

func (openConnection) Open() bool { return true }

func (p Producer) text() string { return fmt.Sprintf("%d/%d", p.ID, p.Epoch) }

func (p Partition) text() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }

func (s State) text() string {
	text := s.Phase.String() + " " + s.Producer.text()
	for _, p := range s.Partitions {
		text += " " + p.text()
	}
	return text
}

func (h *storyHost) Write(b *batch.Batch, _ time.Duration, done func(refusal int16)) {
	if h.writes == "refused" {
		done(code.CoordinatorNotAvailable)
		return
	}
	h.log = append(h.log, b)
	states := Replay([]*batch.Batch{b})
	for id, s := range states {
		h.Printf("log %s: %s", id, s.text())
	}
	if len(states) == 0 {
		h.Printf("log: a tombstone")
	}
	if h.writes == "stall" {
		h.heldWrites = append(h.heldWrites, done)
		return
	}
	done(code.None)
}

func (h *storyHost) NewProducerID() (int64, bool) {
	h.nextProducerID++
	return h.nextProducerID - 1, true
}

func (h *storyHost) Version() Version { return h.version }

func (h *storyHost) Mark(_ string, m batch.Marker, _ Version, to []Partition, stored func(Partition), done func()) {
	left, outcome := len(to), map[bool]string{true: "commit", false: "abort"}[m.Commit]
	if left == 0 {
		done()
	}
	for _, p := range to {
		mark := func() {
			h.Printf("marker in %s: %s by %s", p.text(), outcome, Producer{m.ProducerID, m.Epoch}.text())
			stored(p)
			if left--; left == 0 {
				done()
			}
		}
		if h.markersStall {
			h.heldMarkers[p] = mark
		} else {
			mark()
		}
	}
}

func (h *storyHost) Retry(try func(again func())) {
	try(func() { h.clusterTime.After(h.env.Scope, time.Second, func() { h.Retry(try) }) })
}

func (h *storyHost) Note(id, what string) { h.Printf("%s: %s", id, what) }

func (h *storyHost) start(l *story.Line) {
	if l.Word("v1", "v2") == "v2" {
		h.version = Version2
	}
	h.env = Environment{
		ClusterTime: &h.clusterTime, ClientTime: &h.realTime,
		Start: time.Unix(1e9, 0), Settings: config.Levels{Static: l.Settings()},
	}
	h.reload(l)
}

func (h *storyHost) reload(*story.Line) {
	if h.coordinator != nil {
		h.coordinator.Resign()
		h.endWrites(code.NotCoordinator)
		h.clusterTime.End(h.env.Scope)
		h.realTime.End(h.env.Scope)
	}
	h.env.Scope, h.writes, h.markersStall, h.heldMarkers = &clock.Scope{}, "", false, map[Partition]func(){}
	h.coordinator = New(h, h.env, Replay(h.log))
}

// setWrites takes "stall" (they are appended, but not replicated), "refused" (as under min ISR), "resume", or
// "time-out", which fails those that stall and resumes.
func (h *storyHost) setWrites(l *story.Line) {
	switch h.writes = l.Word("stall", "refused", "resume", "time-out"); h.writes {
	case "resume":
		h.endWrites(code.None)
	case "time-out":
		h.endWrites(code.CoordinatorNotAvailable)
	}
}

func (h *storyHost) endWrites(refusal int16) {
	held := h.heldWrites
	h.heldWrites = nil
	for _, done := range held {
		done(refusal)
	}
}

// setMarkers takes "stall", or "reach TOPIC/INDEX" to let one through.
func (h *storyHost) setMarkers(l *story.Line) {
	if l.Word("stall", "reach") == "stall" {
		h.markersStall = true
		return
	}
	p := readPartition(l, l.Word())
	mark := h.heldMarkers[p]
	if mark == nil {
		l.Failf("no marker is on its way there")
	}
	delete(h.heldMarkers, p)
	mark()
}

func (h *storyHost) advance(d time.Duration, realToo bool) {
	h.clusterTime.AdvanceTo(h.clusterTime.Now() + d)
	if realToo {
		h.realTime.AdvanceTo(h.realTime.Now() + d)
	}
}

func readProducer(l *story.Line, word string) Producer {
	id, epoch, _ := strings.Cut(word, "/")
	return Producer{int64(l.Int(id)), int16(l.Int(epoch))}
}

func readPartition(l *story.Line, word string) Partition {
	topic, index := l.Partition(word)
	return Partition{topic, index}
}

func (h *storyHost) caller(l *story.Line, id, producer string) Caller {
	from := Caller{id, readProducer(l, producer), h.version, !l.Flag("real"), openConnection{}}
	if l.Flag("v1") {
		from.Version = Version1
	}
	return from
}

func answerCode(l *story.Line) func(int16) {
	return func(refusal int16) { l.Answer("%s", code.Name(refusal)) }
}

func answerProducer(l *story.Line) func(Producer, int16) {
	return func(p Producer, refusal int16) {
		if refusal != code.None && p == Nobody {
			answerCode(l)(refusal)
		} else {
			l.Answer("%s, go on as %s", code.Name(refusal), p.text())
		}
	}
}

func (h *storyHost) seed(l *story.Line) {
	id, now := l.Word(), h.coordinator.nowMillis()
	s := State{
		Producer: readProducer(l, l.Word()), Timeout: time.Minute, UpdatedMillis: now, previousID: -1, nextID: -1,
	}
	b, _ := encode(id, &s, now)
	h.log = append(h.log, b)
}

func (h *storyHost) init(l *story.Line) {
	from := h.caller(l, l.Word(), l.Option("as", "-1/-1"))
	h.coordinator.Init(from, l.Duration(l.Option("timeout", "1m")), answerProducer(l))
}

func (h *storyHost) add(l *story.Line) {
	from := h.caller(l, l.Word(), l.Word())
	var partitions []Partition
	for _, word := range l.Rest() {
		partitions = append(partitions, readPartition(l, word))
	}
	h.coordinator.Add(from, partitions, answerCode(l))
}

func (h *storyHost) verify(l *story.Line) {
	answerCode(l)(h.coordinator.Verify(h.caller(l, l.Word(), l.Word()), readPartition(l, l.Word())))
}

func (h *storyHost) end(l *story.Line) {
	h.coordinator.End(h.caller(l, l.Word(), l.Word()), l.Word("commit", "abort") == "commit", answerProducer(l))
}

func (h *storyHost) expire(l *story.Line) {
	h.coordinator.Expire(l.Word(), "a step asked for it", answerCode(l))
}

func (h *storyHost) describe(l *story.Line) {
	if s, found := h.coordinator.State(l.Word()); found {
		l.Answer("%s", s.text())
	} else {
		l.Answer("unknown")
	}
}
