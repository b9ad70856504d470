package streamsgroup

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/story"
)

// storyGroup is the one group of every story.
const storyGroup = "g"

// TestStories plays testdata/*.story. TASKS is as in x/0,1+y/2, for the subtopologies x and y. A story begins without
// an initial delay or an assignment interval.
func TestStories(t *testing.T) {
	story.Run(t, func(s *story.Story) story.Commands {
		h := &storyHost{Story: s, image: metadata.NewImage(), settings: config.Values{
			"group.streams.initial.rebalance.delay.ms": "0", "group.streams.assignment.interval.ms": "0",
		}}
		h.failOver(false)
		app := &application{storyHost: h, threads: map[string]*thread{}}
		commands := story.Commands{
			"set":       h.set, // SETTING=VALUE..., without group.streams.
			"topic":     func(l *story.Line) { h.setTopic(l.Word(), l.Int(l.Word())) },
			"stall":     func(*story.Line) { h.stalled = true },
			"fail-over": func(l *story.Line) { h.failOver(l.Flag("compacted")) },
			"wait":      func(l *story.Line) { h.wait(l.Duration(l.Word())) },
			"skip":      func(l *story.Line) { h.skip(l.Duration(l.Word())) }, // real clients miss it

			"rebalance":      func(*story.Line) { h.c.Rebalance(storyGroup) },
			"expire-clients": func(*story.Line) { h.c.EvictDisconnected() },
			"describe":       app.describe,

			"subtopology": app.addSubtopology, // ID [reads=T,U] [from=R] [to=R] [changelog=C] [joined]
			// THREAD [process=P] [static=ID] [epoch=N] [stored=TASKS] [host=H] [shutdown]:
			// it joins, or does as it was told
			"beat":       func(l *story.Line) { app.beat(l, true) },
			"stonewall":  func(l *story.Line) { app.beat(l, false) }, // the same, but does not say what it owns
			"disconnect": func(l *story.Line) { app.threads[l.Word()].closed = true },
			"commit":     app.commit, // THREAD TOPIC/INDEX [epoch=N]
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

// application is the clients of a story.
type application struct {
	*storyHost
	subtopologies []subtopology
	threads       map[string]*thread
}

// thread remembers what it was last told. It is also its own connection.
type thread struct {
	epoch  int32
	has    assignment
	closed bool
}

func (t *thread) Open() bool { return !t.closed }

func (app *application) addSubtopology(l *story.Line) {
	list := func(option string) []string { return config.SplitList(l.Option(option, "")) }
	internal := func(option string) (topics []kmsg.TopicInfo) {
		for _, name := range list(option) {
			topics = append(topics, kmsg.TopicInfo{Topic: name})
		}
		return topics
	}
	sub := subtopology{
		SubtopologyID: l.Word(), SourceTopics: list("reads"), RepartitionSinkTopics: list("to"),
		RepartitionSourceTopics: internal("from"), StateChangelogTopics: internal("changelog"),
	}
	if l.Flag("joined") {
		sub.CopartitionGroups = []copartitionGroup{{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}}}
	}
	app.subtopologies = append(app.subtopologies, sub)
}

func (app *application) request(l *story.Line, id string, t *thread, obeys bool) *heartbeat {
	req := &heartbeat{
		Version: 1, Group: storyGroup, MemberID: id, MemberEpoch: l.Int(l.Option("epoch", fmt.Sprint(t.epoch))),
		RebalanceTimeoutMillis: -1, ShutdownApplication: l.Flag("shutdown"),
	}
	if req.MemberEpoch == joinEpoch {
		t.has, req.RebalanceTimeoutMillis, req.ProcessID = assignment{}, 30_000, new(l.Option("process", id))
		req.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: app.subtopologies}
	}
	if has := t.has.described(); obeys {
		req.ActiveTasks, req.StandbyTasks, req.WarmupTasks = has.ActiveTasks, has.StandbyTasks, has.WarmupTasks
	}
	if static := l.Option("static", ""); static != "" {
		req.InstanceID = &static
	}
	if host := l.Option("host", ""); host != "" {
		req.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: host, Port: 50_000}
	}
	if stored := l.Option("stored", ""); stored != "" {
		id, partition := l.Partition(stored)
		req.TaskOffsets = []kmsg.TaskOffset{{SubtopologyID: id, Partition: partition, Offset: 1}}
	}
	return req
}

func (app *application) beat(l *story.Line, obeys bool) {
	id := l.Word()
	t := cmp.Or(app.threads[id], &thread{})
	app.threads[id] = t
	req := app.request(l, id, t, obeys)
	if err := CheckHeartbeat(req); err != nil {
		l.Failf("%v", err)
	}
	Heartbeat(app.c, groups.Caller{Connection: t}, req, func(a Answer) {
		if a.ErrorCode != code.None {
			l.Answer("%s", code.Name(a.ErrorCode))
			return
		}
		text := fmt.Sprint("epoch ", a.MemberEpoch)
		if t.epoch = max(a.MemberEpoch, joinEpoch); a.ActiveTasks != nil {
			t.has = assignment{tasksIn(a.ActiveTasks), tasksIn(a.StandbyTasks)}
			text += fmt.Sprintf(", active %s, standby %s", spell(a.ActiveTasks), spell(a.StandbyTasks))
		}
		l.Answer("%s", text)
		for _, s := range a.Status {
			app.Printf("status %d: %s", s.StatusCode, s.StatusDetail)
		}
		for _, topic := range a.Lacking {
			app.Printf("create %s with %d partitions", topic.Topic, topic.NumPartitions)
		}
	})
}

func spell(lists []kmsg.TaskIDs) string {
	var parts []string
	for _, list := range lists {
		numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(list.Partitions), "[]"), " ", ",")
		parts = append(parts, list.SubtopologyID+"/"+numbers)
	}
	return cmp.Or(strings.Join(parts, "+"), "none")
}

func (app *application) commit(l *story.Line) {
	id := l.Word()
	topic, index := l.Partition(l.Word())
	req := &kmsg.OffsetCommitRequest{
		Version: firstEpochCommit, Group: storyGroup, MemberID: id,
		Generation: l.Int(l.Option("epoch", fmt.Sprint(app.threads[id].epoch))),
		Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: index}}},
		},
	}
	commits := []groups.Commit{{Partition: groups.Partition{Topic: topic, Index: index}, Outcome: new(int16)}}
	app.c.CommitOffsets(groups.Caller{}, req, commits, func(refusal int16) { l.Answer("%s", code.Name(refusal)) })
}

func (app *application) describe(l *story.Line) {
	s, found := app.c.Summary(storyGroup)
	if !found {
		l.Answer(groups.Dead)
		return
	}
	l.Answer("%s %s, epoch %d", s.Type, s.State, s.Generation)
	for _, m := range s.Members {
		app.Printf("%s reads %v", m.ID, m.Assigned)
	}
}
