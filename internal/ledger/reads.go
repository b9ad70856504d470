package ledger

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/readers"
	"github.com/ksim/ksim/internal/retries"
)

// maxPasses is how many passes of a reader are told apart.
const maxPasses = 256

// reader is what the clients with one id have read of a partition.
type reader struct {
	client string
	read   spans[struct{}]
	// passes are those of real clients, oldest first. longAgo holds the records of still older ones, and
	// byMembers those of them that nothing speaks against being a member's.
	passes             []*pass
	longAgo, byMembers spans[struct{}]
}

// pass is records that were read in a row on one connection. A fetch names no group, so a pass
// counts for the first group that can have made it and commits its records. See dispute for the others.
type pass struct {
	stretch
	run *readers.Run
	// asked and got are when it last asked for records and got them, in the ledger's order.
	asked, got int64
	// from is where its consumer came from. If that is below first, it left out what lies between.
	from    int64
	claimed spans[struct{}]
}

func (own *pass) connection() *retries.Connection { return own.run.Line.Connection }

// last is the latest instant at which its consumer was surely in its group. One that leaves with a fetch under way may
// still get the answer, but then hangs up.
func (own *pass) last() int64 {
	if own.connection().IsClosed() {
		return own.asked
	}
	return own.got
}

// Fetcher is who has fetched.
type Fetcher struct {
	Client string
	// Line is nil if it is simulated, and Origin if it is not.
	Line   *readers.Line
	Origin *retries.Origin
	// Sent is when it asked, in the ledger's order.
	Sent int64
}

// Read notes that consecutive batches of a log have reached a client.
func (p *Partition) Read(by Fetcher, batches []*batch.Batch) {
	p.ledger.reads += len(batches)
	for r := p.reader(by.Client); r != nil && len(batches) > 0; {
		epoch, n := batches[0].LeaderEpoch(), len(batches)
		if batches[n-1].LeaderEpoch() != epoch {
			n = slices.IndexFunc(batches, func(b *batch.Batch) bool { return b.LeaderEpoch() != epoch })
		}
		s := stretch{epoch, batches[0].Base, batches[n-1].Last + 1}
		r.noteRecords(p, batches[:n])
		if by.Origin == nil {
			r.notePass(p, by, s, batches[0].Last)
		} else if group := by.Origin.Group; group != "" {
			spansOf(&p.readFor, group).keep(p, s, struct{}{}, "the oldest reads")
		}
		batches = batches[n:]
	}
}

// Waits notes that a real client has asked for records from an offset on. If it has read none on that connection, it may
// have left out all before.
func (p *Partition) Waits(by Fetcher, offset int64) {
	r := p.reader(by.Client)
	if r != nil && !slices.ContainsFunc(r.passes, func(own *pass) bool { return own.run.Line == by.Line }) {
		r.notePass(p, by, stretch{-1, offset, offset}, offset)
	}
}

// reader returns nil past the limit.
func (p *Partition) reader(client string) *reader {
	l, r := p.ledger, p.readBy[client]
	if r == nil && !l.full(l.readerCount, "what later consumers read", audit.Vanished, audit.Skipped) {
		r = &reader{client: client}
		put(&p.readBy, client, r)
		l.readerCount++
	}
	return r
}

// noteRecords leaves out the markers among batches of one epoch.
func (r *reader) noteRecords(p *Partition, batches []*batch.Batch) {
	for len(batches) > 0 {
		n := slices.IndexFunc(batches, (*batch.Batch).IsControl)
		if n < 0 {
			n = len(batches)
		}
		if n > 0 {
			if r.read.keep(p, stretch{batches[0].LeaderEpoch(), batches[0].Base, batches[n-1].Last + 1}, struct{}{},
				"the oldest reads") {
				p.ledger.blindAfterLoss("the oldest reads", audit.Vanished)
			}
		}
		batches = batches[min(n+1, len(batches)):]
	}
}

func spansOf(sets *map[string]*spans[struct{}], name string) *spans[struct{}] {
	if (*sets)[name] == nil {
		put(sets, name, new(spans[struct{}]))
	}
	return (*sets)[name]
}

