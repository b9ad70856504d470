package ksim_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/ksim/ksim/"

// rows is the layout of docs/architecture.md, lowest first. A package imports only from its own row
// and those before it. A package of internal/ that is not listed is a leaf.
var rows = [][]string{
	{"internal/*"},
	{"isr"},
	{"faults", "audit", "internal/ledger"},
	{"replication"},
	{"groups"},
	{"internal/controller", "internal/txn", "internal/core"},
	{"internal/simclient", "internal/chaos"},
	{"internal/steps"},
	{"internal/server", "internal/control", "internal/standalone", "internal/timeline", "internal/metrics"},
	{"broker"},
	{"scenarios", "scenarios/explore", "internal/script", "internal/search"},
	{"cmd/ksim"},
}

func rowOf(pkg string) int {
	if i := slices.IndexFunc(rows, func(row []string) bool { return slices.Contains(row, pkg) }); i >= 0 || !strings.HasPrefix(pkg, "internal/") {
		return i
	}
	return 0
}

// eachImport visits the imports of the module's source files, apart from tests.
func eachImport(t *testing.T, visit func(file, pkg, imported string)) {
	t.Helper()
	files := 0
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path == "conformance" || entry.Name() == "testdata" || path != "." && entry.Name()[0] == '.') {
			return filepath.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			visit(path, filepath.ToSlash(filepath.Dir(path)), imported)
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestPackagesImportOnlyFromBelow(t *testing.T) {
	eachImport(t, func(file, pkg, imported string) {
		if rowOf(pkg) < 0 {
			t.Fatalf("%s has no row in the layout", pkg)
		}
		if own, ok := strings.CutPrefix(imported, module); ok && rowOf(own) > rowOf(pkg) {
			t.Errorf("%s imports %s, which is above it", file, own)
		}
	})
}

func TestCoreHasNoSocketsOrLocks(t *testing.T) {
	eachImport(t, func(file, pkg, imported string) {
		inCore := pkg == "internal/clock" || rowOf(pkg) > 0 && rowOf(pkg) <= rowOf("internal/simclient")
		if inCore && slices.Contains([]string{"net", "net/http", "os", "sync", "sync/atomic", "context", "crypto/rand"}, imported) {
			t.Errorf("%s is part of the deterministic core, and imports %s", file, imported)
		}
	})
}

func TestOnlyTestsImportAKafkaClient(t *testing.T) {
	eachImport(t, func(file, pkg, imported string) {
		if strings.HasSuffix(imported, "/kgo") || strings.HasSuffix(imported, "/rapid") && pkg != "scenarios/explore" {
			t.Errorf("%s imports %s, which every user would then link", file, imported)
		}
	})
}
