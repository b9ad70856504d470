package jsonschema

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/ksim/ksim/internal/schema/source"
)

// pattern is compiled at its first use, which pays for it from a budget. Registering a schema uses none.
type pattern struct {
	text     string
	compiled func() (expression *regexp.Regexp, size int) // nil if Go cannot run it, as with a look-ahead
}

func newPattern(text string) *pattern {
	return &pattern{text, sync.OnceValues(func() (*regexp.Regexp, int) {
		if setsFlags(text) {
			return nil, 0
		}
		spelled := forGo(text)
		tree, err := syntax.Parse(spelled, syntax.Perl)
		if err != nil {
			return nil, 0
		}
		size := expandedSize(tree)
		if size > maxPatternSize {
			return nil, size
		}
		expression, _ := regexp.Compile(spelled)
		return expression, size
	})}
}

const maxPatternSize = source.MaxSteps / 16

func expandedSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += expandedSize(part)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

// setsFlags finds (?i) and its like. JSON Schema has none, and folding the case of one range can take milliseconds.
func setsFlags(text string) bool {
	for _, flag := range "imsU" {
		if strings.Contains(text, "(?"+string(flag)) {
			return true
		}
	}
	return false
}

// forGo respells \u00e9 as \x{00e9}.
func forGo(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case len(after) > 4 && after[0] == 'u':
			out.WriteString(`\x{` + after[1:5] + "}")
			text = after[5:]
		default:
			escaped := min(1, len(after))
			out.WriteString(`\` + after[:escaped])
			text = after[escaped:]
		}
	}
}

// isBalanced finds the mistakes that every dialect of regular expressions refuses.
func isBalanced(text string) bool {
	open, inClass := 0, false
	for i := 0; i < len(text) && open >= 0; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case inClass:
			inClass = c != ']'
		case c == '[':
			inClass = true
		case c == '(':
			open++
		case c == ')':
			open--
		}
	}
	return open == 0 && !inClass || strings.Contains(text, `\Q`)
}

// work is the budget of one comparison or one validation.
type work struct {
	source.Walk
	paid map[*pattern]bool
}

func newWork() work { return work{source.NewWalk(), map[*pattern]bool{}} }

// match reports !known for a pattern that Go cannot run.
func (w *work) match(p *pattern, text string) (matches, known bool) {
	first := !w.paid[p]
	if w.paid[p] = true; first && !w.Spend(16*len(p.text)) {
		return false, false
	}
	expression, size := p.compiled()
	if first {
		w.Spend(size)
	}
	// Few of a pattern's states are alive at once, unless it was made to be slow.
	if expression == nil || !w.Spend(1+size*len(text)/128) {
		return false, false
	}
	return expression.MatchString(text), true
}
