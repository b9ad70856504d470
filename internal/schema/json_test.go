package schema

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
)

var jsonPrints = []printCase{
	{
		text:       "\ufeff{\r\n \"type\": \"object\", \"properties\": {\"b\": {\"maximum\": 1.50}, \"a\": {\"title\": \"\\u00e9<\"}}}",
		want:       `{"type":"object","properties":{"b":{"maximum":1.50},"a":{"title":"é<"}}}`,
		normalized: `{"properties":{"a":{"title":"é<"},"b":{"maximum":1.50}},"type":"object"}`,
	},
	{text: " true\n", want: "true"},
	{text: `{"pattern":"^(?!a)[(]"}`, want: `{"pattern":"^(?!a)[(]"}`},
}

func TestJSONSchemaIsMinified(t *testing.T) { checkPrints(t, JSON, jsonPrints) }

func TestBadJSONSchemaIsRefusedWithItsLine(t *testing.T) {
	checkRefusals(t, JSON, map[string]string{
		"{\n\"type\" \"string\"}":                       "line 2: not JSON",
		"{\"properties\":{\n\"a\":{\"type\":\"int\"}}}": `line 2: "int" is no type`,
		"{\"items\":\n\n\"string\"}":                    "line 3: a schema is an object, true or false",
		"{\n\"$ref\":\"#/definitions/x\"}":              `line 2: $ref "#/definitions/x": nothing is there`,
		`{"type":null}`:                                 "a name in quotes",
		`{"required":true}`:                             `"required" must be an array`,
		`{"maxLength":1.5}`:                             "whole number",
		`{"minimum":1e999999}`:                          "limit of 1000 digits",
		`{"multipleOf":0}`:                              "more than 0",
		`{` + draft2020 + `"items":[{}]}`:               "takes no array",
		`{"pattern":"(a"}`:                              "do not match",
	})
}

func TestJSONSchemaReferences(t *testing.T) {
	money := func(typ string) Reference {
		return Reference{"types/money.json", mustParse(t, JSON, `{"definitions":{"a/b":{"type":"`+typ+`"}}}`)}
	}
	line := mustParse(t, JSON, `{"$id":"https://shop.example/line","properties":{
		"cents":{"$ref":"types/money.json#/definitions/a~1b"}}}`, money("integer"))
	const order = `{"$id":"https://shop.example/order","title":"Order","items":{"$ref":"line"}}`
	s := mustParse(t, JSON, order, Reference{"line.json", line})
	_, err := s.Encode([]byte(`[{"cents":1},{"cents":1.5}]`), "")
	wantError(t, err, "field [1].cents: 1.5 is no integer")
	got := Incompatibilities(s, mustParse(t, JSON, order, Reference{"line.json", line}, money("number")))
	if want := "field [].cents: the reader's integer cannot read the writer's number"; strings.Join(got, "") != want {
		t.Errorf("%s: got %q, want %q", s.Name(), got, want)
	}
}

const draft2020 = `"$schema":"https://json-schema.org/draft/2020-12/schema",`

