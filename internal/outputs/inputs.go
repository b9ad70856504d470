package outputs

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// Inputs are the records that a service is fed, in order, and what it takes to tell which one an output came of.
type Inputs struct {
	// holders lists, for each word, the inputs that have it.
	holders map[string][]int
	tokens  map[string]bool
	// names are the plain names of their fields, among other words.
	names   map[string]bool
	records []Record
	// spellings are their pieces in binary outputs, each with what it spells. They are listed at the first need. The
	// longest length comes first.
	spellings       map[string]string
	spellingLengths []int
}

// tombstone stands for an empty value among the words of a record.
const tombstone = "<tombstone>"

// NewInputs indexes records.
func NewInputs(records []Record) *Inputs {
	in := &Inputs{holders: map[string][]int{}, tokens: map[string]bool{}, names: map[string]bool{}, records: records}
	for i, r := range records {
		for _, name := range fieldName().FindAllString(r.Value, -1) {
			in.names[plainName(name)] = true
		}
		whole := r.whole()
		for w := range wordsOf(whole) {
			in.holders[w] = append(in.holders[w], i)
		}
		if r.Value == "" {
			in.holders[tombstone] = append(in.holders[tombstone], i)
		}
		eachLeaf(whole, func(text string) {
			for _, t := range token().FindAllString(text, -1) {
				in.tokens[t] = true
			}
		})
	}
	return in
}

func (r Record) whole() any { return []any{parse(r.Key), parse(r.Value), r.Headers} }

// SourcesOf returns the inputs that share the rarest words with a want, or none if no word tells them apart.
func (in *Inputs) SourcesOf(w Want) []int {
	// A piece counts as a word here, though it may touch others in a record.
	apart := func(text string) string { return strings.ReplaceAll(text, Any, " ") }
	return in.SourcesOfRecord(Record{Key: apart(w.Key), Value: apart(w.Value), After: w.After})
}

// SourcesOfRecord is SourcesOf for an output as it was written.
func (in *Inputs) SourcesOfRecord(r Record) []int {
	words := wordsOf(r.whole())
	if r.Value == "" {
		words[tombstone] = true
	} else if isBinary(r.Value) {
		for _, piece := range in.piecesOf(r.Value) {
			maps.Copy(words, wordsOf(in.spellings[piece]))
		}
	}
	return in.sources(words, r.After)
}

func (in *Inputs) sources(words map[string]bool, fed int) (best []int) {
	scores, top := map[int]int{}, 1
	for w := range words {
		holders := in.holders[w]
		if len(holders) > mostHolders {
			continue
		}
		// A short word, such as a count, is often shared by chance.
		weight := int(100 * math.Log(float64(len(in.records))/float64(max(len(holders), 1))) * float64(min(len(w), 4)))
		for _, i := range holders {
			if i < fed {
				// What was fed last is the likelier cause. A row of a table that was fed before shares words with many
				// outputs.
				if scores[i] += weight; in.records[i].Topic == in.records[min(fed, len(in.records))-1].Topic {
					scores[i] += weight
				}
				top = max(top, scores[i])
			}
		}
	}
	for i, score := range scores {
		if score == top {
			best = append(best, i)
		}
	}
	slices.Sort(best)
	return best
}

// mostHolders keeps comparisons linear: a word that more records have tells little.
const mostHolders = 200

// identifies reports whether a word belongs to one input alone, and is too long to do so by chance.
func (in *Inputs) identifies(w string) bool { return len(w) >= 3 && len(in.holders[w]) == 1 }

// Shared returns the words that a record has in common with the inputs, in order. Short ones may be so by chance.
func (in *Inputs) Shared(r Record) (words []string) {
	for w := range wordsOf(r.whole()) {
		if len(w) >= 3 && len(in.holders[w]) > 0 {
			words = append(words, w)
		}
	}
	slices.Sort(words)
	return words
}

// Prompted reports whether most of some records have a word of the inputs, as a heartbeat or a metric does not.
func (in *Inputs) Prompted(records []Record) bool {
	sharing := 0
	for _, r := range records {
		sharing += min(len(in.Shared(r)), 1)
	}
	return 2*sharing > len(records)
}
