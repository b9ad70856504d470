package steps

import (
	"fmt"
	"regexp"
	"strings"
)

// Help lists the steps and subjects for a terminal.
func Help() string {
	var text strings.Builder
	var group Group
	for _, d := range Definitions() {
		if d.Group != group {
			group = d.Group
			fmt.Fprintf(&text, "\n%s\n", group)
		}
		fmt.Fprintf(&text, "  %s\n%s", strings.TrimSpace(d.Verb+" "+d.Usage), wrap(d.Summary))
	}
	text.WriteString("\nSubjects of expect and wait\n")
	for _, s := range Subjects() {
		fmt.Fprintf(&text, "  %s\n%s", strings.TrimSpace(s.Name+" "+s.Usage), wrap(s.Summary+" Fields: "+s.FieldNames()+"."))
	}
	return text.String() + "\nB names brokers: " + BrokerForms() + ".\n"
}

var link = regexp.MustCompile(`\[([^][]+)\]\([\w#./-]+\)`)

// WithoutLinks returns a summary for places that do not show Markdown.
func WithoutLinks(summary string) string { return link.ReplaceAllString(summary, "$1") }

func wrap(text string) string {
	const indent, width = "     ", 100
	wrapped, line := "", indent
	for word := range strings.FieldsSeq(WithoutLinks(text)) {
		if len(line)+len(word) >= width {
			wrapped, line = wrapped+line+"\n", indent
		}
		line += " " + word
	}
	return wrapped + line + "\n"
}
