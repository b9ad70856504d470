package outputs_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/outputs"
)

func mustLearn(t *testing.T, inputs *outputs.Inputs, runs ...[]outputs.Record) outputs.Lesson {
	t.Helper()
	lesson, err := outputs.Learn(topic, runs, inputs, nil, false)
	if err != nil || lesson.Blank {
		t.Fatalf("learned %+v, %v", lesson, err)
	}
	return lesson
}

// missing returns the wants that a run lacks.
func missing(lesson outputs.Lesson, run []outputs.Record) (lacking []outputs.Want) {
	for _, i := range outputs.NewMatcher(lesson.Wants).Compare(run, outputs.Rules{}, orders()).Missing {
		lacking = append(lacking, lesson.Wants[i])
	}
	return lacking
}

func TestOutputsWithoutASteadyShapeAreToldApartByWhatTheyHaveFromTheInput(t *testing.T) {
	cents := func(order int) uint64 { return uint64(250 + 37*(order-100)) }
	for name, f := range map[string]format{
		"Protobuf with a text": func(run, o int) string {
			return fmt.Sprintf("\n\x05o-%d2\x08%s", o, noise(run, o)[:8])
		},
		"Protobuf with a varint": func(run, o int) string {
			return fmt.Sprintf("\x08%s\x12\x40%x", binary.AppendUvarint(nil, cents(o)), noise(run, o))
		},
		"Avro": func(run, o int) string {
			return string(binary.AppendVarint(append(noise(run, o)[:8], 0), int64(cents(o))))
		},
		"a struct": func(run, o int) string {
			return string(binary.BigEndian.AppendUint32(noise(run, o)[:8], uint32(cents(o))))
		},
		"a text": func(run, o int) string { return fmt.Sprintf("o-%d %s", o, strings.Repeat("*", 1+run)) },
	} {
		t.Run(name, func(t *testing.T) {
			lesson, trial := mustLearn(t, orders(), f.records(0), f.records(1)), f.records(2)
			if lacking := missing(lesson, trial); lacking != nil {
				t.Errorf("a false alarm: %v", lacking)
			}
			trial[3] = f.records(4)[2]
			if lacking := missing(lesson, trial); len(lacking) != 1 ||
				!slices.Equal(orders().SourcesOf(lacking[0]), []int{3}) {
				t.Errorf("with a repeat of o-102 in place of o-103, it lacks %v", lacking)
			}
		})
	}
}

func TestWhereABundleEndsIsNotCompared(t *testing.T) {
	for in, form := range map[string]struct{ item, separator, whole string }{
		"value.batch.orders": {`{"id":"o-%d"}`, ",", `{"batch":{"orders":[%s]},"v":1}`},
		"value":              {`"o-%d"`, ",", "[%s]"},
		outputs.Lines:        {"o-%d;paid", "\n", "id;state\n%s\n"},
	} {
		bundles := func(groups ...[]int) []outputs.Record {
			var texts []string
			for _, group := range groups {
				var items []string
				for _, order := range group {
					items = append(items, fmt.Sprintf(form.item, 100+order))
				}
				texts = append(texts, fmt.Sprintf(form.whole, strings.Join(items, form.separator)))
			}
			return records(topic, texts...)
		}
		clean := bundles([]int{0, 1, 2}, []int{3, 4, 5})
		lesson := mustLearn(t, orders(), clean, clean)
		split := bundles([]int{5}, []int{0, 1}, []int{1, 2, 3, 4})
		if lacking := missing(lesson, split); lesson.In != in || lacking != nil {
			t.Errorf("for %s, learned %+v, and another split lacks %v", in, lesson, lacking)
		}
		if lacking := missing(lesson, bundles([]int{0, 1, 2}, []int{2, 4, 5})); len(lacking) != 1 ||
			!strings.Contains(lacking[0].Value, "o-103") {
			t.Errorf("for %s, a run without o-103 lacks %v", in, lacking)
		}
	}
}

func TestHeadingsAndFootersAreNoItems(t *testing.T) {
	var texts []string
	for i := range 6 {
		texts = append(texts, fmt.Sprintf(`{"id":"o-%d","quantity":%d}`, 100+i, 1+i))
	}
	inputs := outputs.NewInputs(records("orders", texts...))
	bundles := func(groups ...string) []outputs.Record {
		for i, group := range groups {
			lines := strings.Fields(group)
			groups[i] = fmt.Sprintf("id\n%s\ncount %d", strings.Join(lines, "\n"), len(lines))
		}
		return records(topic, groups...)
	}
	clean := bundles("o-100 o-101 o-102", "o-103 o-104 o-105")
	lesson, err := outputs.Learn(topic, [][]outputs.Record{clean, clean}, inputs, nil, true)
	if err != nil {
		t.Fatal(err)
	}
	matcher, once := outputs.NewMatcher(lesson.Wants), outputs.Rules{Once: []string{topic}}
	if d := matcher.Compare(bundles("o-100 o-101", "o-102 o-103 o-104", "o-105"), once, inputs); !d.None() {
		t.Errorf("a false alarm: %+v", d)
	}
	d := matcher.Compare(bundles("o-100 o-101", "o-101 o-102 o-103 o-104"), once, inputs)
	if len(d.Missing) != 1 || len(d.Duplicated) != 1 {
		t.Errorf("with o-101 twice and no o-105: %+v", d)
	}
}

func TestAListWithinOneInputsOutputIsNoBundle(t *testing.T) {
	f := format(func(_, o int) string { return fmt.Sprintf(`{"order":"o-%d","parts":[287,324]}`, o) })
	if lesson := mustLearn(t, orders(), f.records(0), f.records(1)); lesson.In != "" || len(lesson.Wants) != count {
		t.Errorf("learned %+v", lesson)
	}
}

