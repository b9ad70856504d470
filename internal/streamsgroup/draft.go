package streamsgroup

import (
	"fmt"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

// draft is a change to a group. It shows the group as it will be, and has no effect until it is stored, so a request
// can be refused half-way. Until its first record, state is the stored one, and must not be modified.
type draft struct {
	*state
	g       *group
	records []groups.GuestRecord
	notes   []string
	// emptied says that the group had no member after some record, if only until a static member's successor came.
	emptied bool
}

func (g *group) draft() *draft {
	if g.state() == nil {
		return &draft{state: newState(), g: g}
	}
	return &draft{state: g.state(), g: g}
}

// put adds a record. A nil value deletes.
func (d *draft) put(kind int16, member string, v value) {
	if d.records == nil {
		d.state = d.fork()
	}
	r := record{kind, d.g.seat.ID, member, v}
	r.Apply(d.state)
	d.records = append(d.records, r)
}

func (d *draft) note(what string) { d.notes = append(d.notes, what) }

// store appends the change as one batch, and starts and stops the sessions of those who came and went.
func (d *draft) store() (refusal int16) {
	if d.records == nil {
		return code.None
	}
	if before := d.g.state(); d.name() == groups.Stable && (before == nil || before.name() != groups.Stable) {
		d.note(fmt.Sprintf("is stable in epoch %d, size %d", d.version.epoch, d.Size()))
	}
	if refusal = d.g.seat.Append(d.records...); refusal != code.None {
		return refusal
	}
	for _, what := range d.notes {
		d.g.seat.Host().Note(d.g.seat.ID, what)
	}
	for _, r := range d.records {
		if r := r.(record); r.kind == profileKey {
			d.g.follow(r.member)
		}
	}
	if d.emptied {
		d.g.shutdownBy = ""
	}
	return code.None
}

// raiseEpoch stores a version under the next epoch.
func (d *draft) raiseEpoch(v version, why string) {
	v.epoch = d.version.epoch + 1
	d.put(versionKey, "", &v)
	d.note(fmt.Sprintf("enters epoch %d: %s", v.epoch, why))
}

func (d *draft) removeMember(id string) {
	for _, kind := range []int16{holdingKey, targetKey, profileKey} {
		d.put(kind, id, nil)
	}
	d.emptied = d.emptied || d.Size() == 0
}

// succeed gives a static member's place to its restarted client.
func (d *draft) succeed(old, id string) {
	p, t, h := d.profiles.Get(old), d.targets.Get(old), d.holdings.Get(old)
	h.epoch, h.previousEpoch = joinEpoch, joinEpoch
	d.removeMember(old)
	d.put(profileKey, id, &p)
	d.put(targetKey, id, &t)
	d.put(holdingKey, id, &h)
	d.note(id + " takes the place of " + old)
}

// retarget computes the targets of the present epoch if they are due, or says why they must wait.
func (d *draft) retarget(p *plan, from groups.Caller) (delay *status) {
	g := d.g
	if d.targetVersion.epoch >= d.version.epoch {
		return nil
	}
	last := groups.Moment{Millis: d.targetVersion.millis, Client: g.assignedAt}
	if !g.seat.HasPaused(g.setting("streams.assignment.interval.ms").Millis(), last, from) {
		return statusf(assignmentDelayed, "the next assignment waits for streams.assignment.interval.ms")
	}
	members := make([]*candidate, d.Size())
	for i, id := range d.Members() {
		members[i] = &candidate{
			id: id, process: d.profiles.Get(id).process, previous: d.targets.Get(id), offsets: d.offsets(id),
		}
	}
	all, stateful := p.tasks()
	assignSticky(members, all, stateful, g.setting(standbysSetting).Count())
	for _, m := range members {
		if !d.targets.Has(m.id) || !m.given.equal(m.previous) {
			d.put(targetKey, m.id, &m.given)
		}
	}
	now := g.seat.Moment()
	d.put(targetVersionKey, "", &targetVersion{epoch: d.version.epoch, millis: now.Millis})
	g.assignedAt = now.Client
	return nil
}

func (d *draft) offsets(member string) map[task]int64 {
	offsets := map[task]int64{}
	for _, o := range d.g.positions[member].offsets {
		offsets[task{o.SubtopologyID, o.Partition}] = o.Offset
	}
	return offsets
}
