package streamsgroup

import "github.com/ksim/ksim/internal/roster"

// tally counts members, so that no question about the whole group has to visit each of them.
type tally struct {
	// running counts those that hold a task as an active one, and copies those that hold it in either role.
	running roster.Table[task, int]
	copies  roster.Table[taskIn, int]
	// settled counts those that have their targets, by their epoch.
	settled   roster.Table[int32, int]
	endpoints int
}

type taskIn struct {
	task
	process string
}

func (t *tally) fork() tally {
	return tally{t.running.Fork(), t.copies.Fork(), t.settled.Fork(), t.endpoints}
}

// count adds 1 or -1 for all that a member's profile and holding have a part in.
func (s *state) count(member string, by int) {
	p, h := s.profiles.Get(member), s.holdings.Get(member)
	if s.Has(member) && h.progress == settled {
		roster.Count(&s.tally.settled, h.epoch, by)
	}
	if p.endpoint != nil {
		s.tally.endpoints += by
	}
	held := h.held()
	for t := range held.active {
		roster.Count(&s.tally.running, t, by)
	}
	for t := range held.active.With(held.standby) {
		roster.Count(&s.tally.copies, taskIn{t, p.process}, by)
	}
}
