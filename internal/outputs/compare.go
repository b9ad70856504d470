package outputs

import (
	"maps"
	"slices"
)

// Rules say what more than a missing output is wrong, and what less. They hold names of topics, or Effects.
type Rules struct {
	// Once allows no extra copy, and no record that is not wanted.
	Once []string
	// Ordered needs each key's outputs in the order of their wants. Repeats may come between.
	Ordered []string
	// Latest compares only the last record of each key.
	Latest []string
	// DeadLetter is a topic in which a record excuses the missing outputs of its input.
	DeadLetter string
}

// Difference is how a run departs from the wants, which it names by their index.
type Difference struct {
	Missing    []int
	Duplicated []Copy
	Unexpected []Record
	Reordered  []Overtaking
	// Strangers are the records that match no want, allowed or not.
	Strangers []Record
}

// Copy is a record for a want that has one already.
type Copy struct {
	Want int
	Record
}

// Overtaking is a want whose record does not follow that of an earlier one of its key.
type Overtaking struct{ Early, Late int }

// None reports whether the run is as it should be.
func (d Difference) None() bool {
	return len(d.Missing)+len(d.Duplicated)+len(d.Unexpected)+len(d.Reordered) == 0
}

// Compare judges the records of a run, which are in the order of their partitions.
func (m *Matcher) Compare(records []Record, rules Rules, inputs *Inputs) (d Difference) {
	missing, surplus := m.Pair(LatestIn(rules.Latest, records))
	var letters []Record
	for _, r := range surplus {
		copied, once := m.candidates(r), slices.Contains(rules.Once, r.Topic)
		switch {
		case len(copied) > 0 && once:
			d.Duplicated = append(d.Duplicated, Copy{m.classes[copied[0]].wants[0], r})
		case len(copied) > 0:
		case r.Topic == rules.DeadLetter:
			letters = append(letters, r)
		case once && m.bundled[r.Topic] != Lines: // such a line may be a heading
			d.Unexpected = append(d.Unexpected, r)
			fallthrough
		default:
			d.Strangers = append(d.Strangers, r)
		}
	}
	d.Missing = m.unexcused(missing, letters, inputs)
	for _, topic := range rules.Ordered {
		d.Reordered = append(d.Reordered, m.overtakings(topic, m.unpack(records), missing)...)
	}
	return d
}

// unexcused gives a dead letter the benefit of the doubt wherever the input of either is not known.
func (m *Matcher) unexcused(wants []int, letters []Record, inputs *Inputs) []int {
	if len(letters) == 0 {
		return wants
	}
	dead := map[int]bool{}
	for _, letter := range letters {
		sources := inputs.SourcesOfRecord(letter)
		if len(sources) == 0 {
			return nil
		}
		for _, i := range sources {
			dead[i] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(wants), func(want int) bool {
		sources := inputs.SourcesOf(m.wants[want])
		return len(sources) == 0 || slices.ContainsFunc(sources, func(i int) bool { return dead[i] })
	})
}

// overtakings finds, for each key, where its wants stop being a subsequence of the records.
func (m *Matcher) overtakings(topic string, records []Record, missing []int) (found []Overtaking) {
	places := map[int][]int{}
	for at, r := range records {
		if r.Topic == topic {
			for _, c := range m.candidates(r) {
				places[c] = append(places[c], at)
			}
		}
	}
	classOf := make([]int, len(m.wants))
	for i, c := range m.classes {
		for _, want := range c.wants {
			classOf[want] = i
		}
	}
	type position struct {
		want, next int
		broken     bool
	}
	reached := map[string]position{}
	for want, w := range m.wants {
		// Which of several equal wants lacks its record is not known, so all of them are left out.
		siblings := m.classes[classOf[want]].wants
		_, lacking := slices.BinarySearch(missing, siblings[len(siblings)-1])
		p, own := reached[w.Key], places[classOf[want]]
		if w.Topic != topic || w.Key == Any || lacking || p.broken {
			continue
		}
		if i, _ := slices.BinarySearch(own, p.next); i < len(own) {
			reached[w.Key] = position{want: want, next: own[i] + 1}
		} else {
			reached[w.Key], found = position{broken: true}, append(found, Overtaking{p.want, want})
		}
	}
	return found
}

// LatestIn leaves only the last record of each key in some topics.
func LatestIn(topics []string, records []Record) []Record {
	if len(topics) == 0 {
		return records
	}
	last := map[[2]string]int{}
	for i, r := range records {
		last[[2]string{r.Topic, r.Key}] = i
	}
	var kept []Record
	for i, r := range records {
		if last[[2]string{r.Topic, r.Key}] == i || !slices.Contains(topics, r.Topic) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Nearest returns the record that is most like a want, if one shares most of its words, and the fields in which it
// differs.
func Nearest(w Want, records []Record) (nearest Record, fields []string) {
	pattern := contentOf(w.Key, w.Value)
	words := wordsOf(pattern)
	best := (len(words) - 1) / 2
	for _, r := range records {
		tree, shared := contentOf(r.Key, r.Value), 0
		for word := range wordsOf(tree) {
			if words[word] {
				shared++
			}
		}
		if r.Topic == w.Topic && (shared > best || shared == best && fields != nil) { // of equals, the last tells most
			differing := map[string]bool{}
			mismatches("", pattern, tree, differing)
			best, nearest, fields = shared, r, slices.Sorted(maps.Keys(differing))
		}
	}
	return nearest, fields
}

func mismatches(path string, pattern, tree any, found map[string]bool) {
	fields, isObject := pattern.(map[string]any)
	if object, ok := tree.(map[string]any); ok && isObject {
		for name, field := range fields {
			mismatches(join(path, name), field, object[name], found)
		}
	} else if !matches(pattern, tree) {
		found[path] = true
	}
}
