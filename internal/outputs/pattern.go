package outputs

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// parse returns a JSON object or array as a tree, and anything else as the string that it is.
func parse(text string) any {
	if trimmed := strings.TrimSpace(text); !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") ||
		!json.Valid([]byte(text)) {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	_ = decoder.Decode(&tree) // it is valid
	return tree
}

func unparse(tree any) string {
	if text, ok := tree.(string); ok {
		return text
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // it came from parse
	return strings.TrimSuffix(text.String(), "\n")
}

// content is a record or a pattern as one tree, with the fields "key" and "value".
type content = map[string]any

func contentOf(key, value string) content { return content{"key": parse(key), "value": parse(value)} }

func matches(pattern, tree any) bool {
	switch p := pattern.(type) {
	case map[string]any:
		object, ok := tree.(map[string]any)
		for name, field := range p {
			ok = ok && matches(field, object[name])
		}
		return ok
	case []any:
		list, ok := tree.([]any)
		if last := len(p) - 1; ok && last >= 0 && p[last] == andMore {
			return holdsAll(list, p[:last])
		}
		ok = ok && len(list) == len(p)
		for i := 0; ok && i < len(p); i++ {
			ok = matches(p[i], list[i])
		}
		return ok
	case string:
		text, ok := tree.(string)
		return p == Any || ok && matchesText(p, text) || reaches(p, tree)
	}
	return pattern == tree
}

// andMore ends the pattern of a list that may have further items, and any order.
const andMore = "..."

// holdsAll reports whether a list has an item of its own for each pattern.
func holdsAll(list, patterns []any) bool {
	candidates := make([][]int, len(patterns))
	for i, pattern := range patterns {
		for j, item := range list {
			if matches(pattern, item) {
				candidates[i] = append(candidates[i], j)
			}
		}
	}
	_, left := assign(candidates, len(list), func(int) int { return 1 })
	return len(left) == 0
}

func matchesText(pattern, text string) bool {
	first, pattern, wild := strings.Cut(pattern, Any)
	text, ok := strings.CutPrefix(text, first)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		piece, rest, more := strings.Cut(pattern, Any)
		if !more {
			return strings.HasSuffix(text, piece)
		}
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
		pattern = rest
	}
}

// eachLeaf visits the strings and numbers of a tree, in no set order.
func eachLeaf(tree any, visit func(text string)) {
	switch t := tree.(type) {
	case map[string]any:
		for _, field := range t {
			eachLeaf(field, visit)
		}
	case []any:
		for _, item := range t {
			eachLeaf(item, visit)
		}
	case string:
		visit(t)
	case json.Number:
		visit(string(t))
	}
}

// lazily puts off compiling a large expression, which would delay the start of every program that has a cluster.
func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	word = lazily(`[\pL\pN]+`)
	// blurred is Any with the parts of words that touch it.
	blurred = lazily(`[\pL\pN]*` + Any + `[\pL\pN]*`)
)

// wordsOf returns the whole words of a tree. A record has all those of a pattern that matches it.
func wordsOf(tree any) map[string]bool {
	words := map[string]bool{}
	eachLeaf(tree, func(text string) {
		if atLeast.MatchString(text) {
			return
		}
		if strings.Contains(text, Any) {
			text = blurred().ReplaceAllString(text, " ")
		}
		for _, w := range word().FindAllString(text, -1) {
			words[w] = true
		}
	})
	return words
}
