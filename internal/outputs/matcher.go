package outputs

import (
	"cmp"
	"slices"
)

// Matcher pairs records with wants. It is not safe for concurrent use.
type Matcher struct {
	wants   []Want
	classes []class
	// byWord holds each class under its rarest word, or under "".
	byWord map[[2]string][]int
	known  map[[3]string][]int
	// bundled has the In of each topic's wants, if they have one.
	bundled map[string]string
}

// class is the wants that have one pattern, earliest first.
type class struct {
	pattern content
	words   map[string]bool
	wants   []int
}

// NewMatcher indexes wants.
func NewMatcher(wants []Want) *Matcher {
	m := &Matcher{wants: wants, byWord: map[[2]string][]int{}, known: map[[3]string][]int{},
		bundled: map[string]string{}}
	classOf, counts := map[Want]int{}, map[string]int{}
	for i, w := range wants {
		if w.In != "" {
			m.bundled[w.Topic] = w.In
		}
		if w.After = 0; w.Topic == Effects {
			w.Key = Any
		}
		if _, seen := classOf[w]; !seen {
			pattern := contentOf(w.Key, w.Value)
			classOf[w], m.classes = len(m.classes), append(m.classes, class{pattern: pattern, words: wordsOf(pattern)})
		}
		c := &m.classes[classOf[w]]
		c.wants = append(c.wants, i)
		for word := range c.words {
			counts[word]++
		}
	}
	for i, c := range m.classes {
		slices.SortStableFunc(c.wants, func(a, b int) int { return wants[a].After - wants[b].After })
		rarest := ""
		for word := range c.words {
			if rarest == "" || counts[word] < counts[rarest] {
				rarest = word
			}
		}
		anchor := [2]string{wants[c.wants[0]].Topic, rarest}
		m.byWord[anchor] = append(m.byWord[anchor], i)
	}
	return m
}

// candidates returns the classes that match a record, the strictest first.
func (m *Matcher) candidates(r Record) []int {
	id := [3]string{r.Topic, r.Key, r.Value}
	found, ok := m.known[id]
	if ok {
		return found
	}
	tree := contentOf(r.Key, r.Value)
	words := wordsOf(tree)
	words[""] = true
	for word := range words {
		for _, i := range m.byWord[[2]string{r.Topic, word}] {
			if matches(m.classes[i].pattern, tree) {
				found = append(found, i)
			}
		}
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Or(len(m.classes[b].words)-len(m.classes[a].words), a-b) })
	m.known[id] = found
	return found
}

// Matches reports whether a record would do for a want.
func (m *Matcher) Matches(want int, r Record) bool {
	hasWant := func(class int) bool { return slices.Contains(m.classes[class].wants, want) }
	return slices.ContainsFunc(m.unpack([]Record{r}), func(item Record) bool {
		return slices.ContainsFunc(m.candidates(item), hasWant)
	})
}

// Pair gives as many wants as can be a record of their own, and returns the rest of both, in order.
func (m *Matcher) Pair(records []Record) (missing []int, surplus []Record) {
	records = m.unpack(records)
	candidates := make([][]int, len(records))
	for i, r := range records {
		candidates[i] = m.candidates(r)
	}
	held, left := assign(candidates, len(m.classes), func(i int) int { return len(m.classes[i].wants) })
	for i, c := range m.classes {
		missing = append(missing, c.wants[len(held[i]):]...)
	}
	for _, i := range left {
		surplus = append(surplus, records[i])
	}
	slices.Sort(missing)
	return missing, surplus
}

// assign finds a largest matching of items to places that each have some room. It returns what each
// place holds, and the items that are left.
func assign(candidates [][]int, places int, room func(place int) int) (held [][]int, left []int) {
	held = make([][]int, places)
	var tried map[int]bool
	var place func(item int) bool
	place = func(item int) bool {
		for _, p := range candidates[item] {
			if len(held[p]) < room(p) {
				held[p] = append(held[p], item)
				return true
			}
		}
		for _, p := range candidates[item] {
			if tried[p] {
				continue
			}
			tried[p] = true
			for i, other := range held[p] {
				if len(candidates[other]) > 1 && place(other) {
					held[p][i] = item
					return true
				}
			}
		}
		return false
	}
	tried = map[int]bool{}
	for item := range candidates {
		if place(item) {
			clear(tried) // after a failure, the places that were tried are still of no use
		} else {
			left = append(left, item)
		}
	}
	return held, left
}
