package config_test

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/config"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/settings.md")

func TestEverySettingHasOneLineOfDocumentation(t *testing.T) {
	known := map[string]bool{"#": true}
	for _, catalog := range []*config.Catalog{config.Brokers, config.Topics, config.Groups, config.ClientMetrics} {
		for _, s := range catalog.All() {
			if known[s.Name] = true; !strings.HasSuffix(config.Documentation(s.Name), ".") {
				t.Errorf("documentation.txt has no sentence for %s", s.Name)
			}
		}
	}
	text, err := os.ReadFile("documentation.txt")
	if err != nil {
		t.Fatal(err)
	}
	var previous string
	for line := range strings.Lines(string(text)) {
		name, _, _ := strings.Cut(line, " ")
		if !known[name] || name <= previous {
			t.Errorf("in documentation.txt, %s is unknown or out of order", name)
		}
		previous = name
	}
}

// readers are the files that act on settings.
var readers = []string{
	"resolved.go", "levels.go", "../core/*.go", "../core/*/*.go", "../core/*/*/*.go",
	"../controller/*.go", "../server/*.go", "../txn/*.go", "../../groups/*.go", "../../replication/*.go",
	"../sharegroup/*.go",
	"../streamsgroup/*.go",
}

// namesRead finds the strings that readers pass to functions, index by, or keep in constants.
func namesRead(t *testing.T) map[string]bool {
	read := map[string]bool{}
	note := func(expressions ...ast.Expr) {
		for _, e := range expressions {
			if literal, ok := e.(*ast.BasicLit); ok {
				read[strings.Trim(literal.Value, `"`)] = true
			}
		}
	}
	for _, pattern := range readers {
		paths, _ := filepath.Glob(pattern)
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				switch node := node.(type) {
				case *ast.CallExpr:
					note(node.Args...)
				case *ast.IndexExpr:
					note(node.Index)
				case *ast.ValueSpec:
					note(node.Values...)
				}
			}
		}
	}
	return read
}

func TestSettingsHaveAnEffectExactlyIfTheSourceReadsThem(t *testing.T) {
	read := namesRead(t)
	inheriting := slices.Concat(config.Topics.All(), config.Groups.All())
	for _, s := range inheriting {
		for _, name := range strings.Fields(s.Inherits) {
			read[name] = read[name] || read[s.Name]
		}
	}
	for _, s := range slices.Concat(config.Brokers.All(), inheriting) {
		if listed := config.HasEffect(s.Name); listed != read[s.Name] {
			t.Errorf("%s: listed in effect.go: %v; read in the source: %v", s.Name, listed, read[s.Name])
		}
	}
}

var typeNames = [...]string{config.Boolean: "boolean", "string", "int", "short", "long", "double", "list", "class", "password"}

func reference() string {
	var page, idle strings.Builder
	for _, kind := range []struct {
		title   string
		catalog *config.Catalog
	}{{"Topic", config.Topics}, {"Broker", config.Brokers}, {"Group", config.Groups}} {
		var rows, names []string
		for _, s := range kind.catalog.All() {
			if config.HasEffect(s.Name) {
				rows = append(rows, row(s))
			} else {
				names = append(names, "`"+s.Name+"`")
			}
		}
		if len(rows) > 0 {
			fmt.Fprintf(&page, "\n## %s settings\n\n| Name | Type | Default | Meaning |\n|---|---|---|---|\n%s", kind.title, strings.Join(rows, ""))
		}
		fmt.Fprintf(&idle, "\n### %s\n\n%s\n", kind.title, wrap(names))
	}
	return page.String() + "\n## Settings without effect\n" + idle.String()
}

func row(s config.Setting) string {
	value := cmp.Or(s.Default, "none")
	if own, ok := config.Static(nil, 3)[s.Name]; ok && own != s.Default {
		value = fmt.Sprintf("%s (Kafka: %s)", own, s.Default)
	}
	name := "`" + s.Name + "`"
	if s.Dynamic {
		name += " †"
	}
	return fmt.Sprintf("| %s | %s | %s | %s |\n", name, typeNames[s.Type], value, strings.ReplaceAll(config.Documentation(s.Name), "__", `\_\_`))
}

func wrap(names []string) string {
	lines := names[:1:1]
	for _, name := range names[1:] {
		if last := &lines[len(lines)-1]; len(*last)+len(name) < 118 {
			*last += ", " + name
		} else {
			lines = append(lines, name)
		}
	}
	return strings.Join(lines, ",\n")
}

func TestSettingsReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/settings.md", "<!-- The rest is generated: go test ./internal/config -run Reference -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(page), marker)
	if want := introduction + marker + reference(); *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is out of date; %s", path, marker)
	}
}
