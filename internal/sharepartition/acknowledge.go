package sharepartition

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/sharestate"
)

// The types of acknowledgement.
const (
	AckGap int8 = iota
	AckAccept
	AckRelease
	AckReject
	AckRenew
)

// Ack is a member's verdict on a range of offsets: one type for all, or one for each.
type Ack struct {
	First, Last int64
	Types       []int8
}

// CheckAcks refuses a partition's acknowledgements that are wrong whatever is in flight.
func CheckAcks(acks []Ack, renews bool) *code.Error {
	previous := int64(-1)
	for _, a := range acks {
		fault := ""
		switch {
		case a.First > a.Last || a.First < previous:
			fault = "are out of order"
		case len(a.Types) != 1 && (len(a.Types) == 0 || int64(len(a.Types)-1) != a.Last-a.First):
			fault = "need one type, or one each"
		case slices.Min(a.Types) < AckGap || slices.Max(a.Types) > AckRenew:
			fault = "have an unknown type"
		case !renews && slices.Contains(a.Types, AckRenew):
			fault = "are renewed in a request that does not say so"
		default:
			previous = a.Last
			continue
		}
		return code.Errorf(code.InvalidRequest, "the acknowledged offsets %d to %d %s", a.First, a.Last, fault)
	}
	return nil
}

// change is a write to the share coordinator that is under way.
type change struct{ spans []Span }

// Acknowledge applies all of the acknowledgements, which have passed CheckAcks, or none. done comes once they are
// stored. If that fails, the member holds the records again.
func (p *Partition) Acknowledge(by Holder, acks []Ack, done func(*code.Error)) {
	rules := p.host.Rules()
	if err := p.admit(by.ID, acks, rules); err != nil {
		done(err)
		return
	}
	c := &change{}
	var renewed *lock
	for _, a := range acks {
		for first := max(a.First, p.start); first <= a.Last; {
			kind, last := a.Types[0], a.Last
			if len(a.Types) > 1 {
				for kind, last = a.Types[first-a.First], first; last < a.Last && a.Types[last+1-a.First] == kind; {
					last++
				}
			}
			if kind == AckRenew && renewed == nil {
				renewed = p.newLock(by, rules)
			}
			runs := p.between(first, last)
			for i := range runs {
				if kind == AckRenew {
					runs[i].relock(renewed)
				} else {
					p.propose(c, &runs[i], kind, rules)
				}
			}
			first = last + 1
		}
	}
	p.store(c, done)
}

func (p *Partition) admit(member string, acks []Ack, rules Rules) *code.Error {
	previous := int64(-1)
	for _, a := range acks {
		switch {
		case !rules.MayRenew && slices.Contains(a.Types, AckRenew):
			return code.Errorf(code.InvalidRecordState, "the group has share.renew.acknowledge.enable=false")
		case a.Last < p.start:
			continue
		case len(p.runs) > 0 && a.Last >= p.end:
			return code.Errorf(code.InvalidRequest, "offset %d lies beyond all that was acquired", a.Last)
		case len(p.runs) == 0 || a.First == previous:
			return errNotHeld(max(a.First, p.start))
		}
		for _, r := range p.runs[p.find(a.First) : p.find(a.Last)+1] {
			if !r.isHeldBy(member) {
				return errNotHeld(max(a.First, r.First))
			}
		}
		previous = a.Last
	}
	return nil
}

func errNotHeld(offset int64) *code.Error {
	return code.Errorf(code.InvalidRecordState,
		"the member does not hold offset %d: its lock has run out, or it has acknowledged it, or never had it", offset)
}

func (r *run) isHeldBy(member string) bool {
	return r.lock != nil && r.lock.member == member && r.change == nil
}

// Release gives back all that a member holds.
func (p *Partition) Release(member string) {
	c, rules := &change{}, p.host.Rules()
	for i := range p.runs {
		if p.runs[i].isHeldBy(member) {
			p.propose(c, &p.runs[i], AckRelease, rules)
		}
	}
	p.store(c, func(*code.Error) {})
}

func (p *Partition) propose(c *change, r *run, kind int8, rules Rules) {
	r.change, r.fate = c, [...]Fate{AckGap: Gap, AckAccept: Accepted, AckRelease: 0, AckReject: Rejected}[kind]
	if r.fate == 0 && r.Count >= rules.DeliveryLimit {
		r.fate = Exhausted
	}
	if r.fate != 0 {
		p.witness.Deciding(r.Span, r.fate)
	}
	s := r.Span
	s.Delivery = r.fate.leadsTo(rules)
	c.spans = sharestate.Extend(c.spans, s)
}

func (f Fate) leadsTo(rules Rules) sharestate.Delivery {
	switch {
	case f == 0:
		return sharestate.Available
	case f == Accepted:
		return sharestate.Acknowledged
	case f != Gap && rules.DeadLetters:
		return sharestate.Archiving
	}
	return sharestate.Archived
}

// write stores spans with the start offset as it is, which is thus always one write behind.
func (p *Partition) write(spans []Span, done func(refusal int16)) {
	state := sharestate.State{Start: p.start, Spans: spans}
	for i := range p.runs {
		if r := &p.runs[i]; r.Delivery.IsFinal() || r.change != nil && r.change.outcomeAt(r.First).IsFinal() {
			state.Complete += int32(r.Size())
		}
	}
	p.host.Write(state, done)
}

func (c *change) outcomeAt(offset int64) sharestate.Delivery {
	i, _ := slices.BinarySearchFunc(c.spans, offset, func(s Span, offset int64) int { return int(s.Last - offset) })
	return c.spans[i].Delivery
}

func (p *Partition) store(c *change, done func(*code.Error)) {
	if len(c.spans) == 0 {
		done(nil)
		return
	}
	p.write(c.spans, func(refusal int16) {
		if refusal != code.None {
			p.rollBack(c)
			done(code.Errorf(refusal, "the share coordinator has not stored the acknowledgements"))
			return
		}
		var ended []run
		for i := range p.runs {
			if r := &p.runs[i]; r.change == c {
				r.unlock()
				if r.Delivery = c.outcomeAt(r.First); r.fate != 0 {
					ended = append(ended, *r)
				}
				r.change, r.fate = nil, 0
			}
		}
		for _, r := range ended {
			p.conclude(r.Span, r.fate)
		}
		// As in Kafka, a release alone wakes no fetch.
		if p.tidy() {
			p.host.Wake()
		}
		done(nil)
	})
}

func (p *Partition) rollBack(c *change) {
	for i := range p.runs {
		if r := &p.runs[i]; r.change == c {
			r.change, r.fate = nil, 0
		}
	}
	p.releaseExpired()
}

func (p *Partition) conclude(s Span, fate Fate) {
	if s.Delivery == sharestate.Archiving {
		p.archive(s, fate)
	} else {
		p.witness.Ended(s, fate)
	}
}

// archive writes dead letters, and then gives up on the records whether that has succeeded or not.
func (p *Partition) archive(s Span, fate Fate) {
	p.host.WriteDeadLetters(s, fate, func(stored bool) {
		if s.Delivery = sharestate.Archived; stored {
			fate = DeadLettered
		}
		p.witness.Ended(s, fate)
		runs := p.between(s.First, s.Last)
		for i := range runs {
			runs[i].Delivery = s.Delivery
		}
		p.write([]Span{s}, func(int16) {})
		if p.tidy() {
			p.host.Wake()
		}
	})
}
