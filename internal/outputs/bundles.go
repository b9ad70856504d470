package outputs

import (
	"maps"
	"regexp"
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
	eachField("value", parse(r.Value), func(path string, value any) {
		if list, ok := value.([]any); ok {
			lists[path] = list
		}
	})
	return lists
}

// learnItems is for a service that writes one record for whatever inputs it has at hand. Where a bundle ends is chance,
// even if the runs agree on it.
func learnItems(topic string, runs [][]Record, inputs *Inputs, ignore []string) (Lesson, bool) {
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
		bundles := runs
		if in == Lines {
			bundles = inputs.withoutMargins(runs)
		}
		if !slices.ContainsFunc(bundles, func(run []Record) bool { return inputs.areBundled(run, in) }) {
			continue
		}
		unpacked := make([][]Record, len(runs))
		for i, run := range bundles {
			for _, r := range run {
				unpacked[i] = append(unpacked[i], itemsOf(r, in)...)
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

// withoutMargins takes the headings and footers out of bundles of lines. Such a line comes of no input. Or, whatever its
// numbers, it is the first or last of every bundle and no other.
func (in *Inputs) withoutMargins(runs [][]Record) [][]Record {
	digits := regexp.MustCompile(`\d+`)
	form := func(line Record) string { return digits.ReplaceAllString(line.Value, "0") }
	all := slices.Concat(runs...)
	anywhere, first, last := map[string]int{}, map[string]int{}, map[string]int{}
	for _, r := range all {
		if lines := itemsOf(r, Lines); len(lines) > 0 {
			first[form(lines[0])]++
			last[form(lines[len(lines)-1])]++
			for _, line := range lines {
				anywhere[form(line)]++
			}
		}
	}
	trimmed := make([][]Record, len(runs))
	for i, run := range runs {
		for _, r := range run {
			var kept []string
			for _, line := range itemsOf(r, Lines) {
				f := form(line)
				isMargin := anywhere[f] == len(all) && max(first[f], last[f]) == len(all)
				if !isMargin && len(in.SourcesOfRecord(line)) > 0 {
					kept = append(kept, line.Value)
				}
			}
			r.Value = strings.Join(kept, "\n")
			trimmed[i] = append(trimmed[i], r)
		}
	}
	return trimmed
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
