package schema

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// series joins a text for each number from 1 to n, in which %[1]d is the number and %[2]d the one before.
func series(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("%[1]d", fmt.Sprint(i+1), "%[2]d", fmt.Sprint(i)).Replace(format)
	}
	return strings.Join(parts, separator)
}

func nest(n int, open, core, end string) string {
	return strings.Repeat(open, n) + core + strings.Repeat(end, n)
}

func TestSchemasPastALimitAreRefused(t *testing.T) {
	long := strings.Repeat("n", 900)
	checkRefusals(t, Avro, map[string]string{
		`"int"` + strings.Repeat(" ", MaxSize):                     "larger than the limit of 1 MiB",
		nest(MaxDepth+1, `{"type":"array","items":`, `"int"`, "}"): "line 1: nested deeper than the limit of 200",
		nest(100_000, "[", "", "]"):                                "exceeded max depth",
		avroRecord(long + long):                                    "longer than the limit",
		// Each type is defined at the top, but printed inside the one before.
		"[" + series(80, avroRecord("R%[2]d", avroField("a", `"R%[1]d"`)), ",") + "," + avroRecord("R80") + "]": "nested deeper",
	})
	checkRefusals(t, Protobuf, map[string]string{
		nest(40, "message M {", "", "}"):                    "nesting depth must be less than 32",
		"option (a) = " + nest(2000, "{a:", "1", "}") + ";": "nested deeper",
		"option (a)" + strings.Repeat(".a", 2000) + " = 1;": "nested deeper",
		nest(2, "message "+long+" {", "", "}"):              "longer than the limit",
		strings.Repeat(";", MaxSize):                        "more than the limit of 100000 words",
		strings.Repeat("/**/", 100_001):                     "more than the limit of 100000 words",
		// The normalized form has the full name each time.
		proto3 + "package " + strings.Repeat("p.", 100) + "p; message M {" +
			series(500, "M f%[1]d = %[1]d;", "") + "}": "100000 words",
		proto3 + "message " + long + " { message N {}" + series(1500, "N f%[1]d = %[1]d;", "") + "}": "larger than the limit",
	})
	checkRefusals(t, JSON, map[string]string{
		nest(MaxDepth+1, `{"not":`, "true", "}"):              "nested deeper",
		`{"anyOf":[` + strings.Repeat("{},", 50_000) + "{}]}": "more than the limit of 50000 objects",
		`{"$id":"` + long + long + `"}`:                       "longer than the limit",
	})
	open := strings.Repeat("{", MaxDepth)
	mustParse(t, Protobuf, "// "+open+"\n/* "+open+` */ option java_package = "\"`+open+`" '`+open+"';")
	mustParse(t, JSON, nest(MaxDepth, `{"not":`, "true", "}"))
}

func TestReferencesPastALimitAreRefused(t *testing.T) {
	s := mustParse(t, JSON, "true")
	for i := range MaxReferences / 2 { // a ladder, with 2^50 ways to its foot
		s = mustParse(t, JSON, "true", Reference{fmt.Sprint("a", i), s}, Reference{fmt.Sprint("b", i), s})
	}
	_, err := Parse(JSON, "true", []Reference{{"c", s}})
	wantError(t, err, "more than the limit of 100 schemas")

	large := mustParse(t, JSON, `{"title":"`+strings.Repeat("x", MaxSize-12)+`"}`)
	_, err = Parse(JSON, "true", []Reference{{"a", large}, {"b", large}, {"c", large}, {"d", large}})
	wantError(t, err, "larger than the limit of 4 MiB")

	_, err = Parse(Avro, `"int"`, []Reference{{"a", s}})
	wantError(t, err, `the reference "a" is JSON, not AVRO`)

	s, err = Parse(Protobuf, proto3, nil)
	for i := 0; err == nil; i++ {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		s, err = Parse(Protobuf, fmt.Sprintf("import public %q; import public %q;", a, b), []Reference{{a, s}, {b, s}})
	}
	wantError(t, err, "public imports add up to more than the limit")
}

// Rings of 100 and 101 types meet in 10,100 pairs, each inside the one before.
func TestAnEndlessComparisonIsNoPass(t *testing.T) {
	ring := func(n int) string {
		return `{"$ref":"#/d0",` + series(n, `"d%[2]d":{"items":{"$ref":"#/d%[1]d"}}`, ",") + fmt.Sprintf(`,"d%d":{"items":{"$ref":"#/d0"}}}`, n)
	}
	checkVerdicts(t, JSON, []verdictCase{{ring(99), ring(100), "cannot be compared"}, {ring(9), ring(10), ""}})
}

func TestProtobufPayloadsPastALimitAreRefused(t *testing.T) {
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	var deep, deepInAny []byte
	for range MaxDepth {
		deep = field(2, deep)
		deepInAny = field(1, append(field(1, []byte("/shop.Event")), field(2, deepInAny)...))
	}
	for _, body := range [][]byte{deep, deepInAny} {
		_, err := mustParse(t, Protobuf, protobufOrder).Decode(append([]byte{2, 2}, body...))
		wantError(t, err, "nested deeper")
	}
	wide := mustParse(t, Protobuf, proto3+"message M { repeated M m = 1001;"+series(1000, "bool f%[1]d = %[1]d;", "")+"}")
	_, err := wide.Decode(append([]byte{0}, bytes.Repeat(field(1001, nil), 2000)...))
	wantError(t, err, "the record is past the limit")
	_, err = wide.Decode(make([]byte, MaxPayload+1))
	wantError(t, err, "the record is past the limit")
}

// The files and the server hold valid schemas, so a schema that reached them would be accepted.
func TestNoSchemaReadsAFileOrFetchesAURL(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	folder := t.TempDir()
	t.Chdir(folder)
	for name, text := range map[string]string{"other.json": "{}", "other.proto": proto3, "Other.avsc": avroRecord("Other")} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	folder = filepath.ToSlash(folder)
	for _, place := range []string{"", "./", folder + "/", "file://" + folder + "/", server.URL + "/"} {
		checkRefusals(t, JSON, map[string]string{
			`{"$ref":"` + place + `other.json"}`:                           "no reference has this name",
			`{"$id":"` + place + `own.json","not":{"$ref":"other.json"}}`:  "no reference has this name",
			`{` + draft2020 + `"$dynamicRef":"` + place + `other.json#a"}`: "no reference has this name",
		})
		checkRefusals(t, Protobuf, map[string]string{`import "` + place + `other.proto";`: "no reference has this name"})
		checkRefusals(t, Avro, map[string]string{`"` + place + `Other"`: "is not defined"})
		if _, err := mustParse(t, JSON, `{"$schema":"`+place+`other.json"}`).Encode([]byte("1"), ""); err != nil {
			t.Error(err)
		}
		_, err := mustParse(t, Protobuf, protobufOrder).Encode([]byte(`{"any":{"@type":"`+place+`Other"}}`), "Event")
		wantError(t, err, "unable to resolve")
	}
	if n := requests.Load(); n != 0 {
		t.Errorf("the server got %d requests", n)
	}
}
