package outputs

import (
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
)

// atLeast is the pattern for a number that is no less than a bound, such as <12+>.
var atLeast = regexp.MustCompile(`^<(-?\d+(?:\.\d+)?)\+>$`)

// numberOf takes a number in JSON, or a text that is one.
func numberOf(tree any) (float64, bool) {
	text, _ := tree.(string)
	if number, ok := tree.(json.Number); ok {
		text = string(number)
	}
	if !atLeast.MatchString("<" + text + "+>") {
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}

// reaches reports whether a pattern is a lower bound, and a tree a number that meets it.
func reaches(pattern string, tree any) bool {
	found := atLeast.FindStringSubmatch(pattern)
	if found == nil {
		return false
	}
	const rounding = 1e-9 // a sum depends on the order of its terms
	bound, _ := numberOf(found[1])
	n, ok := numberOf(tree)
	return ok && n >= bound-rounding*max(bound, -bound)
}

// risingPaths returns where values have a number that rises with each record of its key, as a count or a sum does.
func risingPaths(runs [][]Record) map[string]bool {
	rising := map[string]bool{}
	for _, run := range runs {
		eachStep(run, func(path string, before, now any) {
			from, wasNumber := numberOf(before)
			if to, isNumber := numberOf(now); wasNumber && isNumber {
				so, known := rising[path]
				rising[path] = to > from && (so || !known)
			}
		})
	}
	maps.DeleteFunc(rising, func(_ string, rises bool) bool { return !rises })
	return rising
}

// lasting is the pattern for what repeats leave of a key's last value: its copied fields, and its rising numbers or
// higher ones.
func lasting(path string, tree any, rising, copied map[string]bool) any {
	if _, ok := numberOf(tree); ok && rising[path] {
		return "<" + unparse(tree) + "+>"
	} else if copied[path] || tree == "" && path == "" && len(copied) > 0 { // an upsert's tombstone
		return tree
	}
	object, _ := tree.(map[string]any)
	pattern := map[string]any{}
	for name, field := range object {
		if kept := lasting(join(path, name), field, rising, copied); kept != Any {
			pattern[name] = kept
		}
	}
	if len(pattern) == 0 {
		return Any
	}
	return pattern
}
