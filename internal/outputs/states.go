package outputs

import (
	"maps"
	"slices"
	"strconv"
)

// areStates reports whether each record sums up its key so far, and names no input of its own. Runs without faults may
// agree on all of them, and yet a service that is given an input again rightly writes the state as it is by then.
func (in *Inputs) areStates(run []Record) bool {
	cumulative := in.totalPaths(run)
	if maps.Copy(cumulative, growingPaths(run)); len(cumulative) == 0 {
		return false
	}
	records, naming := map[string]int{}, map[string]int{}
	for _, r := range run {
		ofKey := in.holdersOfAll(wordsOf(parse(r.Key)))
		eachField("", parse(r.Value), func(path string, value any) {
			if records[path]++; in.singlesOut(wordsOf(value), ofKey) {
				naming[path]++
			}
		})
	}
	for path, count := range naming {
		// An average or a maximum is often some input's number too, and a short id may be in several inputs.
		if !cumulative[path] && 4*count >= 3*records[path] {
			return false
		}
	}
	return true
}

// holdersOfAll returns the inputs that have each of some words, in order.
func (in *Inputs) holdersOfAll(words map[string]bool) []int {
	var lists [][]int
	for w := range words {
		lists = append(lists, in.holders[w])
	}
	if len(lists) == 0 {
		return nil
	}
	slices.SortFunc(lists, func(a, b []int) int { return len(a) - len(b) })
	common := lists[0]
	for _, list := range lists[1:] {
		common = among(common, list)
	}
	return common
}

// among returns those of some inputs that a sorted list has too.
func among(some, sorted []int) []int {
	return slices.DeleteFunc(slices.Clone(some), func(i int) bool {
		_, found := slices.BinarySearch(sorted, i)
		return !found
	})
}

// singlesOut reports whether one of some words belongs to one input alone, or to one of a key's several. There a number
// does not count, since the few inputs of a key often have its maximum or its count.
func (in *Inputs) singlesOut(words map[string]bool, ofKey []int) bool {
	for w := range words {
		_, isNumber := numberOf(w)
		if len(in.holders[w]) == 1 ||
			!isNumber && len(ofKey) > 1 && len(ofKey) <= mostHolders && len(among(ofKey, in.holders[w])) == 1 {
			return true
		}
	}
	return false
}

// eachStep visits each field of each record, with the same field of its key's record before, or nil.
func eachStep(run []Record, visit func(path string, before, now any)) {
	last := map[[2]string]any{}
	for _, r := range run {
		eachField("", parse(r.Value), func(path string, now any) {
			visit(path, last[[2]string{r.Key, path}], now)
			last[[2]string{r.Key, path}] = now
		})
	}
}

// totalPaths returns where values count their key's records, or add up numbers of the inputs.
func (in *Inputs) totalPaths(run []Record) map[string]bool {
	type evidence struct {
		keys, steps            int
		noCount, noSum, isMade bool
	}
	isInput := func(n float64) bool { return in.tokens[strconv.FormatFloat(n, 'f', -1, 32)] }
	found := map[string]evidence{}
	eachStep(run, func(path string, before, now any) {
		e := found[path]
		from, _ := numberOf(before)
		to, isNumber := numberOf(now)
		if e.steps++; before == nil {
			e.keys++
		}
		e.noCount, e.noSum = e.noCount || !isNumber || to != from+1, e.noSum || !isNumber || !isInput(to-from)
		e.isMade = e.isMade || !isInput(to)
		found[path] = e
	})
	totals := map[string]bool{}
	for path, e := range found {
		// The inputs' own ids or versions may go 1, 2, 3 too.
		counts := !e.noCount && (e.isMade || e.keys > 1 && !in.names[lastName(path)])
		if e.steps > e.keys && (counts || !e.noSum && e.isMade) {
			totals[path] = true
		}
	}
	return totals
}

// growingPaths returns where values have a list that keeps all it had in its key's record before, and gains more.
func growingPaths(run []Record) map[string]bool {
	growing := map[string]bool{}
	eachStep(run, func(path string, before, now any) {
		if earlier, ok := before.([]any); ok {
			list, _ := now.([]any)
			so, known := growing[path]
			growing[path] = (so || !known) && len(list) > len(earlier) &&
				!slices.ContainsFunc(earlier, func(item any) bool {
					return !slices.ContainsFunc(list, func(other any) bool { return matches(item, other) })
				})
		}
	})
	maps.DeleteFunc(growing, func(_ string, grows bool) bool { return !grows })
	return growing
}
