package outputs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

const (
	topic = "invoices"
	count = 6
)

// orders are the inputs of these tests: o-100 and so on, of two customers in turn.
func orders() *outputs.Inputs {
	var all []outputs.Record
	for i := range count {
		value := fmt.Sprintf(`{"order":"o-%d","cents":%d}`, 100+i, 250+37*i)
		key := []string{"ada", "bob"}[i%2]
		all = append(all, outputs.Record{Topic: "orders", Offset: int64(i), Key: key, Value: value})
	}
	return outputs.NewInputs(all)
}

// records takes each text for a value, or for "KEY => VALUE".
func records(topic string, texts ...string) (all []outputs.Record) {
	for i, text := range texts {
		r := outputs.Record{Topic: topic, Offset: int64(i), Value: text, After: count}
		if key, value, keyed := strings.Cut(text, " => "); keyed {
			r.Key, r.Value = key, value
		}
		all = append(all, r)
	}
	return all
}

func wants(texts ...string) (all []outputs.Want) {
	for _, r := range records(topic, texts...) {
		if r.Key == "" {
			r.Key = outputs.Any
		}
		all = append(all, outputs.Want{Topic: topic, Key: r.Key, Value: r.Value, After: count})
	}
	return all
}

func TestARecordIsShownOnOneShortLine(t *testing.T) {
	for text, want := range map[string]string{
		"ada => tea":                    "key ada, value tea",
		"":                              `""`,
		"two\nlines":                    `"two\nlines"`,
		"\x1b[2Jcleared":                `"\x1b[2Jcleared"`,
		"\xff":                          `"\xff"`,
		"a" + strings.Repeat("é", 1000): "a" + strings.Repeat("é", 119) + "...",
	} {
		if got := records(topic, text)[0].String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnOutputIsTracedToItsInput(t *testing.T) {
	for text, want := range map[string]string{
		"invoice for o-103":             "[3]",
		`ada => {"paid":324}`:           "[2]",
		"bob => a letter":               "[1 3 5]",
		"nothing that an input has had": "[]",
	} {
		if got := fmt.Sprint(orders().SourcesOf(wants(text)[0])); got != want {
			t.Errorf("%s comes of %s, not %s", text, got, want)
		}
	}
	early := outputs.Want{Topic: topic, Key: "bob", Value: "a letter", After: 2}
	if got := fmt.Sprint(orders().SourcesOf(early)); got != "[1]" {
		t.Errorf("an output that was there after two inputs comes of %s", got)
	}
}
