// Package grammar is the language of steps without its vocabulary: how a line splits into words and options, how a
// parser takes them, and how they are printed, with or without their secrets. It knows no cluster.
package grammar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Token is a word, or an option if it has a key.
type Token struct{ Key, Value string }

// Word makes a word of any value.
func Word(value any) Token { return Token{Value: fmt.Sprint(value)} }

// Option makes a key=value option.
func Option(key string, value any) Token { return Token{Key: key, Value: fmt.Sprint(value)} }

// Argument reads a token that a shell has already unquoted.
func Argument(text string) Token {
	if key, value, ok := strings.Cut(text, "="); ok && key != "" && !strings.ContainsFunc(key, needsQuotes) {
		return Token{Key: key, Value: value}
	}
	return Token{Value: text}
}

func needsQuotes(r rune) bool {
	return r == '"' || r == '#' || r == utf8.RuneError || unicode.IsSpace(r) || !unicode.IsPrint(r)
}

func (t Token) String() string {
	value := t.Value
	bare := value
	if t.Key != "" && strings.HasPrefix(value, "{") { // JSON reads better without escapes
		bare = strings.ReplaceAll(value, `"`, "")
	}
	if strings.ContainsFunc(bare, needsQuotes) || t.Key == "" && (value == "" || strings.Contains(value, "=")) {
		value = strconv.Quote(value)
	}
	if t.Key == "" {
		return value
	}
	return t.Key + "=" + value
}

// Tokenize splits a line. A # at the start of a token begins a comment.
func Tokenize(line string) ([]Token, error) {
	var tokens []Token
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || line[0] == '#' {
			return tokens, nil
		}
		var t Token
		end := strings.IndexFunc(line, func(r rune) bool { return r == '=' || r == '"' || unicode.IsSpace(r) })
		if end > 0 && line[end] == '=' {
			t.Key, line = line[:end], line[end+1:]
		}
		var err error
		if t.Value, line, err = readValue(line); err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
	}
}

// readValue reads up to the next space. Quotes count only at the start, so that value={"a":1} stays as it is.
func readValue(text string) (value, rest string, err error) {
	if strings.HasPrefix(text, "“") {
		return "", "", errors.New(`“ is a typographic quote; use the plain one, "`)
	}
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
			return text[:end], text[end:], nil
		}
		return text, "", nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", fmt.Errorf(`%s has no closing quote, or a backslash that should be written \\`, Shorten(text))
	}
	rest = text[len(quoted):]
	if r, _ := utf8.DecodeRuneInString(rest); rest != "" && !unicode.IsSpace(r) {
		return "", "", fmt.Errorf(`a space must follow %s; write a quote inside quotes as \"`, Shorten(quoted))
	}
	value, err = strconv.Unquote(quoted)
	return value, rest, err
}

// Print joins a verb and its arguments into a line.
func Print(verb string, arguments ...Token) string {
	var line strings.Builder
	line.WriteString(verb)
	for _, t := range arguments {
		line.WriteByte(' ')
		line.WriteString(t.String())
	}
	return line.String()
}

// Shorten keeps a long line from flooding a message or the trace.
func Shorten(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// OpensQuote reports a single quote that the text starts with and does not close, as if for a shell.
func OpensQuote(text string) bool {
	return strings.HasPrefix(text, "'") && strings.Count(text, "'") == 1
}
