package steps_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/textfile"
)

// FuzzScript shows that a script is either refused at one of its lines, or prints as text that means the same.
func FuzzScript(f *testing.F) {
	for _, d := range steps.Definitions() {
		f.Add(d.Example)
	}
	for _, s := range steps.Subjects() {
		f.Add("# a check\r\n" + s.Example)
	}
	f.Add("\xff\xfek\x00i\x00l\x00l\x00 \x001\x00")
	f.Add(`produce orders value="a \"b\"" key={"a":1} # why`)
	f.Fuzz(func(t *testing.T, file string) {
		text, err := textfile.Read(strings.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		script, err := steps.Parse("", text)
		if err != nil {
			if at, ok := errors.AsType[*steps.LineError](err); !ok || at.Line < 1 || at.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("the error names no line of the script: %v", err)
			}
			return
		}
		again, err := steps.Parse("", script.String())
		if err != nil || len(again.Steps) != len(script.Steps) {
			t.Fatalf("it prints as %q, which gives %v", script, err)
		}
		for i, step := range script.Steps {
			if diff := cmp.Diff(step.Arguments(), again.Steps[i].Arguments()); diff != "" {
				t.Fatalf("%q changes in print:\n%s", step, diff)
			}
		}
	})
}

// FuzzSeed shows that a line of a seed file is stored as its JSON says, or not at all.
func FuzzSeed(f *testing.F) {
	for _, line := range []string{
		`{"key":"k","value":"v","headers":{"a":null},"partition":0.0,"timestamp":"2023-11-14 22:13:20+0000"}`,
		`{"value":{"id":1}}`, `{"id":1}`, `{" Value ":null}`, `{"key":1,"partition":7}`, `[1]`, `null`, `{"value":"\ud800"`,
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		host, err := steps.NewOffline(core.Options{Brokers: 1})
		if err != nil {
			t.Fatal(err)
		}
		run := func(verb string, arguments ...grammar.Token) error {
			step, err := steps.New(verb, arguments...)
			if err == nil {
				_, err = (&steps.Runner{Host: host}).Step(t.Context(), step, io.Discard)
			}
			return err
		}
		if err := run("topic", grammar.Word("orders"), grammar.Option("message.timestamp.after.max.ms", int64(1)<<62)); err != nil {
			t.Fatal(err)
		}
		stored := 2
		if run("seed", grammar.Word("orders"), grammar.Option("value", "first"), grammar.Option("record", line)) != nil {
			stored = 0
		}
		if err := run("expect", grammar.Word("partition"), grammar.Word("orders/0"), grammar.Option("log-end", stored)); err != nil {
			t.Fatal(err)
		}
		var plain map[string]any
		if record, err := seed.ParseJSON(line); err == nil && utf8.ValidString(line) && json.Unmarshal([]byte(line), &plain) == nil {
			if value, isText := plain["value"].(string); isText && len(plain) == 1 && value != string(record.Value) {
				t.Fatalf("the value is %q, not %q", record.Value, value)
			}
		}
	})
}

func TestSeedTimestampsAsToolsWriteThem(t *testing.T) {
	for _, written := range []string{`1700000000000`, `1700000000000.0`, `"2023-11-14T22:13:20Z"`, `"2023-11-14 22:13:20.000+00"`, `"2023-11-14T23:13:20+0100"`} {
		if r, err := seed.ParseJSON(`{"value":"v","timestamp":` + written + `}`); err != nil || *r.Timestamp != 1_700_000_000_000 {
			t.Errorf("%s gives %v, %v", written, r.Timestamp, err)
		}
	}
	if _, err := seed.ParseJSON(`{"value":"v","timestamp":"2023-11-14 22:13:20"}`); err == nil || !strings.Contains(err.Error(), "time zone") {
		t.Errorf("a date without a zone gives %v", err)
	}
}