// notePass follows a read. The consumer asked for an offset from the first of s up to asked.
func (r *reader) notePass(p *Partition, by Fetcher, s stretch, asked int64) {
	run, now := by.Line.Run(readers.Position{Partition: p.name(), Offset: s.first}), p.ledger.Order(nil, 1)
	if s.size() > 0 {
		run.Got(s.end)
	}
	var before *pass
	for _, other := range slices.Backward(r.passes) {
		if other.run.Line != by.Line || other.end > s.first {
			continue
		}
		if other.end == s.first && other.epoch == s.epoch && other.run == run {
			other.end, other.asked, other.got = s.end, by.Sent, now
			return
		}
		if before == nil || other.end > before.end {
			before = other
		}
	}
	next := &pass{stretch: s, run: run, asked: by.Sent, got: now}
	if from, resumes := r.resumes(p, run, s.first, asked); resumes {
		next.from = from
	} else if before != nil {
		next.from = before.end
	}
	if r.passes = append(r.passes, next); len(r.passes) > maxPasses {
		p.pruneDisputes()
		for _, old := range r.passes[:maxPasses/2] {
			if r.longAgo.keep(p, old.stretch, struct{}{}, "the oldest reads"); old.run.IsMembers() {
				r.byMembers.keep(p, old.stretch, struct{}{}, "the oldest reads")
			}
		}
		r.passes = slices.Delete(r.passes, 0, maxPasses/2)
	}
}

// resumes reports whether a pass that begins between two offsets goes on from a commit of one of its groups, or
// from where a consumer had got on an earlier connection. A commit beyond the log's end vouches only for what was there.
func (r *reader) resumes(p *Partition, run *readers.Run, first, last int64) (from int64, resumes bool) {
	isReader := func(g readers.Reader) bool { return g.ID() == r.client }
	for _, c := range p.commits {
		if first <= c.offset && c.offset <= last && !run.BeganAtEnd(first) && slices.ContainsFunc(c.readers(), isReader) {
			from, resumes = max(from, min(first, c.reached.end)), true
		}
	}
	if resumes {
		return from, true
	}
	return first, slices.ContainsFunc(r.passes, func(other *pass) bool {
		return other.first <= first && first <= other.end && run.MayResume(other.run)
	})
}

func (p *Partition) name() readers.Partition {
	return readers.Partition{Topic: p.topic, Index: p.key.Index}
}

func (c *commit) terms() readers.Commit {
	return readers.Commit{Partition: c.partition.name(), Group: c.group, Client: c.client, FromOutside: c.fromOutside}
}

// readers returns the clients whose reads can be the group's.
func (c *commit) readers() []readers.Reader { return c.partition.ledger.Readers.Readers(c.terms()) }

// findSkipped looks for a read by the group of each record that the commit is its first to pass. Those
// can lie below the commit before it, if that was beyond the log's end or the log was cut back since.
func (c *commit) findSkipped(before tip) {
	p := c.partition
	log := p.view().log
	if c.reached = before; log == nil {
		return
	}
	c.reached = p.tipAt(log, min(c.offset, log.End()))
	unread := spansOf(&p.readFor, c.group).without(c.passes(log, p.tipOf(log).shares(before)))
	if len(p.readBefore) > 0 && !p.ledger.Readers.BeganAfter(c.terms(), p.readBeforeUntil) {
		unread = p.readBefore.without(unread)
	}
	if len(unread) == 0 || p.ledger.readerCount >= maxEntries || p.ledger.Readers.Full {
		return
	}
	clients := c.readers()
	for _, client := range clients {
		switch r := p.readBy[client.ID()]; {
		case r == nil || c.shares(r):
		case client.IsAssigned():
			unread = r.byMembers.without(unread)
		default:
			unread = r.longAgo.without(unread)
		}
	}
	for _, how := range []retries.Certainty{retries.Surely, retries.Perhaps} {
		for _, client := range clients {
			if r := p.readBy[client.ID()]; r != nil {
				unread = c.claim(r, client, how, unread)
			}
		}
	}
	for _, client := range clients {
		if r := p.readBy[client.ID()]; r != nil {
			unread = c.doubtLongAgo(r, unread)
		}
	}
	for _, s := range c.blameEither(c.doubtEarlier(unread, clients)) {
		p.ledger.settle(c.skipped(s, "the group committed what it had not fetched"))
	}
}

