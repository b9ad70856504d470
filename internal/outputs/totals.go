package outputs

import (
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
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

// risingPaths returns where values have a number that rises among its key's records and never falls, as a count or a
// sum does.
func risingPaths(runs [][]Record) map[string]bool {
	rising, falling := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		eachStep(run, func(path string, before, now any) {
			from, wasNumber := numberOf(before)
			if to, isNumber := numberOf(now); wasNumber && isNumber {
				rising[path], falling[path] = rising[path] || to > from, falling[path] || to < from
			}
		})
	}
	maps.DeleteFunc(rising, func(path string, rises bool) bool { return !rises || falling[path] })
	return rising
}

// lasting holds the paths of what repeats leave of a key's last value: its copied fields, its rising numbers or higher
// ones, and the items of its growing lists.
type lasting struct{ copied, rising, growing map[string]bool }

func (l lasting) pattern(path string, tree any) any {
	if _, ok := numberOf(tree); ok && l.rising[path] {
		return "<" + unparse(tree) + "+>"
	} else if list, ok := tree.([]any); ok && l.growing[path] {
		return append(list, andMore)
	} else if l.copied[path] || tree == "" && path == "" && len(l.copied) > 0 { // an upsert's tombstone
		return tree
	}
	object, _ := tree.(map[string]any)
	pattern := map[string]any{}
	for name, field := range object {
		if kept := l.pattern(join(path, name), field); kept != Any {
			pattern[name] = kept
		}
	}
	if len(pattern) == 0 {
		return Any
	}
	return pattern
}

// ignored names what its patterns leave out.
func (l lasting) ignored() string {
	var kept []string
	if len(l.copied) > 0 {
		kept = append(kept, "what it copies from the key's last input")
	}
	if len(l.growing) > 0 {
		kept = append(kept, "the lists that grow")
	}
	if len(l.rising) > 0 {
		kept = append(kept, "the totals, which may end higher")
	}
	if len(kept) == 0 {
		return "value"
	}
	return "all of value but " + strings.Join(kept, " and ")
}
