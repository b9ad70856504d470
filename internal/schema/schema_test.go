package schema

import (
	"cmp"
	"encoding/hex"
	"strings"
	"testing"
)

func mustParse(t testing.TB, format Format, text string, references ...Reference) *Schema {
	t.Helper()
	s, err := Parse(format, text, references)
	if err != nil {
		t.Fatalf("%v in\n%.2000s", err, text)
	}
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %.500v, want %q", err, want)
	}
}

type printCase struct{ text, want, normalized string }

func checkPrints(t *testing.T, format Format, cases []printCase) {
	t.Helper()
	for _, c := range cases {
		s := mustParse(t, format, c.text)
		if s.Text() != c.want {
			t.Errorf("stored as\n%s\nwant\n%s", s.Text(), c.want)
		}
		if want := cmp.Or(c.normalized, c.want); s.Normalized() != want {
			t.Errorf("normalized as\n%s\nwant\n%s", s.Normalized(), want)
		}
		checkRoundTrips(t, s)
	}
}

// checkRoundTrips holds for every schema.
func checkRoundTrips(t *testing.T, s *Schema) {
	t.Helper()
	stored := mustParse(t, s.format, s.Text(), s.references...)
	if stored.Text() != s.Text() || stored.Normalized() != s.Normalized() {
		t.Errorf("\n%s\nis printed again as\n%s\nand normalized as\n%s\nnot\n%s", s.Text(), stored.Text(), stored.Normalized(), s.Normalized())
	}
	normalized := mustParse(t, s.format, s.Normalized(), s.references...)
	if normalized.Text() != s.Normalized() || normalized.Normalized() != s.Normalized() {
		t.Errorf("\n%s\nis printed again as\n%s\nand normalized as\n%s", s.Normalized(), normalized.Text(), normalized.Normalized())
	}
	if serialized := mustParse(t, s.format, s.Serialized(), s.references...); serialized.Normalized() != s.Normalized() {
		t.Errorf("\n%s\nis serialized as\n%s", s.Normalized(), serialized.Normalized())
	}
}

func checkRefusals(t *testing.T, format Format, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, err := Parse(format, text, nil)
		wantError(t, err, want)
	}
}

// verdictCase wants no message, or one with this text.
type verdictCase struct{ reader, writer, want string }

func checkVerdicts(t *testing.T, format Format, cases []verdictCase) {
	t.Helper()
	for _, c := range cases {
		got := strings.Join(Incompatibilities(mustParse(t, format, c.reader), mustParse(t, format, c.writer)), "\n")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("reader %s\nwriter %s\ngot %q, want %q", c.reader, c.writer, got, c.want)
		}
	}
}

type recordCase struct {
	schema, message, json string
	hex, back             string // the payload, and its JSON if that differs
	refusal               string
}

func checkRecords(t *testing.T, format Format, cases []recordCase) {
	t.Helper()
	for _, c := range cases {
		s := mustParse(t, format, c.schema)
		payload, err := s.Encode([]byte(c.json), c.message)
		if c.refusal != "" {
			wantError(t, err, c.refusal)
			continue
		}
		if got := hex.EncodeToString(payload); err != nil || got != c.hex {
			t.Errorf("%s is encoded as %s, %v; want %s", c.json, got, err, c.hex)
		}
		checkWords(t, s, payload)
		if back, err := s.Decode(payload); err != nil || string(back) != cmp.Or(c.back, c.json) {
			t.Errorf("%s is decoded as %s, %v", c.json, back, err)
		}
	}
}
