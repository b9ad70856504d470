// Package outputs learns what a service should write from its runs without faults, and compares
// another run with that.
package outputs

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Effects stands for a topic where an output is a line that the effects command printed.
const Effects = "effects"

// Any stands for whatever text or JSON value is in its place.
const Any = "<any>"

// AtStop is the After of an output that the service writes only as it shuts down.
const AtStop = 1<<31 - 1

// Record is an input or an output.
type Record struct {
	Topic      string
	Partition  int32
	Offset     int64
	Key, Value string
	// Headers are their values. They are not compared, and only help to tell an input.
	Headers string
	// After is how many inputs had been fed when it appeared.
	After int
}

// Place says where the record is.
func (r Record) Place() string {
	if r.Topic == Effects {
		return fmt.Sprintf("line %d of the effects", r.Offset+1)
	}
	return fmt.Sprintf("%s/%d offset %d", r.Topic, r.Partition, r.Offset)
}

func (r Record) String() string { return show(r.Key, r.Value) }

// Want is an output that a run must have. Its key and value are patterns: Any matches anything, and a
// JSON object matches one that has more fields. An effect has no key, so there Key only groups for order.
type Want struct {
	Topic, Key, Value string
	// In, if set, makes it an item of a record: one of its Lines, or an element of the JSON list at this path.
	In string
	// After is how many inputs it takes until it is due.
	After int
}

func (w Want) String() string {
	if w.Key == Any || w.Topic == Effects {
		return show("", w.Value)
	}
	return show(w.Key, w.Value)
}

func show(key, value string) string {
	if key == "" {
		return printable(value)
	}
	return "key " + printable(key) + ", value " + printable(value)
}

// printable keeps a user's text short, on one line, and free of a terminal's control codes.
func printable(text string) string {
	const longest = 240
	if len(text) > longest {
		cut := longest
		for cut > longest-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
			cut--
		}
		text = text[:cut] + "..."
	}
	if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool {
		return !strconv.IsPrint(r)
	}) {
		return strconv.Quote(text)
	}
	return text
}
