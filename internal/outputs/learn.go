package outputs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Lesson is what runs without faults say about one topic.
type Lesson struct {
	Wants []Want
	// Ignored names what is not compared, and Used the fields that were asked to be and exist.
	Ignored, Used []string
	// Latest says that the runs agree only on the last record of each key.
	Latest bool
	// In is that of the wants.
	In string
	// Blank says that nothing is left to compare but the number of records.
	Blank bool
}

// Learn finds what the runs' records of one topic have in common. With exact, a topic of running
// totals is judged by each key's last one. Without, a repeat may change a total, so it must only reach its last value.
func Learn(topic string, runs [][]Record, inputs *Inputs, ignore []string, exact bool) (Lesson, error) {
	if items, ok := learnItems(topic, runs, inputs, ignore); ok {
		return items, nil
	}
	all, m, err := learnAll(topic, runs, inputs, ignore)
	states := !exact && inputs.areStates(runs[0])
	if err == nil && !states && (!exact || len(m.slots)+len(m.whole) == 0) {
		return all, nil
	}
	var lasts [][]Record
	for _, run := range runs {
		lasts = append(lasts, LatestIn([]string{topic}, run))
	}
	keyed := len(runs[0]) > 0 && !slices.ContainsFunc(runs[0], func(r Record) bool { return r.Key == "" })
	latest, m, latestErr := learnAll(topic, lasts, inputs, ignore)
	if !keyed || latestErr != nil || m.mixedUp || err == nil && !states && len(latest.Ignored) >= len(all.Ignored) {
		return all, err
	}
	if latest.Latest = true; !exact {
		kept := lasting{inputs.copiedPaths(latest.Wants), risingPaths(runs), growingPaths(slices.MaxFunc(runs, byLength))}
		latest.Ignored = []string{kept.ignored()}
		for i, w := range latest.Wants {
			latest.Wants[i].Value = unparse(kept.pattern("", parse(w.Value)))
		}
	}
	return latest, nil
}

func byLength(a, b []Record) int { return len(a) - len(b) }

func learnAll(topic string, runs [][]Record, inputs *Inputs, ignore []string) (Lesson, *mask, error) {
	m, first := newMask(inputs, ignore), treesOf(runs[0])
	trees := [][]content{first}
	for _, run := range runs[1:] {
		if len(run) != len(first) {
			return Lesson{}, m, fmt.Errorf("one has %d records in %s, and another %d", len(first), topic, len(run))
		}
		others := treesOf(run)
		trees = append(trees, others)
		for i, j := range pairUp(first, others, inputs) {
			m.cover("", first[i], others[j])
		}
	}
	m.coverCounters(first)
	m.coverChance(trees)
	lesson := m.lesson(runs[0], first)
	if stray, found := strayIn(runs, lesson.Wants); found && len(m.shapeless) > 0 {
		maps.Copy(m.whole, m.shapeless) // a random word happened to be one of the input's
		clear(m.named)
		m.keptPieces = false
		lesson = m.lesson(runs[0], first)
	} else if found {
		return Lesson{}, m, fmt.Errorf("only one has this in %s: %v", topic, stray)
	}
	return lesson, m, nil
}

func strayIn(runs [][]Record, wants []Want) (Record, bool) {
	matcher := NewMatcher(wants)
	for _, run := range runs {
		if _, surplus := matcher.Pair(run); len(surplus) > 0 {
			return surplus[0], true
		}
	}
	return Record{}, false
}

func treesOf(records []Record) []content {
	trees := make([]content, len(records))
	for i, r := range records {
		trees[i] = contentOf(r.Key, r.Value)
	}
	return trees
}

func (m *mask) lesson(records []Record, trees []content) Lesson {
	lesson := Lesson{Blank: true}
	for i, r := range records {
		pattern := m.apply("", trees[i]).(content)
		w := Want{Topic: r.Topic, Key: cmp.Or(unparse(pattern["key"]), Any), Value: unparse(pattern["value"]),
			After: r.After}
		lesson.Wants, lesson.Blank = append(lesson.Wants, w), lesson.Blank && len(wordsOf(pattern)) == 0 &&
			len(m.named) > 0 && !m.keptPieces
	}
	lesson.Ignored, lesson.Used = slices.Sorted(maps.Keys(m.named)), slices.Sorted(maps.Keys(m.used))
	return lesson
}

// pairUp returns, for each tree, its counterpart among as many others: the one that shares its rarest
// words. Those from the inputs count most, since two row ids or durations can be equal by chance.
func pairUp(trees, others []content, inputs *Inputs) []int {
	holders := map[string][]int{}
	equal := map[string][]int{}
	for j, other := range others {
		equal[unparse(other)] = append(equal[unparse(other)], j)
		for w := range wordsOf(other) {
			holders[w] = append(holders[w], j)
		}
	}
	type offer struct{ i, j, score int }
	var offers []offer
	pairs, taken := slices.Repeat([]int{-1}, len(trees)), make([]bool, len(others))
	for i, tree := range trees {
		if text := unparse(tree); len(equal[text]) > 0 {
			pairs[i], equal[text] = equal[text][0], equal[text][1:]
			taken[pairs[i]] = true
			continue
		}
		scores := map[int]int{}
		for w := range wordsOf(tree) {
			weight := 1000 * min(len(w), 4)
			if len(inputs.holders[w]) > 0 {
				weight *= 4
			}
			if len(holders[w]) <= mostHolders {
				for _, j := range holders[w] {
					scores[j] += weight / len(holders[w])
				}
			}
		}
		for j, score := range scores {
			offers = append(offers, offer{i, j, score})
		}
	}
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Or(b.score-a.score, a.i-b.i, a.j-b.j) })
	for _, o := range offers {
		if pairs[o.i] < 0 && !taken[o.j] {
			pairs[o.i], taken[o.j] = o.j, true
		}
	}
	next := 0
	for i := range pairs {
		for ; pairs[i] < 0; next++ {
			if !taken[next] {
				pairs[i] = next
			}
		}
	}
	return pairs
}
