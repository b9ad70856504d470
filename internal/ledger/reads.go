package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/retries"
)

// maxPasses is how many passes of a reader are told apart.
const maxPasses = 256

// reader is what the clients with one id have read of a partition.
type reader struct {
	client string
	read   spans[struct{}]
	// passes are those of real clients, oldest first. longAgo holds the records of still older ones.
	passes  []*pass
	longAgo spans[struct{}]
}

// pass is records that were read in a row on one connection. A fetch names no group, so a pass
// counts for the first group that can have made it and commits its records. See dispute for the others.
type pass struct {
	stretch
	connection *retries.Connection
	// began is when it first got records, and asked and got when it last asked for some and got them, in the ledger's
	// order.
	began, asked, got int64
	// from is where its consumer came from. If that is below first, it left out what lies between.
	from    int64
	claimed spans[struct{}]
}

// last is the latest instant at which its consumer was surely in its group. One that leaves with a fetch under way may
// still get the answer, but then hangs up.
func (own *pass) last() int64 {
	if own.connection.IsClosed() {
		return own.asked
	}
	return own.got
}

// Fetcher is who has fetched.
type Fetcher struct {
	Client     string
	Connection *retries.Connection
	// Origin is nil unless it is simulated.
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
	if r != nil && !slices.ContainsFunc(r.passes, func(own *pass) bool { return own.connection == by.Connection }) {
		r.notePass(p, by, stretch{-1, offset, offset}, offset)
	}
}

