package grammar

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/suggest"
)

// Args hands a step's arguments to its parser. It keeps the first error, so parsers need not check.
type Args struct {
	tokens  []Token // as they were written
	words   []string
	options []Token
	asked   []string // the options that the parser knows
	err     error
}

// NewArgs sorts a step's arguments into words and options.
func NewArgs(tokens []Token) *Args {
	a := &Args{tokens: tokens}
	for _, t := range tokens {
		if t.Key == "" {
			a.words = append(a.words, t.Value)
		} else {
			a.options = append(a.options, Token{strings.ToLower(t.Key), t.Value})
		}
	}
	return a
}

// Tokens returns all the arguments as they were written, whether taken or not.
func (a *Args) Tokens() []Token { return a.tokens }

// Words returns the words that are left, and takes none.
func (a *Args) Words() []string { return a.words }

// Options returns the options that are left, and takes none.
func (a *Args) Options() []Token { return a.options }

// TakeWords takes each word for which take returns true.
func (a *Args) TakeWords(take func(word string) bool) { a.words = slices.DeleteFunc(a.words, take) }

// TakeOptions takes each option for which take returns true.
func (a *Args) TakeOptions(take func(Token) bool) { a.options = slices.DeleteFunc(a.options, take) }

// Offer lets an option that TakeOptions reads be suggested for a misspelt one.
func (a *Args) Offer(key string) { a.asked = append(a.asked, key) }

// CheckLength keeps out of the cluster a name or a setting that no reply could carry.
func CheckLength(text string) error {
	if len(text) > math.MaxInt16 {
		return fmt.Errorf("it is longer than %d bytes, the most that a Kafka string holds", math.MaxInt16)
	}
	return nil
}

// RefuseLongNames applies CheckLength. It spares records and schemas, which are not strings on the wire.
func (a *Args) RefuseLongNames() {
	for _, t := range a.tokens {
		isRecord := slices.Contains([]string{"key", "keys", "value", "values", "record", "text"}, strings.ToLower(t.Key))
		if err := CheckLength(t.Value); err != nil && !isRecord {
			a.Failf("%s: %w", cmp.Or(Shorten(t.Key), "a word"), err)
		}
	}
}

// Failf rejects the step.
func (a *Args) Failf(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

// Finish returns the first error. An argument that nobody took is one.
func (a *Args) Finish() error {
	if len(a.options) > 0 {
		a.unknownOption(a.options[0].Key)
	}
	if len(a.words) > 0 {
		if word := a.words[0]; strings.HasPrefix(word, "=") || slices.Contains(a.asked, strings.ToLower(word)) {
			a.Failf("unexpected word %q; write an option as KEY=VALUE, without spaces", Shorten(word))
		}
		a.Failf("unexpected word %q", Shorten(a.words[0]))
	}
	return a.err
}

func (a *Args) unknownOption(key string) {
	if len(a.asked) == 0 {
		a.Failf("unknown option %q; this step has none", Shorten(key))
	}
	a.Failf("unknown option %q%s", Shorten(key), suggest.Hint(key, a.asked))
}

// HasWord reports whether any word is left.
func (a *Args) HasWord() bool { return len(a.words) > 0 }

// Word takes the next word. what names it in the error if there is none.
func (a *Args) Word(what string) string {
	if len(a.words) == 0 {
		a.Failf("%s is missing", what)
		return ""
	}
	word := a.words[0]
	a.words = a.words[1:]
	return word
}

// Flag takes a fixed word, wherever it stands, and reports whether it was there.
func (a *Args) Flag(word string) bool {
	i := slices.IndexFunc(a.words, func(w string) bool { return strings.EqualFold(w, word) })
	if i >= 0 {
		a.words = slices.Delete(a.words, i, i+1)
	}
	return i >= 0
}

// PartitionName is TOPIC/P.
type PartitionName struct {
	Topic string
	Index int32
}

func (p PartitionName) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }

// Partition takes a word of the form TOPIC/P.
func (a *Args) Partition() PartitionName {
	return a.AsPartition(a.Word("a partition such as orders/0"))
}

// AsPartition reads a text that is already taken as TOPIC/P.
func (a *Args) AsPartition(word string) PartitionName {
	topic, index, _ := strings.Cut(word, "/")
	n, err := strconv.ParseUint(index, 10, 31)
	if err != nil || topic == "" {
		a.Failf("%q is not a partition; write TOPIC/P, such as %s/0", Shorten(word), Shorten(topic))
	}
	return PartitionName{topic, int32(n)}
}

// Duration takes a word such as 10s.
func (a *Args) Duration() time.Duration { return a.duration(a.Word("a duration such as 10s")) }

// LastDuration takes the last word as a duration, for steps in which a list comes before it.
func (a *Args) LastDuration() time.Duration {
	if len(a.words) < 2 {
		a.Failf("a broker and a duration such as 10s are needed")
		return 0
	}
	last := a.words[len(a.words)-1]
	a.words = a.words[:len(a.words)-1]
	return a.duration(last)
}

