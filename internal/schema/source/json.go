package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind is a JSON type.
type Kind uint8

// The types of JSON.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Value is JSON with its place in the text, the order of its members and the spelling of its numbers.
type Value struct {
	Kind    Kind
	Offset  int    // of its last byte, or of its opening bracket
	Text    string // a string's content, or how another scalar is spelled
	Items   []*Value
	Members []Member
}

// Member is a part of an object. No two have the same key.
type Member struct {
	Key   string
	Value *Value
}

// ParseJSON reads one value. Of two members with one key, the last gives the value, as in Jackson.
func ParseJSON(text string) (*Value, error) {
	if !utf8.ValidString(text) {
		return nil, Errorf("the text is not UTF-8")
	}
	// The decoder's tokens have no reliable offsets in their errors, so the syntax is checked first.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, ErrorAt(text, int(syntax.Offset)-1, "not JSON: %v", syntax)
	}
	r := reader{text, json.NewDecoder(strings.NewReader(text)), MaxValues}
	r.tokens.UseNumber()
	return r.value(0)
}

type reader struct {
	text   string
	tokens *json.Decoder
	values Budget
}

func (r *reader) value(depth int) (*Value, error) {
	token, err := r.tokens.Token()
	if err != nil {
		return nil, err
	}
	if !r.values.Spend(1) {
		return nil, ErrLargeRecord
	}
	v := &Value{Offset: int(r.tokens.InputOffset()) - 1, Text: "null"}
	switch t := token.(type) {
	case bool:
		v.Kind, v.Text = Bool, strconv.FormatBool(t)
	case json.Number:
		v.Kind, v.Text = Number, string(t)
	case string:
		v.Kind, v.Text = String, t
	case json.Delim:
		if depth == MaxDepth {
			return nil, ErrorAt(r.text, v.Offset, "nested deeper than the limit of %d", MaxDepth)
		}
		v.Kind, v.Text = Array, ""
		if t == '{' {
			v.Kind = Object
		}
		return v, r.content(v, depth+1)
	}
	return v, nil
}

func (r *reader) content(v *Value, depth int) error {
	places := map[string]int{}
	for r.tokens.More() {
		var key string
		if v.Kind == Object {
			token, err := r.tokens.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		part, err := r.value(depth)
		if err != nil {
			return err
		}
		if v.Kind == Array {
			v.Items = append(v.Items, part)
		} else if place, repeated := places[key]; repeated {
			v.Members[place].Value = part
		} else {
			places[key] = len(v.Members)
			v.Members = append(v.Members, Member{key, part})
		}
	}
	_, err := r.tokens.Token()
	return err
}

// Str returns a JSON string.
func Str(text string) *Value { return &Value{Kind: String, Text: text} }

// Num returns the JSON number that is spelled so.
func Num(text string) *Value { return &Value{Kind: Number, Text: text} }

// Add appends a member to an object, unless its value is nil.
func (v *Value) Add(key string, value *Value) {
	if value != nil {
		v.Members = append(v.Members, Member{key, value})
	}
}

// Get returns a member's value, or nil.
func (v *Value) Get(key string) *Value {
	for _, m := range v.Members {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// Is reports whether the value is there, and of this kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Rat returns a number exactly, or nil if it is none or has more than MaxDigits.
func (v *Value) Rat() *big.Rat {
	if !v.Is(Number) || len(v.Text) > 2*MaxDigits {
		return nil
	}
	if e := strings.IndexAny(v.Text, "eE"); e >= 0 {
		if exponent, err := strconv.Atoi(v.Text[e+1:]); err != nil || exponent > MaxDigits || exponent < -MaxDigits {
			return nil
		}
	}
	exact, _ := new(big.Rat).SetString(v.Text)
	return exact
}

// Sorted returns a copy in which every object has its keys in order.
func (v *Value) Sorted() *Value {
	sorted := &Value{Kind: v.Kind, Offset: v.Offset, Text: v.Text}
	for _, item := range v.Items {
		sorted.Items = append(sorted.Items, item.Sorted())
	}
	for _, m := range v.Members {
		sorted.Add(m.Key, m.Value.Sorted())
	}
	slices.SortFunc(sorted.Members, ByKey)
	return sorted
}

// ByKey orders members.
func ByKey(a, b Member) int { return strings.Compare(a.Key, b.Key) }

// Depth counts the arrays and objects around the innermost value.
func (v *Value) Depth() int {
	if v.Kind != Array && v.Kind != Object {
		return 0
	}
	deepest := 0
	for _, item := range v.Items {
		deepest = max(deepest, item.Depth())
	}
	for _, m := range v.Members {
		deepest = max(deepest, m.Value.Depth())
	}
	return deepest + 1
}

// Brief describes the value in a message, at a cost that does not grow with it.
func (v *Value) Brief() string {
	switch v.Kind {
	case Array:
		return "an array"
	case Object:
		return "an object"
	case String:
		return strconv.Quote(Brief(v.Text))
	}
	return Brief(v.Text)
}

func (v *Value) String() string { return string(v.Append(nil)) }

// Append prints the value without spaces.
func (v *Value) Append(out []byte) []byte {
	switch v.Kind {
	case String:
		return appendString(out, v.Text)
	case Array:
		out = append(out, '[')
		for i, item := range v.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.Append(out)
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, m := range v.Members {
			if i > 0 {
				out = append(out, ',')
			}
			out = m.Value.Append(append(appendString(out, m.Key), ':'))
		}
		return append(out, '}')
	}
	return append(out, v.Text...)
}

// appendString escapes as Jackson does, which encoding/json cannot be told to. A schema's GUID is a hash of the result.
func appendString(out []byte, text string) []byte {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	out = append(out, '"')
	for _, c := range []byte(text) {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if i := strings.IndexByte(special, c); i >= 0 {
			out = append(out, '\\', letters[i])
		} else {
			out = fmt.Appendf(out, `\u%04X`, c)
		}
	}
	return append(out, '"')
}
