package controller

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/story"
	"github.com/ksim/ksim/isr"
)

// TestStories plays testdata/*.story. There "epochs 1/2" are a partition's leader epoch and partition epoch.
func TestStories(t *testing.T) {
	story.Run(t, func(s *story.Story) story.Commands { return playedBy(&storyCluster{Story: s}) })
}

// TestStoriesWithRestarts shows that Durable lacks nothing: the stories print the same if every command goes to a
// controller that was just restored. Those that start as "timed" are about running state, and are spared.
func TestStoriesWithRestarts(t *testing.T) {
	story.Run(t, func(s *story.Story) story.Commands { return playedBy(&storyCluster{Story: s, restarts: true}) })
}

func playedBy(k *storyCluster) story.Commands {
	commands := story.Commands{
		"start":              k.start, // [brokers=3] [racks=a,b,...] [elr] [timed] [SETTING=VALUE]...
		"restart-controller": func(*story.Line) { k.restartController() },
		"wait":               func(l *story.Line) { k.wait(l.Duration(l.Word())) },

		"silence":    k.silence,   // BROKER: its heartbeats stop
		"crash":      k.crash,     // BROKER: and its session runs out
		"register":   k.register,  // BROKER [clean] [retry]: a new process, or the same one once more
		"heartbeat":  k.heartbeat, // BROKER [behind] [shutdown] [disk-failed]
		"boot":       k.boot,      // BROKER [clean]: register and heartbeat
		"unregister": func(l *story.Line) { k.controller.Unregister(l.Int(l.Word())) },

		"create":   k.create, // TOPIC [partitions=N] [factor=N] [on=1,2;2,3] [SETTING=VALUE]...
		"grow":     k.grow,   // TOPIC PARTITIONS
		"delete":   func(l *story.Line) { k.controller.DeleteTopic(k.topic(l, l.Word())) },
		"set":      func(l *story.Line) { k.controller.SetTopicConfig(k.topic(l, l.Word()).Name, l.Settings()) },
		"elr":      k.setELR,   // LEVEL
		"propose":  k.propose,  // TOPIC/INDEX ISR [from=BROKER] [leader-epoch=N] [epoch=N] [broker-epochs=N,...]
		"elect":    k.elect,    // TOPIC/INDEX preferred|unclean
		"reassign": k.reassign, // TOPIC/INDEX REPLICAS|cancel [keep-factor]

		"producer-ids": func(l *story.Line) { l.Answer("from %d", k.controller.AllocateProducerIDs()) },
	}
	for name, command := range commands {
		commands[name] = func(l *story.Line) {
			if k.restarts && k.controller != nil {
				k.restartController()
			}
			command(l)
			k.checkInvariants(l)
		}
	}
	return commands
}

// storyCluster is the brokers around a controller.
type storyCluster struct {
	*story.Story
	controller *Controller
	options    Options
	restarts   bool
	brokers    map[int32]*storyBroker
	// follower is a broker's copy of the metadata.
	follower *metadata.Image
}

type storyBroker struct {
	rack        *string
	incarnation int
	epoch       int64
	beating     bool
}

func (k *storyCluster) Publish(delta *metadata.Delta) {
	for _, change := range delta.Changes {
		change.Apply(k.follower)
	}
	k.follower.Offset = delta.Offset
}

func (k *storyCluster) Decided(d Decision) {
	election := ""
	if d.Next.Leader != d.Old.Leader && d.Next.Leader != metadata.NoBroker {
		election = " (" + d.Basis.String() + ")"
	}
	k.Printf("%s/%d: %s%s", d.Topic.Name, d.Index, describe(d.Next), election)
}

func (k *storyCluster) BrokerChanged(id int32, what string) { k.Printf("broker %d %s", id, what) }

func describe(p *metadata.Partition) string {
	text := fmt.Sprintf("replicas %v leader %d isr %v", p.Replicas, p.Leader, p.ISR)
	for i, ids := range [][]int32{p.ELR, p.Adding, p.Removing} {
		if len(ids) > 0 {
			text += fmt.Sprintf(" %s %v", []string{"elr", "adding", "removing"}[i], ids)
		}
	}
	if p.LastLeader != metadata.NoBroker {
		text += fmt.Sprintf(" last leader %d", p.LastLeader)
	}
	return text + fmt.Sprintf(" epochs %d/%d", p.LeaderEpoch, p.Epoch)
}

