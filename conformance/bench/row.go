//go:build bench && linux

package main

import "slices"

var (
	goalRows = slices.Concat(dataRows, storyRows, savedRows, []*row{exploreRow, idleRow}, groupRows, registryRows,
		[]*row{shareRow, injectRow, checkRow})
	allRows = slices.Concat(goalRows, growthRows)
)

// row is one experiment, and one table of the report.
type row struct {
	name, title string
	variants    []variant
	figures     []figure
	goals       []goal
	// baseline is the variant that the table's ratios refer to, if any.
	baseline string
	// pass does a fixed amount of work on fresh state.
	pass func(*trial) values
	// once makes a sample a single pass without warm-up, since a pass measures the memory that it adds.
	once bool
}

// variant is a line of a row's table: a target, or ksim at some size.
type variant struct {
	name, target string
	size         int
	// maxRounds, if set, limits the samples of a slow variant.
	maxRounds int
}

func on(targets ...string) (variants []variant) {
	for _, target := range targets {
		variants = append(variants, variant{name: target, target: target})
	}
	return variants
}

// figure is a column of a row's table.
type figure struct {
	name string
	unit unit
}

// values are figures by name, in seconds, bytes or counts.
type values map[string]float64

// samples are the values of each round, by variant.
type samples map[string][]values

// cell names a median in a row's table.
type cell struct{ variant, figure string }

// goal bounds a cell, or the ratio of two.
type goal struct {
	what            string
	of, over        cell
	atLeast, atMost float64
}

// keepsUp is the goal that ksim's rate is some share of a peer's.
func keepsUp(what, figure, peer string, share float64) goal {
	return goal{what: what + ", ksim ÷ " + peer, of: cell{ksim, figure}, over: cell{peer, figure}, atLeast: share}
}

// quicker is the goal that a peer takes some times as long as a form of ksim.
func quicker(what, figure, ours, peer string, times float64) goal {
	return goal{what: what + ", " + peer + " ÷ " + ours, of: cell{peer, figure}, over: cell{ours, figure}, atLeast: times}
}