// LastSignedDuration is LastDuration for one that may begin with a minus sign.
func (a *Args) LastSignedDuration() time.Duration {
	if last := len(a.words) - 1; last > 0 {
		for _, minus := range []string{"-", "\u2212"} {
			if rest, negative := strings.CutPrefix(a.words[last], minus); negative {
				a.words[last] = rest
				return -a.LastDuration()
			}
		}
	}
	return a.LastDuration()
}

func (a *Args) duration(text string) time.Duration {
	var total time.Duration
	valid := text != ""
	add := func(part string, unit time.Duration) {
		d, err := time.ParseDuration(part)
		valid = valid && err == nil && d >= 0 && d <= (math.MaxInt64-total)/unit
		total += d * unit
	}
	rest := strings.ToLower(text)
	if days, after, ok := strings.Cut(rest, "d"); ok && !strings.ContainsAny(days, "hms") {
		add(days+"h", 24)
		rest = after
	}
	if rest != "" {
		add(rest, 1)
	}
	if !valid {
		a.Failf("%q is not a duration; write a number and a unit, such as 500ms, 10s, 5m, 2h or 7d", Shorten(text))
	}
	return total
}

// Alias lets an option be written in other ways too.
func (a *Args) Alias(key string, others ...string) {
	for i, t := range a.options {
		if slices.Contains(others, t.Key) {
			a.options[i].Key = key
		}
	}
}

// All takes every value of an option that may be repeated.
func (a *Args) All(key string) (values []string) {
	a.Offer(key)
	a.TakeOptions(func(t Token) bool {
		if t.Key == key {
			values = append(values, t.Value)
		}
		return t.Key == key
	})
	return values
}

// Lookup takes an option, and reports whether it was given.
func (a *Args) Lookup(key string) (string, bool) {
	values := a.All(key)
	if len(values) == 0 {
		return "", false
	}
	if len(values) > 1 {
		a.Failf("%s is given twice", key)
	}
	return values[0], true
}

// Text takes an option.
func (a *Args) Text(key, fallback string) string {
	if value, ok := a.Lookup(key); ok {
		return value
	}
	return fallback
}

// Filled takes an option that must not be empty if it is given.
func (a *Args) Filled(key string) string {
	value, ok := a.Lookup(key)
	if ok && value == "" {
		a.Failf("%s is empty; give it a value or leave it out", key)
	}
	return value
}

// Int takes an option that is a whole number from least to most.
func (a *Args) Int(key string, fallback, least, most int64) int64 {
	value, ok := a.Lookup(key)
	if !ok {
		return fallback
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < least || n > most {
		a.Failf("%s must be a whole number from %d to %d, not %q", key, least, most, Shorten(value))
	}
	return n
}

// Span takes an option that is a duration.
func (a *Args) Span(key string, fallback time.Duration) time.Duration {
	if value, ok := a.Lookup(key); ok {
		return a.duration(value)
	}
	return fallback
}

// Choice takes an option that is one of some words, in any letter case.
func (a *Args) Choice(key, fallback string, choices ...string) string {
	value, ok := a.Lookup(key)
	if !ok {
		return fallback
	}
	if value = strings.ToLower(value); !slices.Contains(choices, value) {
		a.Failf("%s must be one of %s, not %q", key, strings.Join(choices, ", "), Shorten(value))
	}
	return value
}

// Switch takes an option that is on or off. Its bare name is on.
func (a *Args) Switch(key string, fallback bool) bool {
	value := a.Choice(key, "", "on", "off", "true", "false", "yes", "no", "1", "0")
	if value == "" {
		return a.Flag(key) || fallback
	}
	return slices.Contains([]string{"on", "true", "yes", "1"}, value)
}

// IDs takes an option that lists broker ids, or returns nil.
func (a *Args) IDs(key string) []int32 {
	if value, ok := a.Lookup(key); ok {
		return a.AsIDs(value)
	}
	return nil
}

// AsIDs reads a text that is already taken as a list of broker ids.
func (a *Args) AsIDs(list string) (ids []int32) {
	for word := range strings.SplitSeq(list, ",") {
		id, err := strconv.ParseUint(strings.TrimSpace(word), 10, 31)
		if err != nil {
			a.Failf("%q is not a list of broker ids such as 1,2,3", Shorten(list))
		}
		ids = append(ids, int32(id))
	}
	return ids
}

// Settings takes all the options that are left as Kafka settings. A broker setting may have the form ID:NAME.
func (a *Args) Settings(catalog *config.Catalog) config.Values {
	values := config.Values{}
	for _, t := range a.options {
		name := t.Key
		if _, rest, ok := strings.Cut(name, ":"); ok && catalog == config.Brokers {
			name = rest
		}
		if _, twice := values[t.Key]; twice {
			a.Failf("%s is given twice", t.Key)
		}
		if name == config.ReleaseOption && name != t.Key {
			if _, err := release.Find(t.Value); err != nil {
				a.Failf("%w", err)
			}
		} else if err := catalog.Check(config.Values{name: t.Value}); err != nil {
			if catalog.Find(name) == nil && !strings.Contains(name, ".") && len(a.asked) > 0 {
				a.unknownOption(name)
			}
			a.Failf("%w", err)
		}
		values[t.Key] = t.Value
	}
	a.options = nil
	return values
}
