package groups

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/consumergroup"
)

// draft is a change to a KIP-848 group. It shows the group as it will be, and has no effect until
// it is stored, so a request can be refused half-way.
//
// Invariant: State is the group's stored state with records applied. It is that very state, and must not be modified,
// until copied is set.
type draft struct {
	*consumergroup.State
	c      *Coordinator
	g      *consumerGroup
	copied bool
	// surveyed says that it has looked at all subscriptions and their topics.
	surveyed  bool
	displaced displaced
	records   []record
	notes     []string
}

// displaced is a member whose id a static member's successor takes. Until the change is stored, Kafka
// still counts its partitions as taken, its subscription, and its vote for an assignor.
type displaced struct {
	consumergroup.Profile
	held, target assignor.Set
}

func (g *consumerGroup) draft() *draft {
	if g.state() == nil {
		s := consumergroup.NewState()
		if g.c.env.Kafka.EarlyConsumerGroups {
			s.Version.Epoch, s.TargetVersion.Epoch = 0, 0
		}
		return &draft{State: s, c: g.c, g: g, copied: true}
	}
	d := &draft{State: g.state(), c: g.c, g: g}
	if image := g.c.image(); image.Revision() != g.checkedAt {
		for topic := range d.AllSubscribed() {
			g.stale = g.stale || image.RevisionOf(topic) > g.checkedAt
		}
		g.checkedAt = image.Revision()
	}
	return d
}

// put adds a record. A nil value deletes.
func (d *draft) put(kind int16, name string, value consumergroup.Value) {
	if !d.copied {
		d.State, d.copied = d.Fork(), true
	}
	r := consumergroup.Record{Kind: kind, Group: d.g.id, Name: name, Value: value}
	d.Apply(r)
	d.records = append(d.records, consumerRecord{r})
}

func (d *draft) note(what string) { d.notes = append(d.notes, what) }

func (d *draft) append() (refusal int16) {
	if refusal = d.c.append(d.records...); refusal == code.None {
		for _, what := range d.notes {
			d.c.host.Note(d.g.id, what)
		}
	}
	return refusal
}

// store appends the change as one batch, and starts and stops the timers of those who came and went.
func (d *draft) store() (refusal int16) {
	if d.surveyed && d.g.state() != nil { // Kafka looks again at a group that it has only just created
		defer func() { d.g.stale = d.g.stale && refusal != code.None }()
	}
	if len(d.records) == 0 {
		return code.None
	}
	c, g, before := d.c, d.g, cmp.Or(d.g.state(), consumergroup.NewState())
	raised, grown := d.Version != before.Version, before.Size() > 0 && d.Size() > before.Size()
	if stateName(d.State) == Stable && stateName(before) != Stable {
		d.note(fmt.Sprintf("is stable in epoch %d, size %d", d.Version.Epoch, d.Size()))
	}
	if refusal = d.append(); refusal != code.None {
		return refusal
	}
	g.checkedAt = c.image().Revision()
	old := c.classic(g.id)
	if c.groups[g.id] = g; old != nil {
		g.takeOver(old)
	}
	for _, r := range d.records {
		if r, is := r.(consumerRecord); is && r.Kind == consumergroup.ProfileKey {
			g.follow(r.Name)
		}
	}
	if raised && !grown {
		c.watchExpiry(g.id) // the subscription may have shrunk
	}
	return code.None
}

func (d *draft) raiseEpoch(why string) {
	d.put(consumergroup.GroupVersionKey, "", &consumergroup.GroupVersion{
		Epoch: d.Version.Epoch + 1, TopicsHash: d.hashTopics(),
	})
	d.note(fmt.Sprintf("enters epoch %d: %s", d.Version.Epoch, why))
}

func (d *draft) removeMember(id string) {
	for _, kind := range []int16{consumergroup.HoldingKey, consumergroup.TargetKey, consumergroup.ProfileKey} {
		d.put(kind, id, nil)
	}
}

func (d *draft) addMember(id string, p consumergroup.Profile, t consumergroup.Target, h consumergroup.Holding) {
	d.put(consumergroup.ProfileKey, id, &p)
	d.put(consumergroup.TargetKey, id, &t)
	d.put(consumergroup.HoldingKey, id, &h)
}

// succeed gives a static member's place to its restarted client.
func (d *draft) succeed(old, id string) {
	p, t, h := d.Profiles.Get(old), d.Targets.Get(old), d.Holdings.Get(old)
	h.Epoch, h.PreviousEpoch = 0, 0
	d.removeMember(old)
	d.displaced = displaced{d.Profiles.Get(id), d.Holdings.Get(id).Held(), d.Targets.Get(id).Set}
	d.addMember(id, p, t, h)
	d.note(id + " takes the place of " + old)
}

// admit refuses a newcomer to a full group. A static member's successor is none.
func (d *draft) admit(id string, instanceID *string) *code.Error {
	limit := d.c.host.Setting("group.consumer.max.size").Count()
	if _, succeeds := d.Static(instanceID); d.Size() >= limit && !d.Has(id) && !succeeds {
		return code.Errorf(code.GroupMaxSizeReached, "the group is full: group.consumer.max.size is %d", limit)
	}
	return nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
