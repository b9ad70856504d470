package main

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/check"
	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/search"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/steps/workload"
)

// documents are the JSON values that ksim gives to programs.
var documents = map[string]any{
	"ready file: ":            standalone.Ready{},
	"status: ":                inspect.Status{},
	"audit: ":                 audit.Report{},
	"workload: ":              workload.Outcome{},
	"replicas: ":              []inspect.ReplicaTable{},
	"trace: ":                 []inspect.EventStatus{},
	"schema: ":                serde.Version{},
	"dump: ":                  seed.Line{},
	"dump, last line: ":       control.DumpFailure{},
	"ksim run: .scripts":      []script.Result{},
	"ksim check: ":            check.Result{},
	"ksim explore: ":          search.Result{},
	"ksim explore --matrix: ": search.Matrix{},
	"ksim examples: ":         []example{},
	"ksim version: ":          versionInfo{},
}

// unpromisedJSON matches the files whose JSON only the timeline page reads, or which others have defined. That of
// saved state is promised by its samples.
var unpromisedJSON = regexp.MustCompile(`timeline|internal.browse|control.records|internal.(registry|serde|saved)`)

func jsonLines(t *testing.T) (lines []string) {
	for name, document := range documents {
		lines = append(lines, fieldLines(name, reflect.TypeOf(document))...)
	}
	var summary map[string]any
	if err := json.Unmarshal([]byte(wantExit(t, 0, []string{"run", "--json", tempFile(t, "s.ksim", "heal")})), &summary); err != nil {
		t.Fatal(err)
	}
	for name, value := range summary {
		if _, isNumber := value.(float64); isNumber {
			lines = append(lines, "ksim run: ."+name+" number")
		}
	}
	wantEveryTagListed(t, lines)
	return lines
}

func fieldLines(path string, t reflect.Type) (lines []string) {
	switch kind := t.Kind(); {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || kind == reflect.String || t == reflect.TypeFor[[]byte]():
		return []string{path + " string"}
	case kind == reflect.Pointer:
		return fieldLines(path, t.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		return fieldLines(path+"[]", t.Elem())
	case kind == reflect.Map:
		return fieldLines(path+".*", t.Elem())
	case kind == reflect.Bool:
		return []string{path + " boolean"}
	case kind == reflect.Interface:
		return []string{path + " any"}
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.Anonymous && name == "" {
			lines = append(lines, fieldLines(path, f.Type)...)
		} else if f.IsExported() && name != "-" {
			lines = append(lines, fieldLines(path+"."+cmp.Or(name, f.Name), f.Type)...)
		}
	}
	return lines
}

// wantEveryTagListed notices a new kind of document.
func wantEveryTagListed(t *testing.T, lines []string) {
	tag := regexp.MustCompile(`json:"(\w+)`)
	names := strings.FieldsFunc(strings.Join(lines, " "), func(r rune) bool { return strings.ContainsRune(" .[]", r) })
	for _, path := range slices.Concat(sources(t, "audit"), sources(t, "cmd/*"), sources(t, "internal/*")) {
		for _, match := range tag.FindAllStringSubmatch(readText(t, path), -1) {
			if !slices.Contains(names, match[1]) && !unpromisedJSON.MatchString(path) {
				t.Errorf("%s has the JSON field %q; add its document to the list in this test", path, match[1])
			}
		}
	}
}
