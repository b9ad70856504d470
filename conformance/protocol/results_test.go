package protocol

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// results is a file of "NAME RESULT" lines that a test writes. It is safe for concurrent use.
type results struct {
	path   string
	mutex  sync.Mutex
	byName map[string]string
}

func readResults(t *testing.T, path string) *results {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	r := &results{path: path, byName: map[string]string{}}
	for line := range strings.Lines(string(content)) {
		if name, result, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			r.byName[name] = result
		}
	}
	return r
}

func (r *results) get(name string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.byName[name]
}

// set replaces a result. An empty one is not written.
func (r *results) set(name, result string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.byName[name] = result
}

func (r *results) write(t *testing.T) {
	t.Helper()
	text := "# Written by a test. Do not edit; see ../doc.go.\n"
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		if r.byName[name] != "" {
			text += name + " " + r.byName[name] + "\n"
		}
	}
	must(t, os.WriteFile(r.path, []byte(text), 0o644))
}
