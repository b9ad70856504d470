package outputs

import (
	"maps"
	"slices"
	"strings"
)

// Sorts groups wants by their form, as a tombstone, a refund and a sale differ in it. Each form is likely to come of
// its own branch of the service's code. The groups are in the order of their first wants.
func Sorts(wants []Want) (sorts [][]Want) {
	index := map[string]int{}
	for _, w := range wants {
		form := formOf(w.Value)
		if _, known := index[form]; !known {
			index[form], sorts = len(sorts), append(sorts, nil)
		}
		sorts[index[form]] = append(sorts[index[form]], w)
	}
	return sorts
}

// sortNames are the usual names of a field that says what sort of event a record is.
var sortNames = []string{"type", "eventtype", "event", "kind", "op", "operation", "action"}

func formOf(value string) string {
	object, isObject := parse(value).(map[string]any)
	if value == "" {
		return "tombstone"
	} else if !isObject {
		return "text"
	}
	form := slices.Sorted(maps.Keys(object))
	for i, name := range form {
		if slices.Contains(sortNames, plainName(name)) {
			form[i] += "=" + unparse(object[name])
		}
	}
	return "{" + strings.Join(form, ",")
}
