package check

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/outputs"
)

// learnOrder gives each effect the key of its input, and refuses outputs that have no order by key.
func (r *reference) learnOrder(name string, lesson outputs.Lesson) error {
	for i, w := range lesson.Wants {
		if sources := r.inputs.SourcesOf(w); name == outputs.Effects && len(sources) == 1 {
			in := r.runs[0].Inputs[sources[0]]
			if lesson.Wants[i].Key = in.Key; in.Key == "" {
				lesson.Wants[i].Key = fmt.Sprintf("%s/%d", in.Topic, in.Partition)
			}
		}
	}
	if lesson.Latest {
		return cannotJudge(nil, "only the last record of each key in %s can be compared, as with totals or merged "+
			"upserts; leave it out of --ordered", name)
	}
	if !slices.ContainsFunc(lesson.Wants, func(w outputs.Want) bool { return w.Key != outputs.Any }) {
		return cannotJudge(nil, "the outputs in %s have no keys with an order that runs without faults agree on; "+
			"leave it out of --ordered", name)
	}
	partitions := map[string]int32{}
	for _, record := range slices.Concat(r.recordsOf(name)...) {
		if first, seen := partitions[record.Key]; seen && first != record.Partition && record.Key != "" {
			return cannotJudge(nil, "the records of key %.100q go to several partitions of %s, so they have no "+
				"order; choose the partition by the key", record.Key, name)
		}
		partitions[record.Key] = record.Partition
	}
	r.settleOrder(name, lesson.Wants)
	return nil
}

// inInputOrder sorts wants as their inputs are. It reports false unless each key's come of one partition.
func (r *reference) inInputOrder(wants []outputs.Want) ([]outputs.Want, bool) {
	inputs, sources, first := r.runs[0].Inputs, map[outputs.Want]int{}, map[string]outputs.Record{}
	for _, w := range wants {
		found := r.inputs.SourcesOf(w)
		if len(found) != 1 {
			return nil, false
		}
		in := inputs[found[0]]
		if other, seen := first[w.Key]; seen && (other.Topic != in.Topic || other.Partition != in.Partition) {
			return nil, false
		}
		sources[w], first[w.Key] = found[0], in
	}
	return slices.SortedStableFunc(slices.Values(wants),
		func(a, b outputs.Want) int { return sources[a] - sources[b] }), true
}

// settleOrder lets the input say what the order is where runs without faults disagree. That is a fault of the
// service then, which trials are left to show.
func (r *reference) settleOrder(name string, wants []outputs.Want) {
	rules, matcher := outputs.Rules{Ordered: []string{name}}, outputs.NewMatcher(wants)
	if !slices.ContainsFunc(r.recordsOf(name), func(run []outputs.Record) bool {
		return len(matcher.Compare(run, rules, r.inputs).Reordered) > 0
	}) {
		return
	}
	if sorted, ok := r.inInputOrder(wants); ok {
		copy(wants, sorted)
		r.disorderly = append(r.disorderly, name)
		r.notes = append(r.notes,
			fmt.Sprintf("Even runs without faults differ in the order of a key's outputs in %s.", name))
	}
}
