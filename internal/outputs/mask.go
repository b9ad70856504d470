package outputs

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	clockPattern = `\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?`
	monthPattern = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`
	// wordyDate is as in ctime, RFC 1123 and Java's Date.toString.
	wordyDate = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:\d\d?[ /-]` + monthPattern + `[ /-]\d{4}|` +
		monthPattern + ` +\d\d?,? \d{4}|` +
		monthPattern + ` +\d\d? ` + clockPattern + `(?: [A-Z]{3,4})?(?: \d{4})?)`
	datePattern = `(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{4}|` + wordyDate + `)(?:[T ]` + clockPattern +
		`(?:Z| ?[-+]\d\d:?\d\d)?)?`
	uuidPattern = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`
)

var (
	// token is the smallest part of a text that can be ignored.
	token = lazily(uuidPattern + `|` + datePattern + `|` + clockPattern +
		`|[\pL\pN]+(?:\.\pN[\pL\pN]*)?`)
	timeLike = lazily(`^(?:` + datePattern + `|` + clockPattern + `)$`)
	label    = regexp.MustCompile(`([\w.-]+)["']?(?:=|: ?)["']?[^\s,;|=]*$`)
	anyRun   = regexp.MustCompile(Any + `(?:[-_+/=.:]*` + Any + `)+`)
)

// slot is one token of the texts at a path that have that many, or with 0 any number.
type slot struct {
	path          string
	index, tokens int
}

// mask is what to ignore in the records of one topic.
type mask struct {
	inputs *Inputs
	// asked are the fields that the user has named.
	asked []string
	whole map[string]bool
	// shapeless are the paths whose texts differ in more than tokens.
	shapeless map[string]bool
	slots     map[slot]bool
	// byChance are the pieces at a shapeless path that cannot be relied on. keptPieces says that apply has met others.
	byChance   map[[2]string]bool
	keptPieces bool
	// mixedUp says that two paired records came of different inputs.
	mixedUp bool
	// named is what apply has ignored, and used is which of asked it has met.
	named, used map[string]bool
}

func newMask(inputs *Inputs, asked []string) *mask {
	return &mask{inputs: inputs, asked: asked, whole: map[string]bool{}, shapeless: map[string]bool{},
		slots: map[slot]bool{}, byChance: map[[2]string]bool{}, named: map[string]bool{}, used: map[string]bool{}}
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// itemPath takes an array of objects for a list of like things, and any other for a row of columns.
func itemPath(path string, i int, item any) string {
	if _, ok := item.(map[string]any); ok {
		return path
	}
	return join(path, strconv.Itoa(i+1))
}

// cover adds all in which a tree differs from its counterpart in another run.
func (m *mask) cover(path string, tree, other any) {
	switch t := tree.(type) {
	case map[string]any:
		if object, ok := other.(map[string]any); ok {
			for name, field := range t {
				m.cover(join(path, name), field, object[name])
			}
			return
		}
	case []any:
		if list, ok := other.([]any); ok && len(list) == len(t) {
			for i, item := range t {
				m.cover(itemPath(path, i, item), item, list[i])
			}
			return
		}
	case string:
		if text, ok := other.(string); ok {
			m.coverText(path, t, text)
			return
		}
	default:
		if tree == other {
			return
		}
	}
	m.whole[path] = true
}

func (m *mask) coverText(path, text, other string) {
	if text == other {
		return
	}
	if isBinary(text) || !slices.Equal(token().Split(text, -1), token().Split(other, -1)) {
		m.shapeless[path] = true
		return
	}
	own, others := token().FindAllString(text, -1), token().FindAllString(other, -1)
	for i := range own {
		if own[i] != others[i] {
			m.slots[slot{path, i, len(own)}] = true
			m.mixedUp = m.mixedUp || m.inputs.identifies(own[i]) && m.inputs.identifies(others[i])
		}
	}
}

func isBinary(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	})
}

// apply returns the pattern for a tree.
func (m *mask) apply(path string, tree any) any {
	if m.isAsked(path) || m.whole[path] || m.isAboutTheRun(path, tree) {
		return m.ignore(path)
	}
	switch t := tree.(type) {
	case map[string]any:
		pattern := map[string]any{}
		for name, field := range t {
			pattern[name] = m.apply(join(path, name), field)
		}
		return pattern
	case []any:
		pattern := make([]any, len(t))
		for i, item := range t {
			pattern[i] = m.apply(itemPath(path, i, item), item)
		}
		return pattern
	case json.Number:
		if m.isTime(string(t)) || m.slots[slot{path, 0, 1}] {
			return m.ignore(path)
		}
	case string:
		if m.shapeless[path] {
			return m.keepPieces(path, t)
		}
		return m.applyToText(path, t)
	}
	return tree
}

func (m *mask) ignore(name string) string {
	m.named[strings.TrimPrefix(name, "value.")] = true
	return Any
}

// isAsked takes a field by its whole path, or by any end of it.
func (m *mask) isAsked(path string) bool {
	i := slices.IndexFunc(m.asked, func(field string) bool {
		return path == field || strings.HasSuffix(path, "."+field)
	})
	if i >= 0 {
		m.used[m.asked[i]] = true
	}
	return i >= 0
}

func (m *mask) applyToText(path, text string) string {
	var pattern strings.Builder
	places, done := token().FindAllStringIndex(text, -1), 0
	for i, at := range places {
		pattern.WriteString(text[done:at[0]])
		part := text[at[0]:at[1]]
		varies := m.slots[slot{path, i, len(places)}] || m.slots[slot{path, i, 0}] || m.isTime(part)
		switch done = at[1]; {
		case path == "value" && (varies || len(m.asked) > 0 || unicode.IsDigit(rune(part[0]))):
			if name := nameAt(text, at[0]); m.isAsked("value."+name) || varies ||
				unicode.IsDigit(rune(part[0])) && m.isAboutTheRun(name, json.Number(part)) {
				part = m.ignore(describeColumn(name))
			}
		case varies:
			part = m.ignore(path)
		}
		pattern.WriteString(part)
	}
	return anyRun.ReplaceAllString(pattern.String()+text[done:], Any)
}

// nameAt names a place in a line of text: by the NAME= before it, or else by the number of its column.
func nameAt(text string, at int) string {
	if found := label.FindStringSubmatch(text[max(0, at-100):at]); found != nil && !unicode.IsDigit(rune(found[1][0])) {
		return found[1]
	}
	for _, separator := range []string{"\t", "|", ",", ";"} {
		if strings.Contains(text, separator) {
			return strconv.Itoa(strings.Count(text[:at], separator) + 1)
		}
	}
	return strconv.Itoa(len(strings.Fields(text[:at] + "x")))
}

func describeColumn(name string) string {
	if unicode.IsDigit(rune(name[0])) {
		return "column " + name
	}
	return name
}

// isTime finds what two runs may agree on, and a later one would not: a date or a time of day that is in
// no input, or a number that is about now in seconds or their fractions.
func (m *mask) isTime(part string) bool {
	if m.inputs.tokens[part] || !strings.ContainsFunc(part, unicode.IsDigit) {
		return false
	}
	const day = 24 * 60 * 60
	n, err := strconv.ParseFloat(part, 64)
	now := float64(time.Now().Unix())
	for range 4 {
		if err == nil && now-40*day < n && n < now+40*day {
			return true
		}
		n /= 1000
	}
	return timeLike().MatchString(part)
}
