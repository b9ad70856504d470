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

func eachNumber(path string, tree any, visit func(path string, n float64)) {
	if object, ok := tree.(map[string]any); ok {
		for name, field := range object {
			eachNumber(join(path, name), field, visit)
		}
	} else if n, ok := numberOf(tree); ok {
		visit(path, n)
	}
}

// risingPaths returns where values have a number that rises with each record of its key, as a count or a sum does.
func risingPaths(runs [][]Record) map[string]bool {
	rising := map[string]bool{}
	for _, run := range runs {
		last := map[[2]string]float64{}
		for _, r := range run {
			eachNumber("", parse(r.Value), func(path string, n float64) {
				if before, ok := last[[2]string{r.Key, path}]; ok {
					so, known := rising[path]
					rising[path] = n > before && (so || !known)
				}
				last[[2]string{r.Key, path}] = n
			})
		}
	}
	maps.DeleteFunc(rising, func(_ string, rises bool) bool { return !rises })
	return rising
}

// lowerBounds is the pattern that wants only the rising numbers of a value, or higher ones.
func lowerBounds(path string, tree any, rising map[string]bool) any {
	if _, ok := numberOf(tree); ok && rising[path] {
		return "<" + unparse(tree) + "+>"
	}
	object, _ := tree.(map[string]any)
	pattern := map[string]any{}
	for name, field := range object {
		if bounds := lowerBounds(join(path, name), field, rising); bounds != Any {
			pattern[name] = bounds
		}
	}
	if len(pattern) == 0 {
		return Any
	}
	return pattern
}