func TestJSONSchemaCompatibility(t *testing.T) {
	open := func(properties, rest string) string {
		return `{"type":"object","properties":{` + properties + `}` + rest + `}`
	}
	closed := func(properties, rest string) string { return open(properties, `,"additionalProperties":false`+rest) }
	a := func(schema string) string { return open(`"a":`+schema, "") }
	const text, required = `"a":{"type":"string"}`, `,"required":["a"]`
	checkVerdicts(t, JSON, []verdictCase{
		{open(text, ""), open("", ""), "field a: the reader constrains it, and the writer allows any value there"},
		{a(`{"title":"t"}`), open("", ""), ""},
		{open("", ""), open(text, required), ""},
		{closed(text, ""), closed("", ""), ""},
		{closed(text, required), closed("", ""), "field a: the reader requires it"},
		{closed(`"a":{"type":"string","default":""}`, required), closed("", ""), ""},
		{open(text, required), open(text, ""), "field a: the reader requires it"},
		{closed("", ""), closed(text, ""), "field a: the writer has it, and the reader does not allow it"},
		{closed("", ""), open("", ""), `the reader has "additionalProperties": false`},
		{open(text, ""), open("", `,"additionalProperties":{"type":"string"}`), ""},
		{open(text, ""), open("", `,"patternProperties":{"^a":{"type":"null"}}`), "field a: the reader's string cannot"},
		{`{` + draft2020 + open(text, "")[1:], `{` + draft2020 + open("", `,"unevaluatedProperties":false`)[1:], ""},
		{open("", `,"dependencies":{"a":["b"]}`), open("", ""), "field a: with it, the reader requires b"},
		{a(`{"type":"number"}`), a(`{"type":"integer","minimum":0}`), ""},
		{a(`{"type":"number","multipleOf":0.1}`), a(`{"type":"number","multipleOf":0.3}`), ""},
		{a(`{"type":"number","minimum":1}`), a(`{"type":"number","minimum":0}`), "field a: the reader has minimum 1, and the writer has 0"},
		{a(`{"type":"string","maxLength":1}`), a(`{"type":"string"}`), "the writer has none"},
		{a(`{"type":"string","pattern":"x"}`), a(`{"type":"string","pattern":"y"}`), "the pattern x"},
		{a(`{"type":"string","enum":["x","y"]}`), a(`{"enum":["x"],"type":"string"}`), ""},
		{a(`{"type":"string","enum":["x"]}`), a(`{"type":"string","enum":["x","y"]}`), `field a: the reader does not allow the value "y"`},
		{a(`{"type":"string"}`), a(`{"type":"string","enum":["x"]}`), ""},
		{a(`{"type":["null","string"]}`), a(`{"type":"string"}`), ""},
		{a(`{"type":"string"}`), a(`{"type":["null","string"]}`), "field a: the reader's string cannot read the writer's anyOf(null, string)"},
		{`{"oneOf":[{"type":"number"},{"type":"integer"}]}`, `{"oneOf":[{"type":"integer"},{"type":"number"}]}`, ""},
		{`{"oneOf":[{"type":"null"}]}`, `{"oneOf":[{"type":"null"},{"type":"string"}]}`, "the reader has 1 alternatives"},
		{`{"not":{"type":"integer"}}`, `{"not":{"type":"number"}}`, ""},
		{`{"not":{"type":"number"}}`, `{"not":{"type":"integer"}}`, "excludes more"},
		{`{"items":[{},{"type":"null"}]}`, `{"items":[{}]}`, "field [1]: the reader constrains it"},
		{`{"items":[{},{"type":"null"}]}`, `{"items":[{}],"additionalItems":false}`, ""},
		{`{"type":"array","uniqueItems":true}`, `{"type":"array"}`, "unique items"},
		{a(`{"$ref":"#"}`), a(`{"$ref":"#"}`), ""},
	})
}

func TestEachDraftIsTakenApartAsConfluentDoes(t *testing.T) {
	modern := func(keywords string) string { return `{` + draft2020 + keywords + `}` }
	const unnumbered, draft6 = `{"$schema":"http://json-schema.org/schema#",`, `{"$schema":"http://json-schema.org/draft-06/schema#",`
	const colours, closed = `"type":"string","enum":["red"]`, `"additionalProperties":false`
	const nullByDefault = closed + `,"required":["a"],"properties":{"a":{"type":"null","default":null}}`
	checkVerdicts(t, JSON, []verdictCase{
		{`{"type":"integer","format":"int64"}`, `{"type":"integer"}`, "allOf(integer, string) cannot read"},
		{modern(`"type":"integer","format":"int64"`), modern(`"type":"integer"`), ""},
		{`{"type":"object"}`, `{"properties":{}}`, ""},
		{modern(`"type":"object"`), modern(`"properties":{}`), "cannot read"},
		{modern(`"type":"null","then":{}`), modern(`"type":"null"`), ""},
		{draft6 + `"type":"null","if":{}}`, `{"type":"null"}`, ""},
		{unnumbered + `"minimum":0,"exclusiveMinimum":true}`, `{"minimum":1}`, ""},
		{`{"anyOf":[{"type":"null"},{` + colours + `}]}`, `{` + colours + `}`, "no part of the reader's"},
		{modern(`"anyOf":[{"type":"null"},{` + colours + `}]`), modern(colours), ""},
		{modern(`"oneOf":[{"type":"string","const":"a"},{"type":"string","const":"b"}]`),
			modern(`"oneOf":[{"type":"string"},{"const":"b"},{"const":"a"}]`), ""},
		{`{"type":"null"}`, `{"anyOf":[{"type":"null"},{"type":"null"}]}`, "cannot read"},
		{`{` + nullByDefault + `}`, `{` + closed + `}`, ""},
		{modern(nullByDefault), modern(closed), "requires it without a default"},
		{`{"type":"array","contains":{}}`, `{"type":"array"}`, ""},
		{modern(`"type":"array","contains":{}`), modern(`"type":"array"`), "minContains 1"},
		{`{"items":{},"additionalItems":false}`, `{"items":{}}`, ""},
		{`{"$ref":"#/$defs/a","definitions":{"a":{"type":"null"}}}`, `{"type":"string"}`, "null cannot read"},
	})
}

