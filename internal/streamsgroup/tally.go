package streamsgroup

import "github.com/ksim/ksim/internal/roster"

// tally sums members up, so that no question about the whole group has to visit each of them.
type tally struct {
	// running has the process of each active task, and standing each process that has a task as a standby. As in
	// Kafka that is a set: if a member has brought a second copy into a process, the first to go takes the entry along.
	running  roster.Table[task, string]
	standing roster.Table[taskIn, struct{}]
	// settled counts those that have their targets, by their epoch.
	settled   roster.Table[int32, int]
	endpoints int
}

type taskIn struct {
	task
	process string
}

func (t *tally) fork() tally {
	return tally{t.running.Fork(), t.standing.Fork(), t.settled.Fork(), t.endpoints}
}

// count adds, with 1, or takes out, with -1, all that a member's profile and holding have a part in.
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
		if by > 0 {
			s.tally.running.Set(t, p.process)
		} else if s.tally.running.Get(t) == p.process {
			s.tally.running.Delete(t)
		}
	}
	for t := range held.standby {
		if by > 0 {
			s.tally.standing.Set(taskIn{t, p.process}, struct{}{})
		} else {
			s.tally.standing.Delete(taskIn{t, p.process})
		}
	}
}
