//go:build long

package schema

import (
	"testing"
)

// Each of these schemas stands for a tree of 2^60 values.
func TestLongDoublingSchemasCostLittle(t *testing.T) {
	avroTree := func(leaf, fallback string) string {
		twice := avroRecord("R%[1]d", `{"name":"a","type":"R%[2]d"`+fallback+`},{"name":"b","type":"R%[2]d"`+fallback+`}`)
		return "[" + avroRecord("R0", leaf) + "," + series(60, twice, ",") + "]"
	}
	protobufTree := func(leaf string) string {
		return proto3 + "message M0 {" + leaf + "}" + series(60, "message M%[1]d { M%[2]d a = 1; M%[2]d b = 2; }", "")
	}
	jsonTree := func(leaf string) string {
		const twice = `"d%[1]d":{"anyOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d","title":""}]}`
		return `{"$ref":"#/$defs/d60","$defs":{"d0":{"type":"` + leaf + `"},` + series(60, twice, ",") + "}}"
	}
	empty := avroTree("", "")
	checkVerdicts(t, Avro, []verdictCase{{empty, empty, ""}, {avroTree(avroField("x", `"int"`), ""), empty, "field R0.x"}})
	checkVerdicts(t, Protobuf, []verdictCase{{protobufTree("bool x = 1;"), protobufTree("bytes x = 1;"), "field M0.x"}})
	checkVerdicts(t, JSON, []verdictCase{{jsonTree("number"), jsonTree("integer"), ""}, {jsonTree("null"), jsonTree("string"), "string"}})

	_, err := mustParse(t, Avro, empty).Decode([]byte{120})
	wantError(t, err, "the record is past the limit")
	_, err = Parse(Avro, avroTree("", `,"default":{}`), nil)
	wantError(t, err, "the check is past the limit")
	_, err = mustParse(t, JSON, jsonTree("null")).Encode([]byte("1"), "")
	wantError(t, err, "the check is past the limit")
}
