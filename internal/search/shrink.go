package search

import (
	"math/rand/v2"
	"slices"

	"github.com/ksim/ksim/internal/chaos"
)

// The shrinker tries more random changes the longer a script still is. Its budget is a count, not
// a time, so that the result is the same on any machine.
const (
	shortScript       = 8
	wanderingsPerStep = 500
	mostWanderings    = 2000
)

// shrinker holds the smallest plan so far that fails in one way.
type shrinker struct {
	*worker
	plan plan
	best *run
}

// size orders scripts by their steps, then by their text.
func size(r *run) int {
	n := len(r.script) << 16
	for _, line := range r.script {
		n += len(line)
	}
	return n
}

// shrink returns the shortest run that it can find which fails as the plan does.
func (w *worker) shrink(p plan, failing *run) *run {
	s := &shrinker{w, p, failing}
	s.descend()
	s.wander()
	s.descend()
	return s.best
}

// adopt takes a plan if it fails in the same way and is good enough.
func (s *shrinker) adopt(p plan, good func(*run) bool) bool {
	r := s.execute(p)
	if r.failed != s.best.failed || !good(r) {
		return false
	}
	s.plan, s.best = p, r
	return true
}

func (s *shrinker) smaller(r *run) bool  { return size(r) < size(s.best) }
func (s *shrinker) noLarger(r *run) bool { return size(r) <= size(s.best) }
func (s *shrinker) noLonger(r *run) bool { return len(r.script) <= len(s.best.script) }

// descend removes and simplifies moves until no single change helps.
func (s *shrinker) descend() {
	for before := 0; before != size(s.best); {
		before = size(s.best)
		for width := len(s.plan.moves) / 2; width > 1; width /= 2 {
			s.remove(width)
		}
		s.remove(1)
		if s.plan.partitions > 1 {
			s.adopt(plan{1, s.plan.moves}, s.noLonger)
		}
		for i := range s.plan.moves {
			for _, m := range simpler(s.plan.moves[i]) {
				s.adopt(s.plan.with(i, m), s.smaller)
			}
		}
	}
}

func (s *shrinker) remove(width int) {
	for end := len(s.plan.moves); end >= width; {
		if s.adopt(s.plan.without(end-width, end), s.noLarger) || width > 1 {
			end -= width
		} else {
			end--
		}
	}
}

func simpler(m move) (moves []move) {
	add := func(change func(*move)) {
		other := m
		change(&other)
		moves = append(moves, other)
	}
	for i := range m.options {
		add(func(m *move) { m.options = slices.Concat(m.options[:i], m.options[i+1:]) })
	}
	if m.line != "" {
		return moves
	}
	add(func(m *move) { m.For = 0 })
	add(func(m *move) { m.Variant = 0 })
	for _, targets := range []chaos.Ranks{chaos.Followers, 4, 2, chaos.Leader} {
		add(func(m *move) { m.Targets = targets })
	}
	return moves
}

// fixedSteps counts those of the workload that are in every script.
func (s *space) fixedSteps() int {
	preparing := slices.DeleteFunc(s.workload.promises(), func(p promise) bool { return p.kind != "" })
	return len(s.workload.topics()) + len(s.workload.closing()) + len(preparing)
}

// wander gets out of a dead end, such as two faults that do the work of one, by changes that keep
// the failure and add no step.
func (s *shrinker) wander() {
	dice := rand.New(rand.NewPCG(s.Seed, 0))
	odds := s.newMix(dice)
	odds.kinds = s.Faults
	short := shortScript + s.fixedSteps()
	for tried := 0; tried < min(mostWanderings, (len(s.best.script)-short)*wanderingsPerStep) &&
		s.ctx.Err() == nil; tried++ {
		p := s.plan
		for changes := 1 + dice.IntN(3); changes > 0 && len(p.moves) > 0; changes-- {
			i, j := dice.IntN(len(p.moves)), dice.IntN(len(p.moves))
			switch dice.IntN(5) {
			case 0:
				p = p.with(i, p.moves[j]).with(j, p.moves[i])
			case 1:
				p = p.without(i, i+1)
			case 2:
				p = p.with(i, odds.fault())
			case 3:
				p = p.with(i, move{line: p.moves[i].line, Move: p.moves[i].Move}) // without options
			default:
				p = p.with(i, chaos.Pick(dice, odds.fault, odds.work, odds.wait, odds.repair)())
			}
		}
		s.adopt(p, s.noLonger)
	}
}
