package schema

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ksim/ksim/internal/serde"
)

// checkWords fails if a search that glances at a payload would miss a word of its JSON. It reports whether the
// payload decodes, and a glance is enough for it.
func checkWords(t *testing.T, s *Schema, payload []byte) bool {
	t.Helper()
	seen, ok := s.AppendWords(slices.Clone(payload), payload)
	json, err := s.Decode(payload)
	if !ok || err != nil {
		return false
	}
	for _, word := range serde.Words(json) {
		if !bytes.Contains(bytes.ToLower(seen), bytes.ToLower(word)) {
			t.Fatalf("%x is %s, and %q is not in %q", payload, json, word, seen)
		}
	}
	return true
}

func TestAGlanceSeesEachWordOfARecordAndOfThoseThatDifferInAByte(t *testing.T) {
	const text = `"text":"Ärger\n\"x\" \\ y"`
	for format, c := range map[Format]struct{ schema, json string }{
		Avro: {
			avroRecord("R", avroField("text", `"string"`), avroField("n", `"long"`), avroField("on", `"boolean"`),
				avroField("small", `"float"`), avroField("wide", `"double"`), avroField("raw", `"bytes"`),
				avroField("state", `{"type":"enum","name":"State","symbols":["NEW","PAID"]}`),
				avroField("price", `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`),
				avroField("tags", `{"type":"map","values":{"type":"array","items":["null","int","string"]}}`)),
			`{` + text + `,"n":-12345,"on":true,"small":0.1,"wide":129.95,"raw":"é","state":"PAID","price":12.5,` +
				`"tags":{"a\tb":[null,{"int":7},{"string":"s"}]}}`,
		},
		Protobuf: {
			proto3 + `import "google/protobuf/timestamp.proto";
			message R {
				string text = 1; int32 a = 2; sint32 b = 3; sint64 c = 4; uint32 d = 5; fixed64 e = 6; sfixed32 f = 7;
				repeated int64 many = 8; bool on = 9; float small = 10; double wide = 11; bytes raw = 12;
				State state = 13; google.protobuf.Timestamp at = 14; map<sint32, Part> parts = 15;
			}
			message Part { State inner = 1; uint64 count = 2; }
			enum State { NEW = 0; PAID = 1; }`,
			`{` + text + `,"a":-2,"b":-3,"c":-4,"d":5,"e":6,"f":-7,"many":[8,-9],"on":true,"small":0.1,"wide":129.95,` +
				`"raw":"/+8=","state":"PAID","at":"2024-05-06T07:08:09.120Z","parts":{"-1":{"count":77}}}`,
		},
		JSON: {`{}`, `{` + text + `,"n":1.50,"list":[true,null],"path":"a//u0041"}`},
	} {
		s := mustParse(t, format, c.schema)
		payload, err := s.Encode([]byte(c.json), "")
		if err != nil || !checkWords(t, s, payload) {
			t.Fatalf("a glance is not enough for the %s record: %v", format, err)
		}
		for i := range payload {
			for _, b := range []byte{0, 1, 2, 8, 0x12, '\\', 0x7f, 0xff, payload[i] + 1, payload[i] - 8} {
				checkWords(t, s, slices.Replace(slices.Clone(payload), i, i+1, b))
			}
		}
	}
}
