package outputs

import (
	"maps"
	"slices"
	"strings"
)

// Lines is the In of a want that is one line of a record's value.
const Lines = "lines"

// itemsOf returns the lines of a record, or the elements of the JSON list at a path such as value.orders, each as a
// record without a key. A record that has no such list stays whole.
func itemsOf(r Record, in string) []Record {
	var texts []string
	if in == Lines {
		texts = strings.FieldsFunc(r.Value, func(r rune) bool { return r == '\n' || r == '\r' })
	} else if list, ok := listsOf(r)[in]; ok {
		for _, element := range list {
			texts = append(texts, unparse(element))
		}
	} else {
		return []Record{r}
	}
	items := make([]Record, len(texts))
	for i, text := range texts {
		items[i] = Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Value: text, After: r.After}
	}
	return items
}

// listsOf returns the lists in a record's value that are in no other list, by their paths.
func listsOf(r Record) map[string][]any {
	lists := map[string][]any{}
	var visit func(path string, tree any)
	visit = func(path string, tree any) {
		switch t := tree.(type) {
		case map[string]any:
			for name, field := range t {
				visit(join(path, name), field)
			}
		case []any:
			lists[path] = t
		}
	}
	visit("value", parse(r.Value))
	return lists
}

// learnItems is for a service that writes one record for whatever inputs it has at hand. Where a bundle ends is chance,
// even if the runs agree on it.
func learnItems(topic string, runs [][]Record, inputs *Inputs, ignore []string, exact bool) (Lesson, bool) {
	places := map[string]bool{}
	for _, r := range slices.Concat(runs...) {
		for path := range listsOf(r) {
			places[path] = true
		}
		if _, isText := parse(r.Value).(string); isText && strings.Contains(r.Value, "\n") && !isBinary(r.Value) {
			places[Lines] = true
		}
	}
	for _, in := range slices.Sorted(maps.Keys(places)) {
		if !slices.ContainsFunc(runs, func(run []Record) bool { return inputs.areBundled(run, in) }) {
			continue
		}
		unpacked := make([][]Record, len(runs))
		for i, run := range runs {
			for _, r := range run {
				unpacked[i] = append(unpacked[i], slices.DeleteFunc(itemsOf(r, in), func(item Record) bool {
					return !exact && in == Lines && len(inputs.SourcesOfRecord(item)) == 0 // a heading
				})...)
			}
		}
		if lesson, _, err := learnAll(topic, unpacked, inputs, ignore); err == nil {
			for i := range lesson.Wants {
				lesson.Wants[i].In = in
			}
			lesson.In = in
			return lesson, true
		}
	}
	return Lesson{}, false
}

// areBundled reports whether the items come of more inputs than there are records. A list that grows from one record to
// the next is state, and rows of a table that was fed earlier are a join.
func (in *Inputs) areBundled(run []Record, place string) bool {
	sources, holders := map[int]bool{}, map[string]int{}
	for i, r := range run {
		for _, item := range itemsOf(r, place) {
			found := in.SourcesOfRecord(item)
			if len(found) != 1 || in.records[found[0]].Topic != in.records[len(in.records)-1].Topic {
				continue
			}
			if holder, seen := holders[item.Value]; seen && holder != i {
				return false
			}
			sources[found[0]], holders[item.Value] = true, i
		}
	}
	return len(sources) > len(run)
}

// unpack puts their items in place of the records of the topics whose wants are items.
func (m *Matcher) unpack(records []Record) []Record {
	if len(m.bundled) == 0 {
		return records
	}
	var all []Record
	for _, r := range records {
		if in := m.bundled[r.Topic]; in != "" {
			all = append(all, itemsOf(r, in)...)
		} else {
			all = append(all, r)
		}
	}
	return all
}
