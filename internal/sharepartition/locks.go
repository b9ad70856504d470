package sharepartition

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/sharestate"
)

func (p *Partition) newLock(by Holder, rules Rules) *lock {
	l := &lock{member: by.ID}
	l.timer = by.Timers.After(p.scope, rules.LockDuration, func() {
		l.expired = true
		p.releaseExpired()
	})
	return l
}

// ExpireLocks ends the locks of the chosen members as if their time had run out.
func (p *Partition) ExpireLocks(chosen func(member string) bool) {
	for i := range p.runs {
		if r := &p.runs[i]; r.lock != nil && chosen(r.lock.member) {
			r.lock.expired = true
		}
	}
	p.releaseExpired()
}

// releaseExpired acts at once, and takes nothing back if its write fails. Records whose acknowledgement is being stored
// are left until that has failed.
func (p *Partition) releaseExpired() {
	var spans []Span
	rules := p.host.Rules()
	for i := range p.runs {
		r := &p.runs[i]
		if r.lock == nil || !r.lock.expired || r.change != nil {
			continue
		}
		p.witness.Expired(r.lock.member, r.Span)
		r.unlock()
		if r.Delivery = sharestate.Available; r.Count >= rules.DeliveryLimit {
			r.Delivery = Exhausted.leadsTo(rules)
			p.witness.Deciding(r.Span, Exhausted)
		}
		spans = sharestate.Extend(spans, r.Span)
	}
	if p.tidy(); len(spans) == 0 {
		return
	}
	p.write(spans, func(refusal int16) {
		for _, s := range spans {
			if s.Delivery != sharestate.Available && refusal != code.NotLeaderOrFollower {
				p.conclude(s, Exhausted)
			}
		}
	})
	p.host.Wake()
}
