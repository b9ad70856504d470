package outputs

import (
	"slices"
	"strconv"
)

// coverCounters adds the slots that number the records in turn, as a row id does. Runs without faults
// agree on those, and a restart or a repeat shifts them.
func (m *mask) coverCounters(trees []content) {
	const fewest = 4 // below that, any small numbers look like a count
	numbers := map[slot][]int{}
	var visit func(path string, tree any)
	visit = func(path string, tree any) {
		if object, ok := tree.(map[string]any); ok {
			for name, field := range object {
				visit(join(path, name), field)
			}
			return
		}
		parts := token().FindAllString(unparse(tree), -1)
		for i, part := range parts {
			if n, err := strconv.Atoi(part); err == nil {
				at := slot{path, i, len(parts)}
				if path == "value" && i == 0 { // rows have their id first, however many words follow
					at.tokens = 0
				}
				numbers[at] = append(numbers[at], n)
			}
		}
	}
	for _, tree := range trees {
		visit("", tree)
	}
	for at, found := range numbers {
		slices.Sort(found)
		counts := len(found) == len(trees) && len(found) >= fewest &&
			len(slices.Compact(found)) == len(trees) && found[len(found)-1]-found[0] == len(found)-1
		if counts && !m.inputsCount(found) && m.distinctWithout(at, trees) {
			m.slots[at] = true
		}
	}
}

// inputsCount reports whether the numbers may be the inputs' own.
func (m *mask) inputsCount(numbers []int) bool {
	return !slices.ContainsFunc(numbers, func(n int) bool { return !m.inputs.tokens[strconv.Itoa(n)] })
}

func (m *mask) distinctWithout(at slot, trees []content) bool {
	trial := newMask(m.inputs, m.asked)
	trial.slots[at] = true
	seen := map[string]bool{}
	for _, tree := range trees {
		seen[unparse(trial.apply("", tree))] = true
	}
	return len(seen) == len(trees)
}
