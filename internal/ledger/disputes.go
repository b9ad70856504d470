package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/readers"
)

// dispute is records that a group has committed on the strength of a pass which another group may have made. It is
// undecided whether they were skipped until each rival has a fetch of its own, or has committed them and been judged.
// The pass may also be suspect: see unconfirmed.
type dispute struct {
	group, committer string
	reader           *reader
	pass             *pass
	records          spans[struct{}]
	// came is when the reader first had to do with the group, read the pass's last instant at the commit, and
	// committed when that was. All are in the ledger's order.
	came, read, committed int64
	rivals                []rival
	suspicion
}

// rival is a consumer of another group, under the same client id.
type rival struct {
	*readers.Suitor
	stay *readers.Stay
}

// dispute notes that the commit has claimed records of a pass, if other consumers may have made that.
func (c *commit) dispute(r *reader, client readers.Reader, own *pass, claimed []stretch) {
	p, l := c.partition, c.partition.ledger
	var rivals []rival
	for _, s := range l.Readers.Suitors(p.name(), r.client) {
		if s.Group() == c.group || own.run.Began < s.Since || len(p.notPassedBy(s.Group(), claimed)) == 0 {
			continue
		}
		for _, st := range s.Consumers() {
			if st.MayCover(own.last()) {
				rivals = append(rivals, rival{s, st})
			}
		}
	}
	suspicion := c.suspect(r, client, own, claimed)
	if len(claimed) == 0 || len(rivals) == 0 && suspicion.why == "" {
		return
	}
	d := &dispute{
		group: c.group, committer: c.client, reader: r, pass: own,
		came: client.Came(), read: own.last(), committed: l.Order(nil, 1), rivals: rivals, suspicion: suspicion,
	}
	if i := slices.IndexFunc(p.disputes, d.continues); i >= 0 {
		d = p.disputes[i]
	} else {
		p.disputes = append(p.disputes, d)
	}
	for _, s := range claimed {
		d.records.add(s, struct{}{})
	}
	p.newDisputes++
}

// continues reports whether an earlier dispute has room for the records of this one, and the same facts.
func (d *dispute) continues(earlier *dispute) bool {
	return earlier.pass == d.pass && earlier.group == d.group && earlier.committer == d.committer &&
		earlier.why == d.why && len(earlier.clients) == len(d.clients) &&
		len(earlier.records) < maxPasses && slices.EqualFunc(earlier.rivals, d.rivals, func(a, b rival) bool {
		return a == b && a.stay.Covers(earlier.read) == a.stay.Covers(d.read)
	})
}

func (p *Partition) notPassedBy(group string, records []stretch) []stretch {
	if passed := p.passedBy[group]; passed != nil {
		return passed.without(records)
	}
	return records
}

// isWith reports whether a group may have made the pass.
func (d *dispute) isWith(group string) bool {
	return slices.ContainsFunc(d.rivals, func(r rival) bool { return r.Group() == group && r.stay.Covers(d.read) })
}

// undecided shares the passes that no commit has claimed among the other groups, and returns the records of which a
// rival gets none. The groups that are no rivals go first, so that their fetches excuse nobody.
func (d *dispute) undecided(p *Partition) (open spans[struct{}]) {
	if len(d.rivals) == 0 {
		return nil
	}
	records := d.records.stretches()
	taken := make([]spans[struct{}], len(d.reader.passes))
	for _, rivals := range []bool{false, true} {
		for _, s := range p.ledger.Readers.Suitors(p.name(), d.reader.client) {
			if s.Group() == d.group || d.isWith(s.Group()) != rivals {
				continue
			}
			unread := p.notPassedBy(s.Group(), records)
			for i, other := range d.reader.passes {
				if len(unread) == 0 || rivals && !d.isSecond(other, s) ||
					!rivals && !s.MayHaveMade(other.run, other.last()) {
					continue
				}
				unread = other.give(unread, &taken[i])
			}
			for _, part := range unread {
				if rivals {
					open.add(part, struct{}{})
				}
			}
		}
	}
	return open
}

// give adds to taken those of the records that the pass has to spare, and returns the rest.
func (own *pass) give(records []stretch, taken *spans[struct{}]) []stretch {
	var got spans[struct{}]
	for _, part := range taken.without(own.unclaimed(records)) {
		got.add(part, struct{}{})
		taken.add(part, struct{}{})
	}
	return got.without(records)
}

