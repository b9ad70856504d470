package search

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/chaos"
)

// plan is a run before its faults are aimed at broker ids. Running it writes its script.
type plan struct {
	partitions int
	moves      []move
}

// move is a fault or a repair or, if it has a line, that step.
type move struct {
	chaos.Move
	line string
	// options follow the line. The step is valid without any of them.
	options []string
}

func (m move) text() string {
	if len(m.options) == 0 {
		return m.line
	}
	return m.line + " " + strings.Join(m.options, " ")
}

// offer adds one of some options, of which "" is none.
func (m *move) offer(dice chaos.Dice, options ...string) {
	if option := chaos.Pick(dice, options...); option != "" {
		m.options = append(m.options, option)
	}
}

// mix is the odds of one run. Runs that differ in kind find more than runs that are all average.
type mix struct {
	*space
	dice *rand.Rand
	// kinds are the faults to draw from; repeats are weights.
	kinds []string
	// overlap is the most faults that one episode has.
	overlap int
	// These are chances in 8: of a wait after a step, and that an episode is mended only in part.
	waits, neglect int
}

func (s *space) newMix(dice *rand.Rand) mix {
	m := mix{space: s, kinds: make([]string, 0, 3*len(s.Faults)), dice: dice, overlap: 1 + dice.IntN(4),
		waits: dice.IntN(4), neglect: dice.IntN(5)}
	for len(m.kinds) == 0 {
		for _, kind := range s.Faults {
			for range chaos.Pick(dice, 0, 1, 1, 3) {
				m.kinds = append(m.kinds, kind)
			}
		}
	}
	return m
}

// draw returns the plan of a run, which depends only on the options, the seed and its number.
func (s *space) draw(run int) plan {
	m := s.newMix(rand.New(rand.NewPCG(s.Seed, uint64(run))))
	length := 18 + m.dice.IntN(16)
	p := plan{partitions: chaos.Pick(m.dice, 1, 1, 1, 2), moves: make([]move, 0, 2*length)}
	p.moves = append(p.moves, s.workload.opening(m.dice)...)
	for len(p.moves) < length {
		p.moves = m.appendEpisode(p.moves)
	}
	// A write to the mended cluster shows whether replication works again.
	p.moves = append(m.appendMending(p.moves), s.workload.draw(m.dice))
	return p
}

// appendEpisode adds faults with work between them, and then repairs. Faults drawn without such
// order pile up, until the cluster acknowledges nothing that it could lose.
func (m mix) appendEpisode(moves []move) []move {
	sometimes := func(chance int, draw func() move) {
		if m.dice.IntN(8) < chance {
			moves = append(moves, draw())
		}
	}
	for range 1 + m.dice.IntN(m.overlap) {
		moves = append(moves, m.fault())
		sometimes(m.waits, m.wait)
		sometimes(7, m.work)
	}
	if m.dice.IntN(8) < m.neglect {
		moves = append(moves, m.repair())
	} else {
		moves = m.appendMending(moves)
	}
	sometimes(2*m.waits, m.wait)
	sometimes(3, m.work)
	return moves
}

func (m mix) appendMending(moves []move) []move {
	verbs := []string{chaos.Heal, chaos.Resume, chaos.Start}
	m.dice.Shuffle(len(verbs), func(i, j int) { verbs[i], verbs[j] = verbs[j], verbs[i] })
	for _, verb := range verbs {
		moves = append(moves, move{Move: chaos.Move{Verb: verb, Targets: chaos.Everyone}})
	}
	return moves
}

func (m mix) fault() move {
	fault := chaos.Fault(m.dice, m.kinds)
	if m.dice.IntN(4) == 0 {
		fault.For = m.span()
	}
	return move{Move: fault}
}

func (m mix) repair() move { return move{Move: chaos.Repair(m.dice, m.kinds)} }
func (m mix) work() move   { return m.workload.draw(m.dice) }
func (m mix) wait() move   { return move{line: "advance " + m.span().String()} }

func (m mix) span() time.Duration {
	return chaos.Pick(m.dice, 200*time.Millisecond, time.Second, 3*time.Second,
		(m.patience * 5 / 8).Round(time.Millisecond), m.patience)
}

func (p plan) without(from, to int) plan {
	p.moves = slices.Concat(p.moves[:from], p.moves[to:])
	return p
}

func (p plan) with(i int, m move) plan {
	p.moves = slices.Clone(p.moves)
	p.moves[i] = m
	return p
}
