package steps

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// shorten keeps a long line from flooding a message or the trace.
func shorten(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// counted writes a number with its noun.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// table aligns rows whose cells are separated by tabs.
func table(rows ...string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.Join(rows, "\n")) // a strings.Builder does not fail
	_ = w.Flush()
	return text.String()
}
