package steps_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/steps"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/steps.md")

func TestStepReferenceIsCurrent(t *testing.T) {
	const path, marker = "../../docs/steps.md", "<!-- The rest is generated: go test ./internal/steps -run Reference -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(page), marker)
	want := introduction + marker + reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is out of date; %s", path, marker)
	}
}

// reference lists the steps and subjects as Markdown tables.
func reference() string {
	cell := strings.NewReplacer("|", `\|`).Replace
	var text strings.Builder
	var group steps.Group
	for _, d := range steps.Definitions() {
		if d.Group != group {
			group = d.Group
			fmt.Fprintf(&text, "\n## %s\n\n| Step | What it does | Example |\n|---|---|---|\n", group)
		}
		fmt.Fprintf(&text, "| `%s` | %s | `%s` |\n", cell(strings.TrimSpace(d.Verb+" "+d.Usage)), cell(d.Summary), cell(d.Example))
	}
	text.WriteString("\n## Subjects of `expect` and `wait`\n\n| Subject | What it is | Fields | Example |\n|---|---|---|---|\n")
	for _, s := range steps.Subjects() {
		summary := s.Summary
		if s.Implied != nil {
			summary += " Without a condition: `" + s.Implied.String() + "`."
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s | `%s` |\n", cell(strings.TrimSpace(s.Name+" "+s.Usage)), cell(summary), s.FieldNames(), cell(s.Example))
	}
	return text.String()
}

func TestHelpHasNoMarkdownLinks(t *testing.T) {
	if help := steps.Help(); strings.Contains(help, ".md") || !strings.Contains(help, "clients carry on.") {
		t.Errorf("the help is:\n%s", help)
	}
}
