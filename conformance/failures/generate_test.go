//go:build kafka

package failures

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

const (
	movesInSchedule = 6
	// mostRestarts bounds the cost of a schedule, as each restart is a new JVM.
	mostRestarts = 3
)

var (
	crashes = []string{"kill", "powerloss", "wipe"}
	writes  = []string{"write acks=all", "write acks=1", "write acks=0"}
)

// schedules draws faults, most of them followed by a write. It leaves out the repairs at the end.
var schedules = rapid.Custom(func(t *rapid.T) schedule {
	s := schedule{writes[0]}
	for range movesInSchedule {
		brokers, restarts := s.outcome()
		moves := brokers.moves(restarts < mostRestarts)
		// A permutation's first is drawn evenly, where SampledFrom favours the front of the list.
		kind := rapid.Permutation(moves).Draw(t, "kinds")[0]
		s = append(s, rapid.Permutation(kind).Draw(t, "moves")[0])
		if rapid.Bool().Draw(t, "write") || strings.HasPrefix(s[len(s)-1], "isolate") {
			s = append(s, rapid.SampledFrom(writes).Draw(t, "acks"))
		}
	}
	return s
})

func (s schedule) outcome() (brokers fleet, restarts int) {
	for _, line := range s {
		for step := range strings.SplitSeq(line, "; ") {
			brokers.note(step)
			if verb, _, _ := strings.Cut(step, " "); verb == "stop" || slices.Contains(crashes, verb) {
				restarts++
			}
		}
	}
	return brokers, restarts
}

// repaired ends a schedule with all brokers back, which shows whether the replicas converge.
func (s schedule) repaired() schedule {
	brokers, _ := s.outcome()
	return slices.Concat(s, brokers.repairs())
}

// moves returns the lines that can come next, by kind. It offers none whose outcome is a race in Kafka: no two
// brokers fail or return at once.
func (f *fleet) moves(mayRestart bool) (kinds [][]string) {
	offer := func(format string, test func(health) bool) {
		var lines []string
		for _, id := range f.where(test) {
			others := slices.DeleteFunc(slices.Clone(allBrokers), func(other int32) bool { return other == id })
			lines = append(lines, strings.NewReplacer("B", fmt.Sprint(id), "OTHERS", fmt.Sprint(others[0], others[1])).Replace(format))
		}
		if len(lines) > 0 {
			kinds = append(kinds, lines)
		}
	}
	isolation := len(f.where(func(h health) bool { return h.isolated })) > 0
	offer("stall B", func(h health) bool { return h.connected() && !h.stalled })
	offer("stall OTHERS", func(h health) bool { return *f == fleet{} })
	offer("unstall B", func(h health) bool { return h.stalled })
	offer("pause B", health.connected)
	offer("resume B", func(h health) bool { return h.paused })
	offer("isolate B", func(h health) bool { return h.connected() && !isolation })
	offer("heal", func(h health) bool { return h.isolated || h.stalled })
	for range 2 { // so that brokers also return in the middle of a schedule
		offer("start B", func(h health) bool { return h.down && !h.isolated })
	}
	if len(f.where(health.connected)) > 0 && *f != (fleet{}) {
		kinds = append(kinds, []string{"elect preferred", "elect unclean"})
	}
	if !mayRestart {
		return append(kinds, []string{writes[0]})
	}
	offer("stop B", health.connected)
	for _, crash := range crashes {
		offer(crash+" B", func(h health) bool { return !h.down })
	}
	offer("powerloss B; start B", health.connected)
	offer("stall OTHERS; write acks=1; sleep 1500ms; kill B; heal", func(health) bool { return *f == fleet{} })
	return kinds
}

// possible reports whether each line is one that could have been drawn at its place.
func (s schedule) possible() bool {
	for i, line := range s {
		brokers, _ := s[:i].outcome()
		if !slices.Contains(writes, line) && !slices.Contains(slices.Concat(brokers.moves(true)...), line) {
			return false
		}
	}
	return true
}

// shrink drops lines for as long as the schedule still fails. rapid's own shrinking would take hundreds of runs,
// and one run on Kafka takes minutes.
func (s schedule) shrink(fails func(schedule) bool) schedule {
	for i := len(s) - 1; i >= 0; i-- {
		if shorter := slices.Delete(slices.Clone(s), i, i+1); shorter.possible() && fails(shorter) {
			s = shorter
		}
	}
	return s
}