// isSecond reports whether another pass and the disputed one are those of two groups, and not of one that read twice:
// they ran side by side, or the committer's group had not come yet, or the rival had gone before the commit.
func (d *dispute) isSecond(other *pass, rival *readers.Suitor) bool {
	began := other.run.Began
	return other.connection() != d.pass.connection() && rival.Since < began && other.run.IsMembers() &&
		(other.connection().Beside(d.pass.connection()) || began < d.came ||
			began < d.committed && !rival.MayHaveMade(other.run, other.last()))
}

func (p *Partition) judgeDisputes(found []audit.Finding, disputes []*dispute) []audit.Finding {
	for _, d := range disputes {
		add := func(s stretch, cause string) {
			f := p.finding(audit.Skipped, s)
			f.Client, f.Group, f.Cause = d.committer, d.group, cause
			found = append(found, doubt(f))
		}
		open := d.undecided(p)
		for _, s := range open {
			add(s.stretch, fmt.Sprintf("group %q has committed what the client id %q may have fetched for another "+
				"group; let that one read and commit too, or give each a client id of its own",
				d.group, d.reader.client))
		}
		for _, s := range open.without(d.unconfirmed(p)) {
			add(s, d.why)
		}
	}
	return found
}

// pruneDisputes drops those that are decided. Past the limit, the oldest stay undecided for good.
func (p *Partition) pruneDisputes() {
	p.newDisputes = 0
	p.disputes = slices.DeleteFunc(p.disputes, func(d *dispute) bool {
		mayReturn := func(r rival) bool { return !r.stay.HasLeft() && !r.stay.Covers(d.read) }
		if slices.ContainsFunc(d.rivals, mayReturn) {
			return false
		}
		open := d.undecided(p)
		unconfirmed := d.unconfirmed(p)
		if len(unconfirmed) == 0 {
			d.suspicion = suspicion{}
		}
		for _, s := range unconfirmed {
			open.add(s, struct{}{})
		}
		d.records = open
		return len(d.records) == 0
	})
	if excess := len(p.disputes) - maxHistory; excess > 0 {
		p.ledger.settle(p.judgeDisputes(nil, p.disputes[:excess])...)
		p.disputes = slices.Delete(p.disputes, 0, excess)
	}
}

// blameEither reports the unread records that another group has committed with a fetch that may have been this one's,
// and returns the rest. One of the two has skipped them.
func (c *commit) blameEither(unread []stretch) []stretch {
	for _, d := range c.partition.disputes {
		if !d.isWith(c.group) {
			continue
		}
		for _, s := range unread {
			for _, part := range d.records.within(s) {
				cause := fmt.Sprintf("this group or another with the client id %q, such as %q, committed what it had "+
					"not fetched: they have made fewer fetches than commits", d.reader.client, d.group)
				c.partition.ledger.settle(c.skipped(part, cause))
			}
		}
		unread = d.records.without(unread)
	}
	return unread
}

// shares reports whether another group has had reason to fetch the partition under the reader's client id.
func (c *commit) shares(r *reader) bool {
	suitors := c.partition.ledger.Readers.Suitors(c.partition.name(), r.client)
	return slices.ContainsFunc(suitors, func(s *readers.Suitor) bool { return s.Group() != c.group })
}

// doubtEarlier returns the unread records that no earlier member of the group can have read before this account began.
func (c *commit) doubtEarlier(unread []stretch, clients []readers.Reader) []stretch {
	p := c.partition
	cameEarlier := func(g readers.Reader) bool { return 0 < g.Came() && g.Came() < p.readBeforeUntil }
	if p.readBeforeUntil > 0 && !slices.ContainsFunc(clients, cameEarlier) {
		return unread
	}
	for _, s := range unread {
		for _, part := range p.readBefore.within(s) {
			p.ledger.settle(doubt(c.skipped(part, "the group's members have not fetched them, but an earlier one "+
				"may have, before the audit began anew")))
		}
	}
	return p.readBefore.without(unread)
}

// doubtLongAgo returns the unread records that are in none of the passes which are no longer told apart.
func (c *commit) doubtLongAgo(r *reader, unread []stretch) []stretch {
	for _, s := range unread {
		for _, part := range r.longAgo.within(s) {
			cause := fmt.Sprintf("the audit has dropped for which group the client id %q made its oldest fetches; "+
				"give each consumer a client id of its own", r.client)
			c.partition.ledger.settle(doubt(c.skipped(part, cause)))
		}
	}
	return r.longAgo.without(unread)
}
