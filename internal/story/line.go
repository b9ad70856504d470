package story

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Line is one command. Each read takes words from it, and a word that is left over fails the story.
type Line struct {
	story  *Story
	text   string
	unread []string
}

// badLine is the panic that ends a command whose line is wrong.
type badLine struct{ error }

// Failf ends the story because of a mistake in this line.
func (l *Line) Failf(format string, args ...any) { panic(badLine{fmt.Errorf(format, args...)}) }

// Answer prints the answer to this line's request. One that comes during a later command quotes the request.
func (l *Line) Answer(format string, args ...any) {
	request := ""
	if l != l.story.current {
		request = "(" + l.text + ") "
	}
	l.story.Printf("=> %s%s", request, fmt.Sprintf(format, args...))
}

func (l *Line) take(match func(word string) bool) (word string, found bool) {
	i := slices.IndexFunc(l.unread, match)
	if i < 0 {
		return "", false
	}
	word = l.unread[i]
	l.unread = slices.Delete(l.unread, i, i+1)
	return word, true
}

// Word takes the next word, which must be among the choices if any are given.
func (l *Line) Word(choices ...string) string {
	word, found := l.take(func(string) bool { return true })
	if !found {
		l.Failf("a word is missing")
	}
	if len(choices) > 0 && !slices.Contains(choices, word) {
		l.Failf("%q is none of %q", word, choices)
	}
	return word
}

// Rest takes all words that are left.
func (l *Line) Rest() (words []string) {
	words, l.unread = l.unread, nil
	return words
}

// Flag takes a word wherever it stands, and reports whether it was there.
func (l *Line) Flag(name string) bool {
	_, found := l.take(func(word string) bool { return word == name })
	return found
}

// Option takes NAME=VALUE wherever it stands, and returns the value or else the fallback.
func (l *Line) Option(name, fallback string) string {
	if word, found := l.take(func(word string) bool { return strings.HasPrefix(word, name+"=") }); found {
		return word[len(name)+1:]
	}
	return fallback
}

// Settings takes all words that are left, each of which must be NAME=VALUE.
func (l *Line) Settings() map[string]string {
	settings := map[string]string{}
	for _, word := range l.Rest() {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			l.Failf("%q is not NAME=VALUE", word)
		}
		settings[name] = value
	}
	return settings
}

// Int reads a word as a number.
func (l *Line) Int(word string) int32 {
	n, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		l.Failf("%q is not a number", word)
	}
	return int32(n)
}

// Ints reads a word such as 1,2,3.
func (l *Line) Ints(word string) (numbers []int32) {
	for part := range strings.SplitSeq(word, ",") {
		numbers = append(numbers, l.Int(part))
	}
	return numbers
}

// Duration reads a word such as 1m30s.
func (l *Line) Duration(word string) time.Duration {
	d, err := time.ParseDuration(word)
	if err != nil {
		l.Failf("%q is not a duration", word)
	}
	return d
}

// Partition reads a word such as orders/0.
func (l *Line) Partition(word string) (topic string, index int32) {
	topic, number, _ := strings.Cut(word, "/")
	return topic, l.Int(number)
}
