package ledger

import (
	"slices"

	"github.com/ksim/ksim/internal/readers"
	"github.com/ksim/ksim/internal/retries"
)

// suspicion is evidence that a pass which a commit has claimed is that of a second consumer with the same client id. If
// both consumers have the records, it does not matter which is which.
type suspicion struct {
	// why is empty if there is none.
	why string
	// clients are those whose reads can be the group's.
	clients []readers.Reader
	// leftBehind says that the pass may be that of another group's member which has gone.
	leftBehind bool
}

func (c *commit) suspect(r *reader, client readers.Reader, own *pass, claimed []stretch) (s suspicion) {
	isEarlierRead := func(other *pass) bool {
		return other != own && client.MayBeRivals(other.run, own.run) && client.Made(other.run) == retries.Surely &&
			slices.ContainsFunc(claimed, func(s stretch) bool { return len(other.claimed.within(s)) > 0 })
	}
	evidence := client.Suspicion(own.run)
	switch left, ours := client.LeftBehind(own.run, c.partition.ledger.Order(nil, 1)); {
	case evidence != "":
	case slices.ContainsFunc(r.passes, isEarlierRead):
		evidence = "it may be the member of another group, which has read them twice"
	case left && !ours:
		evidence, s.leftBehind = "it has hung up, as has a member of another group", true
	default:
		return s
	}
	s.why, s.clients = client.Why(evidence), c.readers()
	return s
}

// unconfirmed returns the records of a suspect pass that no other pass has which can be the group's.
func (d *dispute) unconfirmed(p *Partition) []stretch {
	if d.why == "" {
		return nil
	}
	records := d.records.stretches()
	for _, client := range d.clients {
		r := p.readBy[client.ID()]
		if r == nil {
			continue
		}
		owed := d.owedToOthers(p, r)
		for i, other := range r.passes {
			if len(records) == 0 || other.run.Line == d.pass.run.Line || client.Made(other.run) != retries.Surely ||
				client.Suspicion(other.run) != "" {
				continue
			}
			has := spans[struct{}]{{stretch: other.stretch}}
			// The member that has gone may have claimed this group's pass in place of its own.
			if !d.leftBehind || !client.SharesRival(other.run, d.pass.run) {
				has.take(other.claimed)
				has.take(owed[i])
			}
			records = has.without(records)
		}
	}
	return records
}

// owedToOthers gives the other groups that have yet to commit the records one pass each, the newest that can be theirs.
func (d *dispute) owedToOthers(p *Partition, r *reader) []spans[struct{}] {
	owed := make([]spans[struct{}], len(r.passes))
	for _, s := range p.ledger.Readers.Suitors(p.name(), r.client) {
		if s.Group() == d.group {
			continue
		}
		unread := p.notPassedBy(s.Group(), d.records.stretches())
		for i, other := range slices.Backward(r.passes) {
			if len(unread) > 0 && other.run.IsMembers() && s.MayHaveMade(other.run, other.last()) {
				unread = other.give(unread, &owed[i])
			}
		}
	}
	return owed
}
