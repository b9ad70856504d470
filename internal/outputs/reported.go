package outputs

import (
	"fmt"
	"maps"
	"slices"
)

// Naming says which words of a line, counted from 1, name the record that the line reports as sent. Nil is all.
type Naming []int

func (n Naming) words(line string) []string {
	all := token().FindAllString(line, -1)
	if n == nil {
		return all
	}
	var chosen []string
	for _, position := range n {
		if position <= len(all) {
			chosen = append(chosen, all[position-1])
		}
	}
	return chosen
}

// Haystack finds the records that lines name.
type Haystack struct {
	holders map[string][]int
	tokens  []map[string]bool
}

// NewHaystack indexes records.
func NewHaystack(records []Record) *Haystack {
	h := &Haystack{holders: map[string][]int{}}
	for i, r := range records {
		own := map[string]bool{}
		eachLeaf([]any{r.whole(), r.Key, r.Value, r.Topic}, func(text string) {
			for _, t := range token().FindAllString(text, -1) {
				own[t] = true
			}
		})
		for t := range own {
			h.holders[t] = append(h.holders[t], i)
		}
		h.tokens = append(h.tokens, own)
	}
	return h
}

// Named returns the records that have all the naming words of a line.
func (h *Haystack) Named(line string, naming Naming) []int {
	words := naming.words(line)
	if len(words) == 0 {
		return nil
	}
	rarest := slices.MinFunc(words, func(a, b string) int { return len(h.holders[a]) - len(h.holders[b]) })
	return slices.DeleteFunc(slices.Clone(h.holders[rarest]), func(i int) bool {
		return slices.ContainsFunc(words, func(w string) bool { return !h.tokens[i][w] })
	})
}

// Unsent returns the lines that have no record of their own. Lines that name the same may share one.
func (h *Haystack) Unsent(lines []Record, naming Naming) (unsent []Record) {
	var distinct []Record
	var candidates [][]int
	seen := map[string]bool{}
	for _, line := range lines {
		if words := naming.words(line.Value); len(words) > 0 && !seen[fmt.Sprint(words)] {
			seen[fmt.Sprint(words)] = true
			distinct, candidates = append(distinct, line), append(candidates, h.Named(line.Value, naming))
		}
	}
	_, left := assign(candidates, len(h.tokens), func(int) int { return 1 })
	for _, i := range left {
		unsent = append(unsent, distinct[i])
	}
	return unsent
}

// LearnNaming finds the words by which, in every run, each line names a record. It reports false if there are none.
func LearnNaming(runs [][]Record) (Naming, bool) {
	var stacks []*Haystack
	var lines [][]Record
	values := map[int]map[string]bool{}
	for _, run := range runs {
		own, records := SplitEffects(run)
		stacks, lines = append(stacks, NewHaystack(records)), append(lines, own)
		for _, line := range own {
			words := Naming(nil).words(line.Value)
			for i, w := range words {
				if values[i+1] == nil {
					values[i+1] = map[string]bool{}
				}
				values[i+1][w] = true
			}
		}
	}
	fits := func(naming Naming) bool {
		for i, h := range stacks {
			if len(h.Unsent(lines[i], naming)) > 0 {
				return false
			}
		}
		return true
	}
	if fits(nil) {
		return nil, true
	}
	// One word is safer than all that fit: an offset or a time in the line may equal a field only while all goes well.
	positions := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(positions, func(a, b int) int { return len(values[b]) - len(values[a]) })
	for _, position := range positions {
		if (len(values[position]) > 1 || len(lines[0]) == 1) && fits(Naming{position}) {
			return Naming{position}, true
		}
	}
	return nil, false
}

// SplitEffects parts the lines of the effects from the records of topics.
func SplitEffects(all []Record) (lines, records []Record) {
	for _, r := range all {
		if r.Topic == Effects {
			lines = append(lines, r)
		} else {
			records = append(records, r)
		}
	}
	return lines, records
}

// Repeats returns the records of some topics that equal an earlier one.
func Repeats(topics []string, records []Record) (repeats []Record) {
	seen := map[[3]string]bool{}
	for _, r := range records {
		id := [3]string{r.Topic, r.Key, r.Value}
		if seen[id] && slices.Contains(topics, r.Topic) {
			repeats = append(repeats, r)
		}
		seen[id] = true
	}
	return repeats
}