// The first branch fails only after y has passed on the strength of it.
func TestNoVerdictRestsOnACycleThatFails(t *testing.T) {
	const definitions = `"definitions":{"x":{"properties":{"y":{"$ref":"#/definitions/y"},"z":{"type":"%s"}}},
		"y":{"properties":{"x":{"$ref":"#/definitions/x"}}}}`
	const text = `{"properties":{"a":%s,"b":{"$ref":"#/definitions/y"}},` + definitions + `}`
	checkVerdicts(t, JSON, []verdictCase{{
		fmt.Sprintf(text, `{"anyOf":[{"$ref":"#/definitions/x"},{}]}`, "null"),
		fmt.Sprintf(text, `{"$ref":"#/definitions/x"}`, "string"),
		"field b.x.z: the reader's null cannot read the writer's string",
	}})
}

func TestJSONRecords(t *testing.T) {
	const order = `{"required":["id"],"additionalProperties":false,"properties":{"id":{"type":"integer","exclusiveMinimum":0},
		"code":{"pattern":"^\\u00e9+$","maxLength":2},"tags":{"uniqueItems":true,"contains":{"const":1}},
		"ship":{"oneOf":[{"type":"null"},{"type":"object","properties":{"by":{"enum":["air"]}}}]}}}`
	const sealed = `{` + draft2020 + `"unevaluatedProperties":false,"if":{"required":["a"]},
		"then":{"properties":{"a":true,"b":{"prefixItems":[{"multipleOf":0.1}],"items":false}}}}`
	spelled := func(text string) string { return hex.EncodeToString([]byte(text)) }
	checkRecords(t, JSON, []recordCase{
		{schema: order, json: `{"id": 1.0, "code": "éé"}`, hex: spelled(`{"id":1.0,"code":"éé"}`), back: `{"code":"éé","id":1.0}`},
		{schema: order, json: `{}`, refusal: "lacks the required field id"},
		{schema: order, json: `{"id":0}`, refusal: "field id: 0 breaks exclusiveMinimum 0"},
		{schema: order, json: `{"id":1,"x":2}`, refusal: "field x: 2 is not allowed"},
		{schema: order, json: `{"id":1,"code":"e"}`, refusal: `field code: "e" does not match`},
		{schema: order, json: `{"id":1,"code":"ééé"}`, refusal: "breaks maxLength 2"},
		{schema: order, json: `{"id":1,"tags":[1,1.0]}`, refusal: "field tags[1]: 1.0 is repeated"},
		{schema: order, json: `{"id":1,"tags":[2]}`, refusal: "has no item"},
		{schema: order, json: `{"id":1,"ship":{"by":"sea"}}`, refusal: `field ship.by: "sea" is not in the enum`},
		{schema: order, json: `{"id":1}`, message: "M", refusal: "only Protobuf"},
		{schema: sealed, json: `{"a":1,"b":[0.3]}`, hex: spelled(`{"a":1,"b":[0.3]}`)},
		{schema: sealed, json: `{"a":1,"b":[0.3,1]}`, refusal: "field b[1]: 1 is not allowed"},
		{schema: sealed, json: `{"b":[]}`, refusal: "field b: an array is not allowed"},
		{schema: `{"$schema":"http://json-schema.org/draft-04/schema#","maximum":1,"exclusiveMaximum":true}`, json: `1`, refusal: "maximum"},
		{schema: `{"$ref":"#"}`, json: `1`, refusal: "past the limit"},
	})
}
