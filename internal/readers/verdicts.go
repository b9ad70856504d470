package readers

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/retries"
)

// Commit is what a group's commit tells of who made it.
type Commit struct {
	Partition
	Group, Client string
	// FromOutside says that it was made as no member, as by a tool.
	FromOutside bool
}

// Reader is a client id whose fetches can be those of the group that has made a commit.
type Reader struct {
	*crew
	id clientID
	// outsider says that the group has members, and that this is neither one nor the committer.
	outsider    bool
	fromOutside bool
	// wanted says that it has had reason to fetch the partition.
	wanted bool
}

// Readers returns the committer, the members, and those that fetched the group's offsets.
func (b *Book) Readers(c Commit) (all []Reader) {
	hasMembers := b.hasMembers(c.Group)
	for _, cr := range b.crewsOf[c.Group] {
		sc := b.scenes[sceneKey{c.Partition, cr.client}]
		all = append(all, Reader{
			crew: cr, id: *b.ids[cr.client], fromOutside: c.FromOutside, wanted: sc != nil && sc.suitor(cr) != nil,
			outsider: hasMembers && cr.joined == 0 && !cr.inherited && cr.client != c.Client,
		})
	}
	if !slices.ContainsFunc(all, func(g Reader) bool { return g.client == c.Client }) {
		committer := Reader{crew: &crew{group: c.Group, client: c.Client}}
		if id := b.ids[c.Client]; id != nil {
			committer.id = *id
		}
		all = append(all, committer)
	}
	return all
}

// BeganAfter reports whether a member has made the commit, and got the partition only after an instant.
func (b *Book) BeganAfter(c Commit, at int64) (began bool) {
	for _, cr := range b.crewsOf[c.Group] {
		if cr.inherited {
			return false
		}
		if sc := b.scenes[sceneKey{c.Partition, cr.client}]; sc != nil && sc.suitor(cr) != nil {
			// A member that joins again under a new id may go on with what it had fetched.
			t := sc.suitor(cr).tenure
			if t != nil && !t.HasLeft() && t.line.Opened() < at {
				return false
			}
			began = began || t != nil && t.began > at
		}
	}
	return began && !c.FromOutside
}

// ID returns the client id.
func (g Reader) ID() string { return g.client }

// Came returns when it first had to do with the group, or 0.
func (g Reader) Came() int64 { return g.came }

// IsAssigned reports whether the account has all that its members were assigned.
func (g Reader) IsAssigned() bool { return g.assigned > 0 && !g.inherited }

// isInherited reports whether the run can be that of a member whose assignment came before this account.
func (g Reader) isInherited(run *Run) bool {
	t := run.chance(g.crew).tenure
	return g.inherited && (t == nil || run.Line.Opened() < g.assigned)
}

// Made tells whether it made a run for the group. See Suspicion too.
func (g Reader) Made(run *Run) retries.Certainty {
	began, first := run.Began, g.id.firstGroupAt
	cameBefore, ambiguous := 0 < g.came && g.came < began, g.fromOutside && g.came > 0 && g.id.groups > 1
	switch {
	case g.isInherited(run) && !ambiguous:
		return retries.Surely
	case (began < g.joined || g.outsider) && !cameBefore && !g.inherited:
		return retries.No
	case began < g.joined || g.outsider: // it may have read without joining, or been a tool with the same id
		return retries.Perhaps
	case ambiguous && (g.joined > 0 || g.latest.ClosedBefore(began)): // it has left the group
		return retries.Perhaps
	case !cameBefore && 0 < first && first < began: // by then it had to do only with other groups
		return retries.Perhaps
	case g.assigned == 0: // it has no members, or they share out their work in a form of their own
		return retries.Surely
	}
	switch c := run.chance(g.crew); {
	case c.tenure != nil || c.looked && g.fromOutside:
		return retries.Surely
	case c.foreign && !slices.Contains(g.askers, run.Line.Software), c.Suitor == nil && g.wanted && !g.fromOutside:
		return retries.No
	}
	return retries.Perhaps
}

// WhyPerhaps explains that answer of Made.
func (g Reader) WhyPerhaps() string {
	if g.outsider {
		return fmt.Sprintf("client %q read them after it had fetched the group's offsets, but is no member", g.client)
	}
	return g.Why("")
}

// Why words a doubt, with the evidence if there is any.
func (g Reader) Why(suspicion string) string {
	if suspicion != "" {
		suspicion = ": " + suspicion
	}
	return fmt.Sprintf("a consumer with the client id %q read them, perhaps not for this group%s; "+
		"give each a client id of its own", g.client, suspicion)
}

// Suspicion says why a run that fits the group may be a second consumer's, or is empty. It matters only for records
// that no other run has.
func (g Reader) Suspicion(run *Run) string {
	if c := run.chance(g.crew); c.tenure != nil && !g.isInherited(run) {
		return run.suspicion(c)
	}
	return ""
}

// MayRatherHaveMade reports whether another run than own can be that of the group's consumer. It cannot if it began
// with no member in charge, before that consumer came. Nor can it if its client started only when own was under way,
// and own is no other group's.
func (g Reader) MayRatherHaveMade(other, own *Run) bool {
	if g.Made(other) == retries.No || other.Began < g.joined {
		return false
	}
	t := own.chance(g.crew).tenure
	if t != nil && other.chance(g.crew).tenure == nil && other.Began < t.line.Opened() && !g.isInherited(other) {
		return false
	}
	return t == nil || t != other.chance(g.crew).tenure || other.newcomer < own.Began || own.expected > 1 ||
		g.Suspicion(own) != ""
}

// LeftBehind reports whether the run's client has hung up, and of two groups that can have made it, one has lost the
// member that it had then while the other has not. ours says that the member that has gone is this group's.
func (g Reader) LeftBehind(run *Run, now int64) (left, ours bool) {
	own := run.chance(g.crew).tenure
	if own == nil || !run.Line.LeftBefore(now) {
		return false, false
	}
	differs := func(c chance) bool { return c.tenure != nil && c.tenure.Covers(now) != own.Covers(now) }
	left = slices.ContainsFunc(run.chances, differs)
	return left, left && !own.Covers(now)
}

// SharesRival reports whether a member of another group had the partition when each of the runs began.
func (g Reader) SharesRival(a, b *Run) bool {
	return slices.ContainsFunc(a.chances, func(c chance) bool {
		return c.crew != g.crew && c.tenure != nil && b.chance(c.crew).tenure == c.tenure
	})
}

// MayBeRivals reports whether both runs can be those of one member of another group, which has read twice: on one
// connection, or on a second in place of the first with no other consumer in sight.
func (g Reader) MayBeRivals(a, b *Run) bool {
	if a.Began > b.Began {
		a, b = b, a
	}
	inTurn := a.Line.LeftBefore(b.Began) && !a.accompanied && !b.accompanied
	return (a.Line == b.Line || inTurn) && slices.ContainsFunc(a.chances, func(c chance) bool {
		return c.crew != g.crew && c.tenure != nil && c.tenure.Covers(b.Began) && b.chance(c.crew).tenure == c.tenure
	})
}
