package groups

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/code"
)

// draft is a change to a KIP-848 group. It shows the group as it will be, and has no effect until
// it is stored, so a request can be refused half-way.
type draft struct {
	*consumerState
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
	profile
	held, target share
}

func (g *consumerGroup) draft() *draft {
	if g.state() == nil {
		s := newConsumerState()
		if g.c.env.Kafka.EarlyConsumerGroups {
			s.version.epoch, s.targetVersion.epoch = 0, 0
		}
		return &draft{consumerState: s, c: g.c, g: g, copied: true}
	}
	d := &draft{consumerState: g.state(), c: g.c, g: g}
	if image := g.c.image(); image.Revision() != g.checkedAt {
		for topic := range d.allSubscribed() {
			g.stale = g.stale || image.RevisionOf(topic) > g.checkedAt
		}
		g.checkedAt = image.Revision()
	}
	return d
}

// put adds a record. A nil value deletes.
func (d *draft) put(kind int16, name string, value consumerValue) {
	if !d.copied {
		d.consumerState, d.copied = d.clone(), true
	}
	r := consumerRecord{kind, d.g.id, name, value}
	d.apply(r)
	d.records = append(d.records, r)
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
	c, g, before := d.c, d.g, cmp.Or(d.g.state(), newConsumerState())
	raised := d.version != before.version
	if d.phase() == Stable && before.phase() != Stable {
		d.note(fmt.Sprintf("is stable in epoch %d, size %d", d.version.epoch, len(d.order)))
	}
	if refusal = d.append(); refusal != code.None {
		return refusal
	}
	g.checkedAt = c.image().Revision()
	old := c.classic(g.id)
	if c.groups[g.id] = g; old != nil {
		g.takeOver(old)
	}
	for id := range g.presence {
		if !d.has(id) {
			g.forget(id)
		}
	}
	if g.activate(); raised {
		c.watchExpiry(g.id) // the subscription may have shrunk
	}
	return code.None
}

func (d *draft) raiseEpoch(why string) {
	d.put(groupVersionKey, "", &groupVersion{d.version.epoch + 1, d.hashTopics()})
	d.note(fmt.Sprintf("enters epoch %d: %s", d.version.epoch, why))
}

func (d *draft) removeMember(id string) {
	for _, kind := range []int16{holdingKey, targetKey, profileKey} {
		d.put(kind, id, nil)
	}
}

func (d *draft) addMember(id string, p profile, t target, h holding) {
	d.put(profileKey, id, &p)
	d.put(targetKey, id, &t)
	d.put(holdingKey, id, &h)
}

// succeed gives a static member's place to its restarted client.
func (d *draft) succeed(old, id string) {
	p, t, h := d.profiles[old], d.targets[old], d.holdings[old]
	h.epoch, h.previousEpoch = 0, 0
	d.removeMember(old)
	d.displaced = displaced{d.profiles[id], d.holdings[id].held(), d.targets[id].share}
	d.addMember(id, p, t, h)
	d.note(id + " takes the place of " + old)
}

// admit refuses a newcomer to a full group. A static member's successor is none.
func (d *draft) admit(id string, instanceID *string) *code.Error {
	limit := d.c.host.Setting("group.consumer.max.size").Count()
	if _, succeeds := d.static(instanceID); len(d.order) >= limit && !d.has(id) && !succeeds {
		return code.Errorf(code.GroupMaxSizeReached, "the group is full: group.consumer.max.size is %d", limit)
	}
	return nil
}

// identify checks that a request speaks for a member.
func (s *consumerState) identify(id string, instanceID *string) *code.Error {
	switch holder, found := s.static(instanceID); {
	case instanceID != nil && !found:
		return code.Errorf(code.UnknownMemberID, "no member has the instance id %.255q", *instanceID)
	case found && holder != id:
		return code.Errorf(code.FencedInstanceID, "the instance id %.255q now belongs to the member %.255q", *instanceID, holder)
	case !s.has(id):
		return code.Errorf(code.UnknownMemberID, "the group has no member %.255q", id)
	}
	return nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
