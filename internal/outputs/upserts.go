package outputs

import "strings"

// eachField visits the fields of an object that are no objects, or else the tree itself.
func eachField(path string, tree any, visit func(path string, value any)) {
	object, ok := tree.(map[string]any)
	if !ok {
		visit(path, tree)
	}
	for name, field := range object {
		eachField(join(path, name), field, visit)
	}
}

// copiedPaths returns where the last record of every key has a value of that key's last input, as an upsert does and a
// total does not. A repeat of the inputs leads to that value again.
func (in *Inputs) copiedPaths(lasts []Want) map[string]bool {
	const fewestKeys = 3 // with fewer, a count may be equal to something by chance
	latest := map[string]Record{}
	for _, r := range in.records {
		latest[r.Key] = r
	}
	copied, misses := map[string]int{}, map[string]bool{}
	for _, w := range lasts {
		source, known := latest[w.Key]
		if !known {
			return map[string]bool{}
		}
		if w.Value == "" {
			continue
		}
		values := map[string]bool{strings.ToLower(source.Value): true}
		eachLeaf(parse(source.Value), func(text string) { values[strings.ToLower(text)] = true })
		eachField("", parse(w.Value), func(path string, value any) {
			copied[path]++
			misses[path] = misses[path] || !values[strings.ToLower(unparse(value))]
		})
	}
	paths := map[string]bool{}
	for path, keys := range copied {
		if keys >= fewestKeys && !misses[path] {
			paths[path] = true
		}
	}
	return paths
}