func (k *storyCluster) checkInvariants(l *story.Line) {
	c, image := k.controller, k.controller.Image()
	if len(c.pending) > 0 || k.follower.Offset != image.Offset || len(k.follower.Topics()) != len(image.Topics()) {
		l.Failf("a change was not published")
	}
	if len(c.sessions) != len(image.Brokers) || len(c.durable.Incarnations) != len(image.Brokers) {
		l.Failf("the sessions or incarnations are not those of the registered brokers")
	}
	ids, partitions := map[metadata.TopicID]bool{}, 0
	for _, topic := range image.Topics() {
		if ids[topic.ID] || !slices.Equal(topic.Partitions, k.follower.Topic(topic.Name).Partitions) {
			l.Failf("%s shares its id, or differs on a broker", topic.Name)
		}
		ids[topic.ID], partitions = true, partitions+len(topic.Partitions)
		for _, p := range topic.Partitions {
			if p.Leader != metadata.NoBroker && !c.inSync(p, p.Leader) ||
				len(isr.Without(p.ELR, p.ISR...)) < len(p.ELR) {
				l.Failf("%s has the impossible partition %s", topic.Name, describe(p))
			}
		}
	}
	if partitions != c.index.partitions {
		l.Failf("the index counts %d partitions, not %d", c.index.partitions, partitions)
	}
}

// freshOptions has the same seed each time, as a new process would.
func (k *storyCluster) freshOptions() Options {
	k.options.Scope, k.options.Random = &clock.Scope{}, rand.New(rand.NewPCG(1, 2))
	return k.options
}

func (k *storyCluster) start(l *story.Line) {
	count, racks := l.Int(l.Option("brokers", "3")), strings.Split(l.Option("racks", ""), ",")
	k.restarts = !l.Flag("timed") && k.restarts
	k.options = Options{Queue: &clock.Queue{}, Listener: k, SessionTimeout: 9 * time.Second, Kafka: release.Named("4.0")}
	if l.Flag("elr") {
		k.options.Kafka = release.Newest()
	}
	k.options.Static = l.Settings()
	k.controller, k.brokers = New(k.freshOptions()), map[int32]*storyBroker{}
	k.follower = k.controller.Image().Clone()
	loud := k.Story
	k.Story = &story.Story{} // every story would begin with the same lines
	for id := int32(1); id <= count; id++ {
		b := &storyBroker{}
		if racks[0] != "" {
			b.rack = &racks[id-1]
		}
		k.brokers[id] = b
		b.epoch, _ = k.controller.Register(Registration{ID: id, Rack: b.rack, CleanEpoch: -1})
		k.beat(Heartbeat{ID: id, MetadataOffset: k.follower.Offset})
	}
	k.Story = loud
}

func (k *storyCluster) restartController() {
	snapshot := k.controller.Snapshot()
	k.options.Queue.End(k.options.Scope)
	k.controller = Restore(k.freshOptions(), snapshot)
	for _, id := range slices.Sorted(maps.Keys(k.brokers)) {
		if k.brokers[id].beating {
			k.controller.HoldSession(id)
		}
	}
}

func (k *storyCluster) wait(d time.Duration) { k.options.Queue.AdvanceTo(k.options.Queue.Now() + d) }

func (k *storyCluster) broker(l *story.Line) (int32, *storyBroker) {
	id := l.Int(l.Word())
	if k.brokers[id] == nil {
		l.Failf("there is no broker %d", id)
	}
	return id, k.brokers[id]
}

func (k *storyCluster) silence(l *story.Line) {
	id, b := k.broker(l)
	b.beating = false
	k.controller.ResumeSession(id, k.options.Queue.Now())
}

func (k *storyCluster) crash(l *story.Line) {
	k.silence(l)
	k.wait(k.options.SessionTimeout)
}

func (k *storyCluster) registerAs(l *story.Line, id int32, b *storyBroker) {
	r := Registration{ID: id, Incarnation: b.incarnation, Rack: b.rack, CleanEpoch: -1}
	if !l.Flag("retry") {
		r.Incarnation++
	}
	if l.Flag("clean") {
		r.CleanEpoch = b.epoch
	}
	epoch, ok := k.controller.Register(r)
	if !ok {
		l.Answer("refused")
		return
	}
	b.incarnation, b.epoch = r.Incarnation, epoch
	l.Answer("broker epoch %d", epoch)
}

func (k *storyCluster) register(l *story.Line) {
	id, b := k.broker(l)
	k.registerAs(l, id, b)
}

