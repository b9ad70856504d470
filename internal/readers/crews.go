package readers

import "slices"

// crew is the consumers that one group has had under one client id.
type crew struct {
	group, client string
	// came is when the first had to do with the group, joined when one first asked to join it, and assigned when one
	// was first given a partition. The last two may be 0.
	came, joined, assigned int64
	// inherited says that one was a member before this account began, as after a reset or a restore.
	inherited bool
	// latest is the last connection on which one asked to join, or for offsets.
	latest *peer
	// askers are the programs that have asked for the group's offsets.
	askers []string
	stays  []*Stay // oldest first
}

// Stay is one consumer's time in a group.
type Stay struct {
	// member is empty for one that only fetches the group's offsets.
	member      string
	since, left int64 // left is 0 until it says that it leaves
	// line is its latest to the coordinator. If it closed that itself, it is taken for gone until it is back.
	line *peer
}

// Covers reports whether the consumer was there at an instant.
func (s *Stay) Covers(at int64) bool { return s.MayCover(at) && !s.line.LeftBefore(at) }

// MayCover includes one that has only closed its connection, as it may turn out to have been there all along.
func (s *Stay) MayCover(at int64) bool { return s.since < at && (s.left == 0 || at < s.left) }

// HasLeft reports whether it has said that it leaves.
func (s *Stay) HasLeft() bool { return s.left > 0 }

func (s *Stay) isOver() bool { return s.left > 0 || s.line.IsClosed() }

// crew returns nil past the limit.
func (l *Line) crew(group string) *crew {
	b := l.book
	if i := slices.IndexFunc(b.crewsOf[group], func(cr *crew) bool { return cr.client == l.Client }); i >= 0 {
		return b.crewsOf[group][i]
	}
	if group == "" || !b.hasRoom(b.crews) {
		return nil
	}
	cr := &crew{group: group, client: l.Client, came: l.now(), latest: l.peer}
	put(&b.crewsOf, group, append(b.crewsOf[group], cr))
	if b.ids[l.Client] == nil {
		put(&b.ids, l.Client, &clientID{firstGroupAt: cr.came})
	}
	b.crews++
	b.ids[l.Client].groups++
	return cr
}

// Joins notes a request to join a group. A classic member is given its id in answer to one without.
func (l *Line) Joins(group, member string, classic bool) {
	cr := l.crew(group)
	if cr == nil {
		return
	}
	if cr.latest = l.peer; cr.joined == 0 {
		cr.joined, cr.inherited = l.now(), cr.inherited || classic && member != ""
	}
	l.Attends(group, member)
}

// Attends notes a sign of life from a member that may have just joined.
func (l *Line) Attends(group, member string) {
	if member == "" {
		return
	}
	if cr := l.crew(group); cr != nil {
		cr.attends(l, member)
	}
}

// GoesOn notes a request that only a member makes which has joined.
func (l *Line) GoesOn(group, member string) {
	if member == "" {
		return
	}
	switch cr := l.crew(group); {
	case cr == nil:
	case cr.stayOf(l, member) != nil:
		cr.attends(l, member)
	case !slices.ContainsFunc(cr.stays, func(s *Stay) bool { return s.member == member }):
		cr.inherited = true
		cr.attends(l, member)
	}
}

// Leaves notes that a member has said that it leaves its group.
func (l *Line) Leaves(group, member string) {
	for _, cr := range l.book.crewsOf[group] {
		if s := cr.stayOf(l, member); s != nil && member != "" {
			s.left = l.now()
		}
	}
}

// AsksForOffsets notes a request for a group's offsets.
func (l *Line) AsksForOffsets(group string) {
	if cr := l.crew(group); cr != nil {
		if cr.latest = l.peer; !slices.Contains(cr.askers, l.Software) && len(cr.askers) < maxRecent {
			cr.askers = append(cr.askers, l.Software)
		}
	}
}

func (cr *crew) stayOf(on *Line, member string) *Stay {
	for _, s := range slices.Backward(cr.stays) {
		if s.member == member && s.left == 0 && (member != "" || s.line == on.peer) {
			return s
		}
	}
	return nil
}

func (cr *crew) attends(on *Line, member string) *Stay {
	s := cr.stayOf(on, member)
	if s == nil {
		if old := len(cr.stays) - maxRecent; old > 0 {
			cr.stays = append(slices.DeleteFunc(cr.stays[:old], (*Stay).isOver), cr.stays[old:]...)
		}
		s = &Stay{member: member, since: on.now()}
		cr.stays = append(cr.stays, s)
	}
	s.line = on.peer
	return s
}
