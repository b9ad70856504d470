package readers

import (
	"math"
	"slices"
)

// scene is what the clients with one id have to do with a partition that some group wants under that id.
type scene struct {
	suitors []*Suitor
	runs    []*Run // the latest, oldest first

	// assigned is when a member was last given the partition, and expected how many groups then had a consumer for it.
	assigned int64
	expected int
	// placings are those since then, oldest first.
	placings []*placing
	// end is the latest answer to where the log ends.
	end placing
}

type sceneKey struct {
	Partition
	client string
}

// placing is an answer that tells a consumer where to begin: its group's offset, or the start of the log.
type placing struct {
	offset, at int64
	// arrived is the latest that can be the start of the client that asked.
	arrived *arrival
	// line has asked for the start of the log, or else group's offset was asked for.
	line  *peer
	group *crew
	used  bool
}

// isConsumers is false for an answer that may have gone to a tool, which asks for both ends of a log.
func (p *placing) isConsumers() bool { return p.line == nil || !p.line.knowsEnds }

// Suitor is a group's consumers under one client id, which have had reason to fetch a partition.
type Suitor struct {
	*crew
	book *Book
	// Since is when one was first assigned the partition, or asked where to begin in it.
	Since int64
	// tenure is the latest, if any. Its member may have left.
	tenure *tenure
	// looked says that the group's offset was asked for since that member went.
	looked bool
}

// tenure is one member's hold on a partition. It lasts until another member gets it, or the member leaves.
type tenure struct {
	*Stay
	began, replaced int64
}

// Group returns the group's name.
func (s *Suitor) Group() string { return s.group }

// Consumers returns the stays that count. Once a group has had members, only theirs do: the rest are tools.
func (s *Suitor) Consumers() []*Stay {
	hasMembers := s.book.hasMembers(s.group)
	return slices.DeleteFunc(slices.Clone(s.stays), func(st *Stay) bool { return hasMembers && st.member == "" })
}

// MayHaveMade goes by the last instant of a run too, as a consumer that has gone gets no more records.
func (s *Suitor) MayHaveMade(run *Run, last int64) bool {
	return s.Since < run.Began && slices.ContainsFunc(s.Consumers(), func(st *Stay) bool { return st.Covers(last) })
}

// Suitors returns the groups that have had reason to fetch a partition under a client id.
func (b *Book) Suitors(p Partition, client string) []*Suitor {
	if sc := b.scenes[sceneKey{p, client}]; sc != nil {
		return sc.suitors
	}
	return nil
}

func (sc *scene) suitor(cr *crew) *Suitor {
	if i := slices.IndexFunc(sc.suitors, func(s *Suitor) bool { return s.crew == cr }); i >= 0 {
		return sc.suitors[i]
	}
	return nil
}

// wants returns nil past the limit.
func (l *Line) wants(group string, p Partition) (*scene, *Suitor) {
	b, cr, key := l.book, l.crew(group), sceneKey{p, l.Client}
	sc := b.scenes[key]
	if sc != nil && sc.suitor(cr) != nil {
		return sc, sc.suitor(cr)
	}
	if cr == nil || !b.hasRoom(b.suitors) {
		return nil, nil
	}
	if b.suitors++; sc == nil {
		sc = new(scene)
		put(&b.scenes, key, sc)
	}
	sc.suitors = append(sc.suitors, &Suitor{crew: cr, book: b, Since: l.now()})
	return sc, sc.suitor(cr)
}

// Assigned notes that a member was told that it has a partition.
func (l *Line) Assigned(group, member string, p Partition) {
	sc, s := l.wants(group, p)
	if s == nil {
		return
	}
	stay, now := s.attends(l, member), l.now()
	if s.assigned == 0 {
		s.assigned = now
	}
	if s.looked = false; s.tenure == nil || s.tenure.Stay != stay {
		if s.tenure != nil {
			s.tenure.replaced = now
		}
		s.tenure = &tenure{stay, now, math.MaxInt64}
	}
	sc.assigned, sc.placings, sc.expected = now, nil, 0
	for _, other := range sc.suitors {
		if other.tenure == nil || other.looked || !other.tenure.HasLeft() {
			sc.expected++
		}
	}
}

// AsksForOffset notes a request for a group's offset in a partition.
func (l *Line) AsksForOffset(group string, p Partition) {
	sc, s := l.wants(group, p)
	if s == nil {
		return
	}
	s.attends(l, "")
	if !s.looked && (s.tenure == nil || !s.tenure.Covers(l.now())) {
		s.looked = true
		sc.expected++
	}
}

// ToldOffset notes the answer to that, if the group has one.
func (l *Line) ToldOffset(group string, p Partition, offset int64) {
	if sc, cr := l.book.scenes[sceneKey{p, l.Client}], l.crew(group); sc != nil && sc.suitor(cr) != nil && offset >= 0 {
		sc.place(l, &placing{offset: offset, group: cr})
	}
}

// ToldStart notes that a client has learnt where a log starts.
func (l *Line) ToldStart(p Partition, offset int64) {
	l.knowsStarts = true
	if sc := l.lookedUp(p); sc != nil {
		sc.place(l, &placing{offset: offset, line: l.peer})
	}
}

// ToldEnd notes that a client has learnt where a log ends.
func (l *Line) ToldEnd(p Partition, offset int64) {
	l.knowsEnds = true
	if sc := l.lookedUp(p); sc != nil {
		sc.end = placing{offset: offset, line: l.peer, at: l.now(), arrived: l.book.ids[l.Client].arrivedBefore(l.Connection)}
	}
}

func (l *Line) lookedUp(p Partition) *scene {
	key := sceneKey{p, l.Client}
	if run := l.runs[key]; run != nil {
		run.lookedUp = l.now()
	}
	return l.book.scenes[key]
}

// place keeps one answer for each connection and group, as tools ask again and again.
func (sc *scene) place(to *Line, p *placing) {
	isRepeat := func(other *placing) bool { return other.line == p.line && other.group == p.group }
	if len(sc.placings) < maxRecent && !slices.ContainsFunc(sc.placings, isRepeat) {
		p.at, p.arrived = to.now(), to.book.ids[to.Client].arrivedBefore(to.Connection)
		sc.placings = append(sc.placings, p)
	}
}
