package outputs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/outputs"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		match         bool
	}{
		{"tea", "tea", true},
		{"tea", "teapot", false},
		{"<any>", "", true},
		{"o-<any>", "o-17", true},
		{"te<any>", "teapot", true},
		{"<any> for o-1", "invoice 9 for o-1", true},
		{"<any> for o-1", "invoice 9 for o-10", false},
		{"a<any>a", "a", false},
		{"a<any>b<any>c", "a c b", false},
		{"ada => tea", "bob => tea", false},
		{"tea", "bob => tea", true},
		{`{"a":1,"b":2}`, `{ "b": 2, "a": 1, "c": 3 }`, true},
		{`{"a":1,"b":2}`, `{"a":1}`, false},
		{`{"a":1}`, `{"a":"1"}`, false},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
		{`{"a":"<any>"}`, `{"a":{"b":[1]}}`, true},
		{`{"a":{"b":"x<any>"}}`, `{"a":{"b":"xy"}}`, true},
		{`[1,2]`, `[2,1]`, false},
		{`[1,2]`, `[1,2,3]`, false},
		{`{"a":1}`, `{"a":1`, false},
	} {
		if got := outputs.NewMatcher(wants(c.pattern)).Matches(0, records(topic, c.text)[0]); got != c.match {
			t.Errorf("%s matches %s: %t", c.pattern, c.text, got)
		}
	}
	if outputs.NewMatcher(wants("tea")).Matches(0, records("other", "tea")[0]) {
		t.Error("a record of another topic matches")
	}
}

// describe names what is wrong with a run, by the values concerned.
func describe(all []outputs.Want, d outputs.Difference) string {
	var parts []string
	for _, i := range d.Missing {
		parts = append(parts, "missing "+all[i].Value)
	}
	for _, c := range d.Duplicated {
		parts = append(parts, "duplicated "+c.Value)
	}
	for _, r := range d.Unexpected {
		parts = append(parts, "unexpected "+r.Value)
	}
	for _, o := range d.Reordered {
		parts = append(parts, fmt.Sprintf("%s before %s", all[o.Late].Value, all[o.Early].Value))
	}
	return strings.Join(parts, "; ")
}

func TestCompare(t *testing.T) {
	const a, b, c = "ada => o-100", "bob => o-101", "ada => o-102"
	named := []string{topic}
	all := wants(a, b, c)
	plain, once, ordered := outputs.Rules{}, outputs.Rules{Once: named}, outputs.Rules{Ordered: named}
	dead, letter := outputs.Rules{DeadLetter: "dead"}, records("dead", "o-101 failed")
	for name, test := range map[string]struct {
		rules   outputs.Rules
		written []outputs.Record
		want    string
	}{
		"any order":                      {once, records(topic, c, b, a), ""},
		"a loss":                         {plain, records(topic, a, c), "missing o-101"},
		"a repeat does not hide a loss":  {plain, records(topic, a, a, c), "missing o-101"},
		"extras are allowed":             {plain, records(topic, a, b, b, c, "x"), ""},
		"extras with once":               {once, records(topic, a, b, b, c, "x"), "duplicated o-101; unexpected x"},
		"once is for its own topic":      {once, append(records(topic, a, b, c), records("log", "x", "x")...), ""},
		"keys may pass each other":       {ordered, records(topic, b, a, c), ""},
		"a key out of order":             {ordered, records(topic, c, b, a), "o-102 before o-100"},
		"a replay keeps the order":       {ordered, records(topic, a, b, c, a, b, c), ""},
		"a loss is not also a disorder":  {ordered, records(topic, b, c), "missing o-100"},
		"a dead letter excuses":          {dead, append(records(topic, a, c), letter...), ""},
		"but only its own input":         {dead, append(records(topic, a), letter...), "missing o-102"},
		"and only in the topic so named": {plain, append(records(topic, a, c), letter...), "missing o-101"},
	} {
		d := outputs.NewMatcher(all).Compare(test.written, test.rules, orders())
		if got := describe(all, d); got != test.want || d.None() != (got == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLatestGoesByTheLastRecordOfEachKey(t *testing.T) {
	all, rules := wants("ada => 3", "bob => 1"), outputs.Rules{Once: []string{topic}, Latest: []string{topic}}
	for want, written := range map[string][]string{
		"":                        {"ada => 1", "bob => 1", "ada => 1", "ada => 3"},
		"missing 3; unexpected 4": {"ada => 3", "bob => 1", "ada => 4"},
	} {
		d := outputs.NewMatcher(all).Compare(records(topic, written...), rules, orders())
		if got := describe(all, d); got != want {
			t.Errorf("%q: got %q, want %q", written, got, want)
		}
	}
}

// mostPairs tries every way to give wants a record of their own.
func mostPairs(m *outputs.Matcher, want, wants int, left []outputs.Record) int {
	if want == wants {
		return 0
	}
	most := mostPairs(m, want+1, wants, left)
	for i, r := range left {
		if m.Matches(want, r) {
			most = max(most, 1+mostPairs(m, want+1, wants, slices.Delete(slices.Clone(left), i, i+1)))
		}
	}
	return most
}

// A loose pattern that took the only record of a strict one would be a false alarm.
func TestPairingIsAsGoodAsAnyOther(t *testing.T) {
	texts := func(words ...string) *rapid.Generator[[]string] {
		word := rapid.SampledFrom(words)
		text := rapid.Custom(func(t *rapid.T) string { return word.Draw(t, "first") + " " + word.Draw(t, "second") })
		return rapid.SliceOfN(text, 0, 5)
	}
	rapid.Check(t, func(t *rapid.T) {
		all := wants(texts("a", "b", outputs.Any).Draw(t, "wants")...)
		written := records(topic, texts("a", "b", "c").Draw(t, "records")...)
		m := outputs.NewMatcher(all)
		missing, surplus := m.Pair(written)
		most := mostPairs(m, 0, len(all), written)
		if len(all)-len(missing) != most || len(written)-len(surplus) != most {
			t.Fatalf("%d pairs are possible, but %v are missing and %v left over", most, missing, surplus)
		}
	})
}

func TestNearestNamesTheFieldsThatDiffer(t *testing.T) {
	w := wants(`ada => {"order":"o-100","sum":{"cents":250}}`)[0]
	written := records(
		topic,
		`bob => {"order":"o-101","sum":{"cents":287}}`,
		`ada => {"order":"o-100","sum":{"cents":500}}`,
	)
	nearest, fields := outputs.Nearest(w, written)
	if nearest != written[1] || fmt.Sprint(fields) != "[value.sum.cents]" {
		t.Errorf("the nearest is %v, which differs in %v", nearest, fields)
	}
	if nearest, fields := outputs.Nearest(w, written[:1]); fields != nil {
		t.Errorf("%v is taken to be near", nearest)
	}
}