// reader returns nil past the limit.
func (p *Partition) reader(client string) *reader {
	l, r := p.ledger, p.readBy[client]
	if r == nil && !l.full(l.readers, "what later consumers read", audit.Vanished, audit.Skipped) {
		r = &reader{client: client}
		put(&p.readBy, client, r)
		l.readers++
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
			if r.read.keep(p, stretch{batches[0].LeaderEpoch(), batches[0].Base, batches[n-1].Last + 1}, struct{}{}, "the oldest reads") {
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
	on, now := by.Connection, p.ledger.Order(nil, 1)
	var before *pass
	for _, other := range slices.Backward(r.passes) {
		if other.connection != on || other.end > s.first {
			continue
		}
		if other.end == s.first && other.epoch == s.epoch {
			other.end, other.asked, other.got = s.end, by.Sent, now
			return
		}
		if before == nil || other.end > before.end {
			before = other
		}
	}
	next := &pass{stretch: s, connection: on, began: now, asked: by.Sent, got: now}
	if r.resumes(p, on, s.first, asked) {
		next.from = s.first
	} else if before != nil {
		next.began, next.from = before.began, before.end
	}
	if r.passes = append(r.passes, next); len(r.passes) > maxPasses {
		for _, old := range r.passes[:maxPasses/2] {
			r.longAgo.keep(p, old.stretch, struct{}{}, "the oldest reads")
		}
		r.passes = slices.Delete(r.passes, 0, maxPasses/2)
	}
}

// resumes reports whether a pass that begins between two offsets goes on from a commit of one of its groups, or
// from where a consumer had got on an earlier connection.
func (r *reader) resumes(p *Partition, on *retries.Connection, first, last int64) bool {
	isReader := func(g groupClient) bool { return g.id == r.client }
	for _, c := range p.commits {
		if first <= c.offset && c.offset <= last && slices.ContainsFunc(c.readers(), isReader) {
			return true
		}
	}
	return slices.ContainsFunc(r.passes, func(other *pass) bool {
		return other.first <= first && first <= other.end && other.connection != on && !other.connection.Beside(on)
	})
}

// groupClient is a client id that has had to do with a group.
type groupClient struct {
	id string
	// came is when it first had, and joined when it first asked to join, in the ledger's order, or 0.
	came, joined int64
	// outsider says that the group has members, and that this is neither one nor the committer.
	outsider bool
	// connection is the last on which it had to do with the group.
	connection *retries.Connection
	// ambiguous says that its id reads for another group too, and that no member has made the commit.
	ambiguous bool
}

// ActsFor notes that a real client has asked for a group's offsets, or to join it.
func (l *Ledger) ActsFor(group, client string, on *retries.Connection, joins bool) {
	i := slices.IndexFunc(l.clientsOf[group], func(c groupClient) bool { return c.id == client })
	if i < 0 {
		if l.full(l.groupClients, "the members of later groups", audit.Skipped) {
			return
		}
		i, l.groupClients = len(l.clientsOf[group]), l.groupClients+1
		put(&l.clientsOf, group, append(l.clientsOf[group], groupClient{id: client, came: l.Order(nil, 1)}))
		put(&l.groupsOf, client, l.groupsOf[client]+1)
		if l.firstGroupAt[client] == 0 {
			put(&l.firstGroupAt, client, l.clientsOf[group][i].came)
		}
	}
	c := &l.clientsOf[group][i]
	if c.connection = on; joins && c.joined == 0 {
		c.joined = l.Order(nil, 1)
	}
}

// made tells whether the client made a pass that began at an instant for the group.
func (g groupClient) made(began int64, l *Ledger) retries.Certainty {
	cameBefore, first := 0 < g.came && g.came < began, l.firstGroupAt[g.id]
	switch {
	case (began < g.joined || g.outsider) && !cameBefore:
		return retries.No
	case began < g.joined || g.outsider: // it may have read without joining, or been a tool with the same id
		return retries.Perhaps
	case g.ambiguous && (g.joined > 0 || g.connection.ClosedBefore(began)): // it has left the group
		return retries.Perhaps
	case !cameBefore && 0 < first && first < began: // by then it had to do only with other groups
		return retries.Perhaps
	}
	return retries.Surely
}

func (g groupClient) whyPerhaps() string {
	if g.outsider {
		return fmt.Sprintf("client %q read them after it had fetched the group's offsets, but is no member", g.id)
	}
	return fmt.Sprintf("a consumer with the client id %q read them, perhaps not for this group; give each a client id of its own", g.id)
}

// readers returns the clients whose reads can be the group's: the committer, the members, and those
// that fetched its offsets.
func (c *commit) readers() []groupClient {
	clients := slices.Clone(c.partition.ledger.clientsOf[c.group])
	if slices.ContainsFunc(clients, func(g groupClient) bool { return g.joined > 0 }) {
		for i, g := range clients {
			clients[i].outsider = g.joined == 0 && g.id != c.client
		}
	}
	if !slices.ContainsFunc(clients, func(g groupClient) bool { return g.id == c.client }) {
		clients = append(clients, groupClient{id: c.client})
	}
	return clients
}

// findSkipped looks for a read by the group of each record that the commit is its first to pass. Those
// can lie below the commit before it, if that was beyond the log's end or the log was cut back since.
func (c *commit) findSkipped(before tip) {
	p := c.partition
	log := p.view().log
	if c.reached = before; log == nil {
		return
	}
	c.reached = p.tipAt(log, min(c.offset, log.End()))
	passed := p.readBefore.without(c.passes(log, p.tipOf(log).shares(before)))
	unread := spansOf(&p.readFor, c.group).without(passed)
	if len(unread) == 0 || p.ledger.readers >= maxEntries || p.ledger.groupClients >= maxEntries {
		return
	}
	readers := c.readers()
	for i, g := range readers {
		readers[i].ambiguous = c.fromOutside && g.came > 0 && p.ledger.groupsOf[g.id] > 1
	}
	for _, how := range []retries.Certainty{retries.Surely, retries.Perhaps} {
		for _, client := range readers {
			if r := p.readBy[client.id]; r != nil {
				if !c.shares(r) {
					unread = r.longAgo.without(unread)
				}
				unread = c.claim(r, client, how, unread)
			}
		}
	}
	for _, client := range readers {
		if r := p.readBy[client.id]; r != nil {
			unread = c.doubtLongAgo(r, unread)
		}
	}
	for _, s := range c.blameEither(unread) {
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
			passed.keep(p, stretch{b.epoch, b.start, end}.within(from, records[n-1].end), struct{}{}, "the oldest skipped records, which it may now count again")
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
// The oldest go first, as a group that joined later cannot use them.
func (c *commit) claim(r *reader, client groupClient, how retries.Certainty, unread []stretch) []stretch {
	for _, own := range r.passes {
		if len(unread) == 0 || client.made(own.began, c.partition.ledger) != how {
			continue
		}
		var covered spans[struct{}]
		for _, part := range own.unclaimed(unread) {
			covered.add(part, struct{}{})
		}
		for _, s := range covered {
			if how == retries.Surely {
				own.claimed.add(s.stretch, struct{}{})
			} else {
				c.partition.ledger.settle(doubt(c.skipped(s.stretch, client.whyPerhaps())))
			}
		}
		if excess := len(own.claimed) - maxPasses; excess > 0 { // each marker leaves a gap
			own.claimed = slices.Delete(own.claimed, 0, excess)
		}
		if unread = covered.without(unread); len(covered) > 0 && how == retries.Surely {
			doubted := c.doubtPass(r, client.joined, own, covered)
			c.dispute(r, client.came, own, doubted.without(covered.within(own.stretch)))
		}
	}
	return unread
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
func (c *commit) doubtPass(r *reader, since int64, own *pass, covered spans[struct{}]) (doubted spans[struct{}]) {
	for _, other := range r.passes {
		if other.began < since || other.first > c.offset || !other.connection.Beside(own.connection) {
			continue
		}
		left := covered.within(stretch{own.epoch, other.from, other.first})
		for _, s := range left {
			doubted.add(s, struct{}{})
			c.partition.ledger.settle(doubt(c.skipped(s, "of two consumers with one client id, either of which may be the group's, one left them out; give each a client id of its own")))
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
