package streamsgroup

import (
	"cmp"
	"slices"
)

// candidate is a member as the assignor sees it.
type candidate struct {
	id, process string
	previous    assignment
	// offsets tells how much it has of each task's state, as it has reported.
	offsets map[task]int64
	given   assignment
}

func (c *candidate) load() int { return len(c.given.active) + len(c.given.standby) }

// process is the members that share one instance's state. It never gets two copies of a task.
type process struct {
	members []*candidate
	tasks   tasks
}

// compareLoad compares the tasks per member.
func compareLoad(a, b *process) int {
	return cmp.Compare(len(a.tasks)*len(b.members), len(b.tasks)*len(a.members))
}

// quota is an even share of the tasks that are left for the members that have not had theirs.
type quota struct{ tasks, members int }

func (q *quota) share() int { return (q.tasks + q.members - 1) / max(q.members, 1) }

func (q *quota) count(load int) {
	if load == q.share() {
		q.tasks, q.members = q.tasks-load, q.members-1
	}
}

// sticky spreads tasks evenly, and leaves each where its state is as far as that allows. Among equals the oldest
// member comes first.
type sticky struct {
	processes []*process
	byName    map[string]*process
	// ran is who was to run each task, and warm who else has some of its state, the best first.
	ran           map[task]*candidate
	warm          map[task][]*candidate
	active, total quota
}

// assignSticky fills in what each of the members, of whom there must be one, is given.
func assignSticky(members []*candidate, all, stateful []task, standbys int) {
	s := &sticky{
		byName: map[string]*process{}, ran: map[task]*candidate{}, warm: map[task][]*candidate{},
		active: quota{len(all), len(members)}, total: quota{len(all) + standbys*len(stateful), len(members)},
	}
	for _, m := range members {
		s.add(m)
	}
	for t, warm := range s.warm {
		slices.SortStableFunc(warm, func(a, b *candidate) int { return compareWarmth(t, b, a) })
	}
	s.placeActive(all)
	s.placeStandbys(stateful, standbys)
}

func (s *sticky) add(m *candidate) {
	m.given = assignment{tasks{}, tasks{}}
	if s.byName[m.process] == nil {
		s.byName[m.process] = &process{tasks: tasks{}}
		s.processes = append(s.processes, s.byName[m.process])
	}
	s.byName[m.process].members = append(s.byName[m.process].members, m)
	for t := range m.previous.active {
		s.ran[t] = m
	}
	for t := range m.previous.standby {
		s.warm[t] = append(s.warm[t], m)
	}
	for t := range m.offsets {
		if !m.previous.standby.Has(t) {
			s.warm[t] = append(s.warm[t], m)
		}
	}
}

// compareWarmth puts a standby above state that was merely left on a disk.
func compareWarmth(t task, a, b *candidate) int {
	switch isStandby := a.previous.standby.Has(t); {
	case isStandby == b.previous.standby.Has(t):
		return cmp.Compare(a.offsets[t], b.offsets[t])
	case isStandby:
		return 1
	}
	return -1
}

// placeActive keeps the low partitions of every subtopology in place, so that each subtopology stays spread out.
func (s *sticky) placeActive(all []task) {
	give := func(t task, m *candidate) {
		m.given.active[t], s.byName[m.process].tasks[t] = 0, 0
		s.active.count(m.load())
		s.total.count(m.load())
	}
	left := slices.SortedFunc(slices.Values(all), byPartition)
	for _, choose := range []func(task) *candidate{func(t task) *candidate { return s.ran[t] }, s.warmest} {
		left = slices.DeleteFunc(left, func(t task) bool {
			m := choose(t)
			if m == nil || m.load() >= s.active.share() {
				return false
			}
			give(t, m)
			return true
		})
	}
	for _, t := range slices.SortedFunc(slices.Values(left), bySubtopology) {
		give(t, s.idlest(t))
	}
}

// placeStandbys gives a task fewer than were asked for if there are too few processes.
func (s *sticky) placeStandbys(stateful []task, standbys int) {
	give := func(t task, m *candidate) {
		m.given.standby[t], s.byName[m.process].tasks[t] = 0, 0
		s.total.count(m.load())
	}
	var left []task
	for _, t := range slices.Backward(slices.SortedFunc(slices.Values(stateful), byPartition)) {
		fits := func(m *candidate) bool {
			return m != nil && !s.byName[m.process].tasks.Has(t) && m.load() < s.total.share()
		}
		for range min(standbys, len(s.processes)-1) {
			if m := s.ran[t]; fits(m) {
				give(t, m)
			} else if m := s.warmest(t); fits(m) {
				give(t, m)
			} else {
				left = append(left, t)
			}
		}
	}
	for _, t := range slices.Backward(slices.SortedFunc(slices.Values(left), bySubtopology)) {
		give(t, s.idlest(t))
	}
}

// warmest returns the member with the best copy of a task's state, unless another with a copy is idler, or nil.
func (s *sticky) warmest(t task) (best *candidate) {
	for _, m := range s.warm[t] {
		p := s.byName[m.process]
		if !p.tasks.Has(t) && (best == nil || compareLoad(p, s.byName[best.process]) < 0 && m.load() < best.load()) {
			best = m
		}
	}
	return best
}

// idlest returns the idlest member of the idlest process that lacks a task, of which there must be one.
func (s *sticky) idlest(t task) *candidate {
	var best *process
	for _, p := range s.processes {
		if (best == nil || compareLoad(p, best) < 0) && !p.tasks.Has(t) {
			best = p
		}
	}
	return slices.MinFunc(best.members, func(a, b *candidate) int { return cmp.Compare(a.load(), b.load()) })
}