func TestARepeatMaySkipAStateButNotAnEvent(t *testing.T) {
	for name, c := range map[string]struct {
		values  string // ada's three, and then bob's two
		isState bool
	}{
		"a count": {`1 2 3 1 2`, true},
		"a sum":   {`{"sum":250} {"sum":574} {"sum":972} {"sum":287} {"sum":648}`, true},
		"a count and a mean": {
			`{"n":1,"m":250} {"n":2,"m":287} {"n":3,"m":324.5} {"n":1,"m":288} {"n":2,"m":325}`, true,
		},
		"a list": {
			`["o-100"] ["o-100","o-102"] ["o-100","o-102","o-104"] ["o-101"] ["o-101","o-103"]`, true,
		},
		"amounts that rise": {`250 324 398 287 361`, false},
		"taxes that rise":   {`50 64.8 79.6 57.4 72.2`, false},
		"an order and its count": {
			`{"o":"o-100","n":1} {"o":"o-102","n":2} {"o":"o-104","n":3} {"o":"o-101","n":1} {"o":"o-103","n":2}`, false,
		},
	} {
		run := func(values ...int) []outputs.Record {
			var texts []string
			for _, i := range values {
				texts = append(texts, []string{"ada", "bob"}[i/3]+" => "+strings.Fields(c.values)[i])
			}
			return records(topic, texts...)
		}
		lesson := mustLearn(t, orders(), run(0, 1, 2, 3, 4), run(3, 4, 0, 1, 2))
		if lacking := missing(lesson, run(0, 2, 2, 3, 4)); (lacking == nil) != c.isState {
			t.Errorf("%s: with the last in place of the one before, it lacks %v", name, lacking)
		}
		if missing(lesson, run(0, 1, 1, 3, 4)) == nil {
			t.Errorf("%s: the loss of the last is not seen", name)
		}
	}
}

func TestWhatAKeyMustEndWith(t *testing.T) {
	inputs := outputs.NewInputs(records("orders", `ada => {"id":"o-1","cents":250,"step":"made"}`,
		`ada => {"id":"o-2","cents":0,"step":"paid"}`, `ada => {"id":"o-3","cents":324,"step":"sent"}`,
		`bob => {"id":"o-4","cents":287,"step":"made"}`, `bob => {"id":"o-5","cents":361,"step":"paid"}`,
		`bob => {"id":"o-6","cents":435,"step":"sent"}`))
	const made, paid, sent = `{"mail":"made","n":1} `, `{"mail":"paid","n":2} `, `{"mail":"sent","n":3} `
	for name, c := range map[string]struct{ bob, clean, repeating, losing string }{
		"a sum with a term of 0": {`287 648 1083`, `250 250 574`, `250 500 500 824`, `250 250`},
		"a list": {
			`["o-4"] ["o-4","o-5"]`, `["o-1"] ["o-1","o-2"] ["o-1","o-2","o-3"]`,
			`["o-1","o-2","o-1","o-2","o-3"]`, `["o-1"] ["o-2"] ["o-2","o-2","o-3"]`,
		},
		"events with a sequence number": {made + paid + sent, made + paid + sent, made + made + paid + sent, made + sent},
	} {
		run := func(ada string) []outputs.Record {
			var texts []string
			for _, of := range [][2]string{{"ada", ada}, {"bob", c.bob}} {
				for _, value := range strings.Fields(of[1]) {
					texts = append(texts, of[0]+" => "+value)
				}
			}
			return records(topic, texts...)
		}
		lesson := mustLearn(t, inputs, run(c.clean), run(c.clean))
		if lacking := missing(lesson, run(c.repeating)); lacking != nil {
			t.Errorf("%s: a false alarm: %v", name, lacking)
		}
		if lacking := missing(lesson, run(c.losing)); len(lacking) != 1 {
			t.Errorf("%s: with a loss, it lacks %v", name, lacking)
		}
	}
}

func TestUpsertsThatAreMergedMustEndWithTheLastInput(t *testing.T) {
	changes := func(form string, texts ...string) (all []string) {
		for _, text := range texts {
			key, city, _ := strings.Cut(text, " ")
			if city != "" {
				city = fmt.Sprintf(form, city)
			}
			all = append(all, key+" => "+city)
		}
		return all
	}
	run := func(texts ...string) []outputs.Record { return records(topic, changes(`{"town":%q}`, texts...)...) }
	every := []string{"ada Oslo", "bob Lima", "ada Rome", "cy Pune", "di Bern", "bob"}
	inputs := outputs.NewInputs(records("users", changes(`{"city":%q}`, every...)...))
	lesson := mustLearn(t, inputs, run(every...), run(every[2:]...))
	if lacking := missing(lesson, run(every[1:]...)); lacking != nil {
		t.Errorf("a false alarm: %v", lacking)
	}
	for _, lost := range []int{2, 5} {
		lacking := missing(lesson, run(slices.Delete(slices.Clone(every), lost, lost+1)...))
		if len(lacking) != 1 || !slices.Equal(inputs.SourcesOf(lacking[0]), []int{lost}) {
			t.Errorf("without %q, it lacks %v", every[lost], lacking)
		}
	}
}

func TestSortsGoByFieldsAndTypes(t *testing.T) {
	var sizes []int
	for _, sort := range outputs.Sorts(wants(`{"type":"sale","id":1}`, `{"id":2,"type":"sale"}`,
		`{"type":"refund","id":3}`, `{"type":"sale","id":4,"gift":true}`, "ada => ", "one text", "and another")) {
		sizes = append(sizes, len(sort))
	}
	if !slices.Equal(sizes, []int{2, 1, 1, 1, 2}) {
		t.Errorf("the sorts have %v wants", sizes)
	}
}
