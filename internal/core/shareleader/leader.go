// Package shareleader runs share partitions on the broker that leads their partitions. It loads and stores their states
// through the share coordinators, and writes their dead letters.
package shareleader

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/sharepartition"
	"github.com/ksim/ksim/internal/sharestate"
)

// Observer watches share partitions. It must change nothing that they can see.
type Observer interface {
	// ShareLoaded returns the observer of one term. start is the stored one, or else the reset policy's.
	ShareLoaded(key sharestate.Key, on *node.Replica, stored sharestate.State, start int64) Watch
	// ShareReset says that an administrator has a share partition begun anew.
	ShareReset(sharestate.Key)
}

// Watch follows one share partition for as long as a leader has it.
type Watch interface {
	sharepartition.Witness
	Acquired(sharestate.Span)
}

// Group is the share partitions of one group on one broker.
type Group struct {
	proc       *node.Process
	name       string
	partitions map[sharestate.Key]*Partition

	rules sharepartition.Rules
	// rulesAsOf is the offset of the metadata that gave them.
	rulesAsOf int64
}

type groups map[string]*Group

func groupsOf(p *node.Process) groups {
	return *node.Local(p, func(*node.Process) *groups { return &groups{} })
}

// Of returns a group's part on a broker. It keeps nothing until a partition is opened.
func Of(p *node.Process, name string) *Group {
	if g := groupsOf(p)[name]; g != nil {
		return g
	}
	return &Group{proc: p, name: name, rulesAsOf: -1}
}

func (g *Group) setting(name string) config.Value {
	return g.proc.ResourceLevels(kmsg.ConfigResourceTypeGroupConfig, g.name).Value(config.Groups.Find(name))
}

// deadLettersFrom is the level of the feature share.version that has dead-letter topics.
const deadLettersFrom = 2

// Rules returns the group's settings as the broker knows them now.
func (g *Group) Rules() sharepartition.Rules {
	if p := g.proc; g.rulesAsOf != p.Image.Offset {
		g.rulesAsOf, g.rules = p.Image.Offset, sharepartition.Rules{
			DeliveryLimit: int16(g.setting("share.delivery.count.limit").Int()),
			LockLimit:     g.setting("share.partition.max.record.locks").Int(),
			LockDuration:  g.setting("share.record.lock.duration.ms").Millis(),
			MayRenew:      g.setting("share.renew.acknowledge.enable").Bool(),
			ReadCommitted: g.setting("share.isolation.level") == "read_committed",
			DeadLetters: g.setting("errors.deadletterqueue.topic.name") != "" &&
				p.Image.FeatureLevel(release.ShareFeature) >= deadLettersFrom,
		}
	}
	return g.rules
}

func (g *Group) key(at node.Key) sharestate.Key {
	return sharestate.Key{Group: g.name, Topic: at.TopicID, Index: at.Index}
}

// Find returns a share partition that the broker has opened and still leads, or nil.
func (g *Group) Find(at node.Key) *Partition {
	sp := g.partitions[g.key(at)]
	if sp != nil && sp.dropIfDeposed() {
		return nil
	}
	return sp
}

// State returns what the broker has of a share partition, without changing anything.
func (g *Group) State(at node.Key) (s sharestate.State, loaded bool) {
	sp := g.partitions[g.key(at)]
	if sp == nil || sp.Window == nil || sp.Replica.Leader != sp.term {
		return s, false
	}
	return sharestate.State{Start: sp.Window.Start(), Spans: sp.Window.Spans()}, true
}

// Open returns a share partition, which may still be loading, if the broker leads its partition.
func Open(p *node.Process, group string, at node.Key, observer Observer) (*Partition, int16) {
	if sp := Of(p, group).Find(at); sp != nil {
		return sp, code.None
	}
	part, refusal := p.Leading(p.Image.TopicByID(at.TopicID), at.Index, node.AnyEpoch)
	if refusal != code.None {
		return nil, refusal
	}
	g := Of(p, group)
	if g.partitions == nil {
		g.partitions, groupsOf(p)[group] = map[sharestate.Key]*Partition{}, g
	}
	sp := &Partition{Group: g, Replica: part, key: g.key(at), term: part.Leader, leaderEpoch: part.State.LeaderEpoch}
	g.partitions[sp.key] = sp
	sp.termWatch = p.Wait([]*node.Replica{part}, clock.Never, func(bool) bool { return sp.dropIfDeposed() })
	sp.load(observer)
	return sp, code.None
}

// Loaded lists the share partitions that are ready.
func (g *Group) Loaded() (loaded []*Partition) {
	for _, sp := range g.all() {
		if !sp.dropIfDeposed() && sp.Window != nil {
			loaded = append(loaded, sp)
		}
	}
	return loaded
}

func (g *Group) all() []*Partition {
	return slices.SortedFunc(maps.Values(g.partitions), func(a, b *Partition) int { return a.key.Compare(b.key) })
}

// Drop forgets all that was not stored. The next fetch loads the states anew.
func (g *Group) Drop() {
	for _, sp := range g.all() {
		sp.drop(code.NotLeaderOrFollower)
	}
}
