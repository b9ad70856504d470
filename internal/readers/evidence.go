package readers

import "slices"

// begin gathers the evidence. before is the connection's earlier run, if any.
func (r *Run) begin(sc *scene, before *Run) {
	for _, s := range sc.suitors {
		c := chance{Suitor: s, looked: s.looked}
		if t := s.tenure; t != nil && t.MayCover(r.Began) {
			if c.foreign = r.Line.isForeignTo(t.line); !c.foreign {
				c.tenure = t
			}
		}
		c.borrowed = before != nil && before.isStillInUse(r.Began) && before.chance(s.crew).tenure == nil
		r.chances = append(r.chances, c)
	}
	r.expected, r.assigned = sc.expected, sc.assigned
	r.atEnd = sc.end.offset == r.first && sc.end.at > sc.assigned
	r.resets = r.atEnd && sc.end.line == r.Line.peer && !r.Line.knowsStarts && before == nil
	r.arrived = r.Line.book.ids[r.Line.Client].arrivedBefore(r.Line.Connection)
	r.usePlacing(sc)
	if before != nil {
		r.follows = r.placing == nil && before.lookedUp < before.asked && !before.IsMembers()
		r.earlier, r.newcomer = nil, 0
		return
	}
	r.meetOthers(sc)
}

// meetOthers looks for the runs that it goes on from, and for those that are under way beside it.
func (r *Run) meetOthers(sc *scene) {
	var resumes bool
	for _, other := range sc.runs {
		isBeside, isMembers := other.Line.Beside(r.Line.Connection) && !other.Line.IsClosed(), other.IsMembers()
		switch {
		case isBeside && isMembers:
			r.accompanied, other.accompanied = true, true
			if other.committed || other.Began < r.arrived.at { // of two that start together, either may fetch first
				met := neighbour{other.Line.Connection, other.Began, other.committed, other.chances}
				r.beside = append(r.beside, met)
			}
		case isBeside:
		case isMembers:
			resumes = resumes || other.first <= r.first && r.first <= other.next
		case other.next == r.first && other.Line.fetched > sc.assigned:
			// One that has hung up on this broker may be gone for good.
			r.follows = r.follows || !other.Line.LeftBefore(r.Began) || other.Line.Broker() != r.Line.Broker()
		}
	}
	if r.follows = r.follows && !resumes; resumes || r.placing != nil && len(r.earlier) < r.expected {
		// A member begins like that too, but its client does not start only then.
		r.beside = slices.DeleteFunc(r.beside, func(other neighbour) bool { return r.newcomer < other.began })
	}
}

// usePlacing takes the newest that fits, so that the member's is left over if the member has not begun.
func (r *Run) usePlacing(sc *scene) {
	for i, p := range slices.Backward(sc.placings) {
		if !p.used && p.offset == r.first && (p.line == r.Line.peer || p.isConsumers()) {
			p.used, r.placing, r.earlier = true, p, sc.placings[:i]
			if p.line == nil {
				return
			}
			if r.arrived = p.arrived; p.isConsumers() && p.arrived.at > sc.assigned {
				r.newcomer = p.arrived.at
			}
			return
		}
	}
	if r.atEnd && sc.end.arrived.at > sc.assigned {
		r.newcomer = sc.end.arrived.at
	}
}

// suspicion says why the run may be another's than the member's that had the partition, or is empty.
func (r *Run) suspicion(c chance) string {
	switch {
	case r.strays:
		return "it fetched them together with a partition that no member was assigned"
	case c.borrowed:
		return "its connection had been reading for another group"
	case r.follows:
		return "it went on from where a reader outside the group had got"
	case r.outlives(c.tenure):
		return "it went on after the member had left"
	case r.isSecondToFetch():
		return "it began while another, which lacks them, was reading the partition"
	case r.newcomer == 0 || r.placing == nil || !r.placing.isConsumers():
		return ""
	case !c.tenure.Covers(r.Began) && !c.looked:
		return "it started after the member had hung up"
	case r.isSecondToAsk():
		return "it started after another, which lacks them, had asked where to begin"
	}
	return ""
}

// outlives asks for more than a member's leaving, as its client may join again and read on.
func (r *Run) outlives(t *tenure) bool {
	return t.HasLeft() && !r.Line.IsClosed() && t.line.LeftBefore(min(r.Line.fetched, t.replaced))
}

func (r *Run) isSecondToFetch() bool {
	isShared := func(c chance) bool { return c.tenure != nil && c.tenure == r.chance(c.crew).tenure }
	others := 0
	for _, other := range r.beside {
		// A connection's end can be seen after its successor's first request.
		if slices.ContainsFunc(other.chances, isShared) && !other.ClosedBefore(r.asked) &&
			(other.committed || !r.arrived.produces) {
			others++
		}
	}
	for _, c := range r.chances {
		if c.tenure != nil || c.looked {
			others--
		}
	}
	return others >= 0
}

func (r *Run) isSecondToAsk() bool {
	others := 0
	for _, p := range r.earlier {
		// A client that asks again does so on the same connection, at another broker, or after hanging up.
		waits := !p.used && (p.line == nil || p.line.Beside(r.placing.line.Connection))
		if p.isConsumers() && (waits || p.used && p.at < r.newcomer && !r.arrived.produces) {
			others++
		}
	}
	return others >= r.expected
}