// passes goes by the batches in the log, so that markers, and deleted and aborted records, do not count.
func (c *commit) passes(log Log, from int64) (fresh []stretch) {
	p := c.partition
	from = max(from, log.Start())
	var records spans[struct{}]
	for _, b := range log.From(from) {
		if b.Base >= c.offset {
			break
		}
		if !b.IsControl() && !log.Aborted(b) {
			for _, s := range storedIn(b) {
				records.add(s.within(from, c.offset), struct{}{})
			}
		}
	}
	passed := spansOf(&p.passedBy, c.group)
	for _, s := range records {
		fresh = append(fresh, passed.missing(s.stretch)...)
	}
	if n := len(records); n > 0 {
		for b, end := range (tip{p.branches[records[n-1].epoch], c.offset}).path() {
			passed.keep(p, stretch{b.epoch, b.start, end}.within(from, records[n-1].end), struct{}{},
				"the oldest skipped records, which it may now count again")
		}
	}
	return fresh
}

// storedIn leaves out the offsets that compaction has taken from a batch.
func storedIn(b *batch.Batch) (parts []stretch) {
	if int64(b.Count()) == b.Last+1-b.Base {
		return []stretch{{b.LeaderEpoch(), b.Base, b.Last + 1}}
	}
	for _, r := range b.StoredRecords() {
		parts = append(parts, stretch{b.LeaderEpoch(), r.Offset, r.Offset + 1})
	}
	return parts
}

// claim uses up the reader's passes that are the client's with that certainty, and returns what they do not cover.
func (c *commit) claim(r *reader, client readers.Reader, how retries.Certainty, unread []stretch) []stretch {
	for _, own := range c.candidates(r, client, how, unread) {
		var covered spans[struct{}]
		for _, part := range own.unclaimed(unread) {
			covered.add(part, struct{}{})
		}
		for _, s := range covered {
			if how == retries.Surely {
				own.claimed.add(s.stretch, struct{}{})
			} else {
				c.partition.ledger.settle(doubt(c.skipped(s.stretch, client.WhyPerhaps())))
			}
		}
		if excess := len(own.claimed) - maxPasses; excess > 0 { // each marker leaves a gap
			own.claimed = slices.Delete(own.claimed, 0, excess)
		}
		if unread = covered.without(unread); len(covered) > 0 && how == retries.Surely {
			own.run.Committed()
			doubted := c.doubtPass(r, client, own, covered)
			c.dispute(r, client, own, doubted.without(covered.within(own.stretch)))
		}
	}
	return unread
}

// candidates puts the oldest first, as a group that joined later cannot use them. Those that the group's earlier member
// has left behind, or that may be another consumer's, come last, so that its own is not left over for another group.
func (c *commit) candidates(r *reader, client readers.Reader, how retries.Certainty, unread []stretch) (all []*pass) {
	for _, own := range r.passes {
		if len(own.unclaimed(unread)) > 0 && client.Made(own.run) == how {
			all = append(all, own)
		}
	}
	now := c.partition.ledger.Order(nil, 1)
	rank := func(own *pass) int64 {
		if _, ours := client.LeftBehind(own.run, now); ours || client.Suspicion(own.run) != "" {
			return now + own.run.Began
		}
		return own.run.Began
	}
	slices.SortStableFunc(all, func(a, b *pass) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}

// unclaimed returns those of the records that the pass has, and that no commit has used it for.
func (own *pass) unclaimed(records []stretch) (parts []stretch) {
	for _, s := range records {
		if s.epoch == own.epoch {
			parts = append(parts, own.claimed.missing(s.within(own.first, own.end))...)
		}
	}
	return parts
}

// doubtPass asks whether the group's consumer is not rather another with the same client id, which
// read on beside this pass and left the records out.
func (c *commit) doubtPass(
	r *reader, client readers.Reader, own *pass, covered spans[struct{}],
) (doubted spans[struct{}]) {
	for _, other := range r.passes {
		if other.first > c.offset || !other.run.IsApartFrom(own.run) || !client.MayRatherHaveMade(other.run, own.run) {
			continue
		}
		left := covered.within(stretch{own.epoch, other.from, other.first})
		for _, s := range left {
			doubted.add(s, struct{}{})
			c.partition.ledger.settle(doubt(c.skipped(s,
				"of two consumers with one client id, either of which may be the group's, one left them out; give each a client id of its own")))
		}
		if len(left) > 0 {
			break
		}
	}
	return doubted
}

func (c *commit) skipped(s stretch, cause string) audit.Finding {
	f := c.partition.finding(audit.Skipped, s)
	f.Client, f.Group, f.Cause = c.client, c.group, cause
	return f
}
