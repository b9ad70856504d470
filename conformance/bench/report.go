//go:build bench && linux

package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (s *session) report(out io.Writer) {
	fmt.Fprintf(out, "%s, %d cores, load %s at the start. Up to %d rounds of %v, %.0f s in all.\n",
		runtime.Version(), runtime.NumCPU(), s.load, s.rounds, s.duration, time.Since(s.began).Seconds())
	fmt.Fprintln(out, "A cell has the median, half the range of the rounds, and how many times better it is than the baseline.")
	for _, note := range s.notes {
		fmt.Fprintln(out, note)
	}
	if s.shrink > 1 {
		fmt.Fprintf(out, "**A smoke run does 1/%d of the work, so its figures and verdicts mean nothing.**\n", s.shrink)
	}
	goals := [][]string{{"Figure", "Goal", "Measured", "Met"}}
	for _, r := range s.rows {
		for _, g := range r.goals {
			goals = append(goals, r.judge(g, s.results[r]))
		}
	}
	printTable(out, "Goals", goals)
	for _, r := range s.rows {
		printTable(out, r.name+": "+r.title, r.table(s.results[r]))
	}
}

func (s samples) median(c cell) (float64, bool) {
	sorted := column(s[c.variant], c.figure)
	if len(sorted) == 0 {
		return 0, false
	}
	return quantile(sorted, 0.5), true
}

// judge returns a line of the table of goals.
func (r *row) judge(g goal, s samples) []string {
	value, measured := s.median(g.of)
	in := r.figures[slices.IndexFunc(r.figures, func(f figure) bool { return f.name == g.of.figure })].unit
	if g.over != (cell{}) {
		divisor, ok := s.median(g.over)
		value, measured, in = value/divisor, measured && ok, count
	}
	bound, met := "≥ "+in.format(g.atLeast), value >= g.atLeast
	if g.atMost > 0 {
		bound, met = "≤ "+in.format(g.atMost), value <= g.atMost
	}
	switch {
	case !measured:
		return []string{g.what, bound, "", "not measured"}
	case met:
		return []string{g.what, bound, in.format(value), "yes"}
	default:
		return []string{g.what, bound, in.format(value), "**no**"}
	}
}

func (r *row) table(s samples) [][]string {
	lines := [][]string{{""}}
	for _, f := range r.figures {
		lines[0] = append(lines[0], f.name)
	}
	for _, v := range r.variants {
		if len(s[v.name]) == 0 {
			continue
		}
		line := []string{v.name}
		if v.name == r.baseline {
			line[0] += " (baseline)"
		}
		for _, f := range r.figures {
			line = append(line, r.describe(s, v.name, f))
		}
		lines = append(lines, line)
	}
	return lines
}

func (r *row) describe(s samples, variant string, f figure) string {
	sorted := column(s[variant], f.name)
	if len(sorted) == 0 {
		return ""
	}
	median := quantile(sorted, 0.5)
	text := f.unit.format(median)
	if f == allocations || f == allocated || median <= 0 {
		return text // these hardly vary
	}
	if len(sorted) > 1 {
		text += fmt.Sprintf(" ±%.0f%%", 50*(sorted[len(sorted)-1]-sorted[0])/median)
	}
	if base, ok := s.median(cell{r.baseline, f.name}); ok && variant != r.baseline {
		ratio := base / median
		if f.unit == perSecond || f.unit == bytesPerSecond {
			ratio = median / base
		}
		text += " (" + count.format(ratio) + "×)"
	}
	return text
}

// printTable aligns a table's columns, for a terminal. It leaves out a table that has only its heading.
func printTable(out io.Writer, title string, lines [][]string) {
	if len(lines) < 2 {
		return
	}
	rule := make([]string, len(lines[0]))
	for i := range rule {
		width := 3
		for _, line := range lines {
			width = max(width, len([]rune(line[i])))
		}
		rule[i] = strings.Repeat("-", width)
	}
	fmt.Fprintf(out, "\n### %s\n\n", title)
	for _, line := range slices.Insert(lines, 1, rule) {
		for i, text := range line {
			fmt.Fprintf(out, "| %-*s ", len(rule[i]), text)
		}
		fmt.Fprintln(out, "|")
	}
}

type unit int

const (
	count unit = iota
	percent
	perSecond
	seconds
	byteSize
	bytesPerSecond
)

func (u unit) format(x float64) string {
	switch u {
	case percent:
		return threeDigits(100*x) + "%"
	case perSecond:
		return threeDigits(x) + "/s"
	case seconds:
		return scaled(x*1e9, "ns", "µs", "ms", "s")
	case byteSize:
		return scaled(x, "B", "kB", "MB", "GB")
	case bytesPerSecond:
		return byteSize.format(x) + "/s"
	default:
		return threeDigits(x)
	}
}

// scaled picks among units that are each 1,000 times the one before.
func scaled(x float64, units ...string) string {
	for ; math.Abs(x) >= 999.5 && len(units) > 1; units = units[1:] {
		x /= 1000
	}
	return threeDigits(x) + " " + units[0]
}

func threeDigits(x float64) string {
	rounded := must(strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64))
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
