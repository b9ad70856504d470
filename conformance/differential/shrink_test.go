//go:build differential

package differential

import "slices"

// shrink returns a smaller sequence that still fails. rapid's own shrinking tries thousands of candidates,
// and each costs Kafka a fraction of a second, so this takes out whole steps, then twists, then rolls.
func shrink(sequence []step, fails func([]step) bool) []step {
	for size := len(sequence) / 2; size > 1; size /= 2 {
		sequence = dropSteps(sequence, size, fails)
	}
	sequence = dropSteps(sequence, 1, fails)
	for i := range sequence {
		simplify := func(simpler step) {
			if candidate := slices.Replace(slices.Clone(sequence), i, i+1, simpler); fails(candidate) {
				sequence = candidate
			}
		}
		for j := len(sequence[i].twists) - 1; j >= 0; j-- {
			s := sequence[i]
			simplify(step{s.move, s.rolls, slices.Delete(slices.Clone(s.twists), j, j+1)})
		}
		simplify(step{sequence[i].move, []byte{0}, sequence[i].twists})
	}
	return dropSteps(sequence, 1, fails)
}

// dropSteps leaves the last step, at which the clusters part.
func dropSteps(sequence []step, size int, fails func([]step) bool) []step {
	for end := len(sequence) - 1; end > 0; end -= size {
		if candidate := slices.Delete(slices.Clone(sequence), max(end-size, 0), end); fails(candidate) {
			sequence = candidate
		}
	}
	return sequence
}
