package ksim_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/ksim/ksim/"

// place is where a package stands in the table of docs/architecture.md.
type place struct {
	row  int
	core bool
}

func readLayout(t *testing.T) map[string]place {
	t.Helper()
	text, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	layout := map[string]place{}
	for row, cells := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|( yes | )\\|").FindAllStringSubmatch(string(text), -1) {
		for pkg := range strings.SplitSeq(cells[1], "`, `") {
			layout[pkg] = place{row, cells[2] == " yes "}
		}
	}
	return layout
}

// source is a Go file of this module, apart from tests.
type source struct {
	path, pkg string
	lines     int
	imports   []string
	syntax    *ast.File
}

func readSources(t *testing.T) (sources []source) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && isForeign(entry.Name()) {
			return filepath.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		s := source{path: path, pkg: filepath.ToSlash(filepath.Dir(path))}
		files := token.NewFileSet()
		if s.syntax, err = parser.ParseFile(files, path, nil, parser.SkipObjectResolution); err != nil {
			return err
		}
		s.lines = files.File(s.syntax.Pos()).LineCount()
		for _, spec := range s.syntax.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			s.imports = append(s.imports, imported)
		}
		sources = append(sources, s)
		return nil
	})
	if err != nil || len(sources) == 0 {
		t.Fatalf("read %d files: %v", len(sources), err)
	}
	return sources
}

func isForeign(folder string) bool {
	return folder[0] == '.' || slices.Contains([]string{"conformance", "image", "testdata", "node_modules"}, folder)
}

func TestLayout(t *testing.T) {
	layout, sources := readLayout(t), readSources(t)
	if !layout["internal/core"].core {
		t.Fatal("the table does not mark the core")
	}
	for pkg := range layout {
		if !slices.ContainsFunc(sources, func(s source) bool { return s.pkg == pkg }) {
			t.Errorf("the table lists %s, which does not exist", pkg)
		}
	}
	for _, s := range sources {
		own, listed := layout[s.pkg]
		if !listed {
			t.Fatalf("%s has no row in docs/architecture.md", s.pkg)
		}
		s.checkImports(t, layout)
		if own.core {
			s.checkDeterminism(t)
		}
	}
}

func TestNoPackageOutgrowsItsJob(t *testing.T) {
	const limit = 4200
	lines := map[string]int{}
	for _, s := range readSources(t) {
		lines[s.pkg] += s.lines
	}
	for pkg, count := range lines {
		if count > limit {
			t.Errorf("%s has %d lines of source; split it by job", pkg, count)
		}
	}
}

func isPartOfCore(pkg string) bool { return strings.HasPrefix(pkg, "internal/core/") }

func (s source) checkImports(t *testing.T, layout map[string]place) {
	for _, imported := range s.imports {
		if pkg, ok := strings.CutPrefix(imported, module); ok && layout[pkg].row > layout[s.pkg].row {
			t.Errorf("%s imports %s, which has a later row", s.path, pkg)
		}
		if pkg, ok := strings.CutPrefix(imported, module); ok && isPartOfCore(s.pkg) && layout[pkg].row == layout[s.pkg].row {
			t.Errorf("%s imports %s, which stands beside it", s.path, pkg)
		}
		if strings.HasSuffix(imported, "/kgo") || strings.HasSuffix(imported, "/rapid") && s.pkg != "scenarios/explore" {
			t.Errorf("%s imports %s, which every user would then link", s.path, imported)
		}
	}
}

func (s source) checkDeterminism(t *testing.T) {
	for _, imported := range s.imports {
		if slices.Contains([]string{"net", "net/http", "os", "sync", "sync/atomic", "context", "crypto/rand"}, imported) {
			t.Errorf("%s is part of the core, and imports %s", s.path, imported)
		}
	}
	wallClock := []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
	for node := range ast.Preorder(s.syntax) {
		switch n := node.(type) {
		case *ast.GoStmt:
			t.Errorf("%s is part of the core, and starts a goroutine", s.path)
		case *ast.SelectorExpr:
			if pkg, ok := n.X.(*ast.Ident); ok && pkg.Name == "time" && slices.Contains(wallClock, n.Sel.Name) {
				t.Errorf("%s is part of the core, and uses time.%s", s.path, n.Sel.Name)
			}
		}
	}
}

func TestBrokerLinksNoSchemaLibrary(t *testing.T) {
	imports := map[string][]string{}
	for _, s := range readSources(t) {
		imports[module+s.pkg] = append(imports[module+s.pkg], s.imports...)
	}
	forbidden := regexp.MustCompile(`ksim/internal/(registry|schema)\b|avro|protobuf|protocompile|jsonschema`)
	for linked, i := []string{module + "broker"}, 0; i < len(linked); i++ {
		for _, imported := range imports[linked[i]] {
			if forbidden.MatchString(imported) {
				t.Errorf("broker links %s, which imports %s", linked[i], imported)
			} else if !slices.Contains(linked, imported) {
				linked = append(linked, imported)
			}
		}
	}
}
