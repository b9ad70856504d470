package oracle

import (
	"fmt"
	"slices"
	"strings"
)

// shrink drops lines, and then options, for as long as the script keeps its disagreement.
func shrink(lines []string, name string) []string {
	attempt := func(shorter []string) bool {
		o, err := play(shorter)
		holds := err == nil && slices.ContainsFunc(o.disagreements(), func(d disagreement) bool { return d.name == name })
		if holds {
			lines = shorter
		}
		return holds
	}
	for progress := true; progress; {
		progress = false
		for i := len(lines) - 1; i >= 0; i-- {
			if attempt(slices.Delete(slices.Clone(lines), i, i+1)) {
				progress = true
				continue
			}
			for j := len(strings.Fields(lines[i])) - 1; j > 0; j-- {
				shorter := slices.Clone(lines)
				shorter[i] = strings.Join(slices.Delete(strings.Fields(lines[i]), j, j+1), " ")
				progress = attempt(shorter) || progress
			}
		}
	}
	return lines
}

// explain prints a disagreement as a script for `ksim run`, or for testdata.
func explain(lines []string, name string) string {
	lines = shrink(lines, name)
	o, _ := play(lines) // it has just run
	var text strings.Builder
	for _, d := range o.disagreements() {
		fmt.Fprintf(&text, "# %s: %s\n", d.name, d.detail)
	}
	fmt.Fprintln(&text, strings.Join(lines, "\n"))
	return text.String()
}