func (k *storyCluster) boot(l *story.Line) {
	id, b := k.broker(l)
	k.registerAs(l, id, b)
	k.beat(Heartbeat{ID: id, MetadataOffset: k.follower.Offset})
}

// beat sends a heartbeat, and keeps the session alive from then on.
func (k *storyCluster) beat(h Heartbeat) (mayExit bool) {
	b := k.brokers[h.ID]
	h.Epoch, b.beating = b.epoch, true
	defer k.controller.HoldSession(h.ID)
	return k.controller.Heartbeat(h)
}

func (k *storyCluster) heartbeat(l *story.Line) {
	id, _ := k.broker(l)
	h := Heartbeat{ID: id, WantsShutdown: l.Flag("shutdown"), DiskFailed: l.Flag("disk-failed")}
	if !l.Flag("behind") {
		h.MetadataOffset = k.follower.Offset
	}
	if k.beat(h) {
		l.Answer("may exit")
	}
}

func (k *storyCluster) topic(l *story.Line, name string) *metadata.Topic {
	topic := k.controller.Image().Topic(name)
	if topic == nil {
		l.Failf("there is no topic %s", name)
	}
	return topic
}

// refused prints the error, if there is one.
func refused(l *story.Line, err *code.Error) bool {
	if err != nil {
		l.Answer("%s", code.Name(err.Code))
	}
	return err != nil
}

func (k *storyCluster) show(topic *metadata.Topic, from int) {
	for i, p := range topic.Partitions[from:] {
		k.Printf("%s/%d: %s", topic.Name, from+i, describe(p))
	}
}

func (k *storyCluster) create(l *story.Line) {
	spec := TopicSpec{Name: l.Word(), Partitions: l.Int(l.Option("partitions", "-1"))}
	spec.Factor = int16(l.Int(l.Option("factor", "-1")))
	for replicas := range strings.FieldsFuncSeq(l.Option("on", ""), func(r rune) bool { return r == ';' }) {
		spec.Assignment = append(spec.Assignment, l.Ints(replicas))
	}
	spec.Config = l.Settings()
	if topic, err := k.controller.CreateTopic(spec, false); !refused(l, err) {
		k.show(topic, 0)
	}
}

func (k *storyCluster) grow(l *story.Line) {
	topic := k.topic(l, l.Word())
	if before := len(topic.Partitions); !refused(l, k.controller.AddPartitions(topic, l.Int(l.Word()), nil, false)) {
		k.show(topic, before)
	}
}

func (k *storyCluster) setELR(l *story.Line) {
	k.controller.SetFeatures(map[string]int16{release.ELRFeature: int16(l.Int(l.Word()))})
}

// propose sends AlterPartition. What the line leaves out is as the partition's leader would have it.
func (k *storyCluster) propose(l *story.Line) {
	name, index := l.Partition(l.Word())
	topic := k.topic(l, name)
	or := func(option string, present int32) int32 { return l.Int(l.Option(option, fmt.Sprint(present))) }
	p := topic.Partition(index)
	proposal := isr.Proposal{
		ISR: l.Ints(l.Word()), Leader: or("from", p.Leader),
		LeaderEpoch: or("leader-epoch", p.LeaderEpoch), PartitionEpoch: or("epoch", p.Epoch),
	}
	unknown := "-1" + strings.Repeat(",-1", len(proposal.ISR)-1)
	for _, epoch := range l.Ints(l.Option("broker-epochs", unknown)) {
		proposal.BrokerEpochs = append(proposal.BrokerEpochs, int64(epoch))
	}
	if _, refusal := k.controller.AlterPartition(topic.ID, index, &proposal); refusal != code.None {
		l.Answer("%s", code.Name(refusal))
	}
}

func (k *storyCluster) elect(l *story.Line) {
	if topic, index := l.Partition(l.Word()); l.Word("preferred", "unclean") == "preferred" {
		refused(l, k.controller.ElectPreferred(topic, index))
	} else {
		refused(l, k.controller.ElectUnclean(topic, index))
	}
}

func (k *storyCluster) reassign(l *story.Line) {
	if topic, index := l.Partition(l.Word()); l.Flag("cancel") {
		refused(l, k.controller.CancelReassignment(topic, index))
	} else {
		refused(l, k.controller.Reassign(topic, index, l.Ints(l.Word()), l.Flag("keep-factor")))
	}
}
