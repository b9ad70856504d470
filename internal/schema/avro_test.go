package schema

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
)

func avroRecord(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func avroField(name, typ string) string { return fmt.Sprintf(`{"name":%q,"type":%s}`, name, typ) }

var avroPrints = []printCase{
	{text: `{ "type": "string", "doc": "dropped" }`, want: `"string"`},
	{text: "\ufeff// a comment\r\n[\"null\", /* \"int\", */ \"long\"]\r\n", want: `["null","long"]`},
	{
		text: `{"z":1,"fields":[{"b":{"y":1,"x":2},"a":"é\u0001//","aliases":["q","p"],"order":"IGNORE","default":null,"doc":"d",
			"type":["null","a.b.R"],"name":"next"}],"aliases":["a.b.Old","c.Older"],"name":"a.b.R","type":"record","doc":"<"}`,
		want: `{"type":"record","name":"R","namespace":"a.b","doc":"<","fields":[{"name":"next","type":["null","R"],"doc":"d",` +
			`"default":null,"order":"ignore","aliases":["q","p"],"b":{"y":1,"x":2},"a":"é\u0001//"}],"z":1,"aliases":["Old","c.Older"]}`,
		normalized: `{"type":"record","name":"R","namespace":"a.b","doc":"<","fields":[{"name":"next","type":["null","R"],"doc":"d",` +
			`"default":null,"order":"ignore","aliases":["p","q"],"a":"é\u0001//","b":{"x":2,"y":1}}],"z":1,"aliases":["Old","c.Older"]}`,
	},
	{
		text: avroRecord("n.R", avroField("a", `".F"`), avroField("b", `{"type":"fixed","name":"F","namespace":"","size":1}`)),
		want: `{"type":"record","name":"R","namespace":"n","fields":[` +
			`{"name":"a","type":{"type":"fixed","name":"F","namespace":"","size":1}},{"name":"b","type":"F"}]}`,
	},
}

func TestAvroIsPrintedAsJavaPrintsIt(t *testing.T) { checkPrints(t, Avro, avroPrints) }

func TestBadAvroIsRefusedWithItsLine(t *testing.T) {
	checkRefusals(t, Avro, map[string]string{
		"{\n\"type\":\"int\",\n}":                                         "line 3: not JSON",
		avroRecord("R", avroField("a", "\n\"strng\"")):                    `line 2: the type "strng" is not defined`,
		avroRecord("R", avroField("a", `"int"`), "\n"+`{"name":"b"}`):     `line 2: "type" is missing`,
		avroRecord("R", avroField("a", `"int"`), avroField("a", `"int"`)): "R has the field a twice",
		avroRecord("R", `{"name":"a","type":"int","default":"1"}`):        `the default of the field a, "1", is no int`,
		avroRecord("R", `{"name":"a","type":"R","default":{}}`):           "the default of the field a",
		avroRecord("R", avroField("a", avroRecord("R"))):                  "R is defined twice",
		avroRecord("my-app.R"):                                            `"my-app.R" is no name`,
		avroRecord("int"):                                                 "as a primitive type is",
		`["int",["long"]]`:                                                "a union cannot be a branch",
		`["int","int"]`:                                                   "the union has int twice",
		`{"type":"enum","name":"E","symbols":["A"],"default":"B"}`:        "is no symbol of E",
		`{"type":"fixed","name":"F","size":-1}`:                           "-1 is no size",
		`"int" /* open`:                                                   "not JSON",
		" \n":                                                             "the schema is empty",
	})
}

func TestAvroUsesTheTypesOfItsReferences(t *testing.T) {
	const money = `{"type":"fixed","name":"Money","namespace":"shop","size":2}`
	line := avroRecord("Line", avroField("price", `"shop.Money"`))
	order := avroRecord("Order", avroField("line", `"Line"`), avroField("total", `"shop.Money"`))
	lines := Reference{"Line", mustParse(t, Avro, line, Reference{"shop.Money", mustParse(t, Avro, money)})}
	s := mustParse(t, Avro, order, lines, Reference{"shop.Money", mustParse(t, Avro, money)})
	resolved := strings.Replace(order, `"Line"`, strings.Replace(line, `"shop.Money"`, money, 1), 1)
	if s.Text() != order || s.Resolved() != resolved || s.Name() != "Order" {
		t.Errorf("%s is stored as %s, and resolved as %s", s.Name(), s.Text(), s.Resolved())
	}
	_, err := Parse(Avro, order, []Reference{lines, {"shop.Money", mustParse(t, Avro, strings.Replace(money, "2", "3", 1))}})
	wantError(t, err, "two references define shop.Money differently")
}

func TestAvroCompatibility(t *testing.T) {
	id := avroField("id", `"int"`)
	with := func(typ string) string { return avroRecord("R", avroField("x", typ)) }
	enum := func(rest string) string { return with(`{"type":"enum","name":"E","symbols":` + rest + `}`) }
	checkVerdicts(t, Avro, []verdictCase{
		{avroRecord("R", id, `{"name":"x","type":"int","default":1}`), avroRecord("R", id), ""},
		{avroRecord("R"), avroRecord("R", id), ""},
		{with(`["null","int"]`), avroRecord("R"), "field R.x: the writer lacks it, and the reader has no default"},
		{with(`"double"`), with(`["int","float"]`), ""},
		{with(`"int"`), with(`"long"`), "field R.x: the reader's int cannot read the writer's long"},
		{with(`"bytes"`), with(`"string"`), ""},
		{with(`["null","int"]`), with(`"string"`), "field R.x: the reader's union [null, int] has no branch for the writer's string"},
		{with(`["null",` + avroRecord("In", id) + `]`), with(avroRecord("In")), "field In.id: the writer lacks it"},
		{avroRecord("a.R"), avroRecord("b.R"), ""},
		{avroRecord("R"), avroRecord("Q"), "has neither the name"},
		{`{"type":"record","name":"R","aliases":["Q"],"fields":[{"name":"x","aliases":["id"],"type":"int"}]}`, avroRecord("Q", id), ""},
		{enum(`["A"]`), enum(`["A","B"]`), "field R.x: the reader's enum E has no default, and lacks B"},
		{enum(`["A"],"default":"A"`), enum(`["A","B"]`), ""},
		{with(`{"type":"fixed","name":"F","size":1}`), with(`{"type":"fixed","name":"F","size":2}`), "of 1 bytes cannot read"},
		{with(`{"type":"map","values":"int"}`), with(`{"type":"map","values":"long"}`), "field R.x"},
		{with(`["null","R"]`), with(`["R","null"]`), ""},
	})
}

func TestAvroRecords(t *testing.T) {
	const price = `{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}`
	const instant = `{"type":"long","logicalType":"timestamp-millis"}`
	user := avroRecord("U", avroField("id", `"long"`), avroField("nick", `["null","string"]`),
		`{"name":"tags","type":{"type":"array","items":"int"},"default":[3]}`)
	checkRecords(t, Avro, []recordCase{
		{schema: user, json: `{"nick":"a","id":-2}`, hex: "03020261020600", back: `{"id":-2,"nick":"a","tags":[3]}`},
		{schema: user, json: `{"id":1.0,"nick":{"string":"a"},"tags":[]}`, hex: "0202026100", back: `{"id":1,"nick":"a","tags":[]}`},
		{schema: user, json: `{"id":9007199254740993}`, hex: "828080808080802000020600", back: `{"id":9007199254740993,"nick":null,"tags":[3]}`},
		{schema: user, json: `{}`, refusal: "field id: it is missing"},
		{schema: user, json: `{"id":1,"nik":"a"}`, refusal: "field nik: record U has no such field"},
		{schema: user, json: `{"id":1,"tags":[1,2.5]}`, refusal: "field tags[1]: 2.5 is no int"},
		{schema: user, json: `{"id":1,"nick":5}`, refusal: "field nick: 5 is no [null, string]"},
		{schema: `["int","long"]`, json: `4000000000`, hex: "0280a0d9e61d", back: `{"long":4000000000}`},
		{schema: `["null",{"type":"map","values":"int"}]`, json: `{"map":1}`, hex: "0202066d61700200", back: `{"map":{"map":1}}`},
		{schema: `{"type":"map","values":"boolean"}`, json: `{"b":true,"a":false}`, hex: "0402620102610000", back: `{"a":false,"b":true}`},
		{schema: `"float"`, json: `0.1`, hex: "cdcccc3d"},
		{schema: `"double"`, json: `"-Infinity"`, hex: "000000000000f0ff"},
		{schema: `"bytes"`, json: `"ÿ\u0000"`, hex: "04ff00"},
		{schema: `"bytes"`, json: `"€"`, refusal: "is no byte"},
		{schema: price, json: `"-1.28"`, hex: "0280", back: `-1.28`},
		{schema: price, json: `1.28`, hex: "040080"},
		{schema: price, json: `1.285`, refusal: "does not fit"},
		{schema: price, json: `1e999999999`, refusal: "is no decimal"},
		{schema: instant, json: `"1970-01-01T01:00:00.001+01:00"`, hex: "02", back: `1`},
		{schema: `{"type":"int","logicalType":"date"}`, json: `"1969-12-31"`, hex: "01", back: `-1`},
	})
}

func TestBadAvroPayloads(t *testing.T) {
	for _, c := range []struct{ schema, hex, want string }{
		{`"string"`, "feffffffffffffff7f", "ends too soon"},
		{`"string"`, "01", "a length is -1"},
		{`"int"`, "0000", "1 bytes are left"},
		{`["null"]`, "02", "nothing at index 1"},
		{`{"type":"array","items":"null"}`, "feffffffffffffff7f00", "past the limit"},
		{avroRecord("R", avroField("r", `"R"`)), "", "nested deeper"},
		{avroRecord("R", avroField("r", `["null","R"]`)), strings.Repeat("02", 5000), "nested deeper"},
	} {
		payload, _ := hex.DecodeString(c.hex)
		_, err := mustParse(t, Avro, c.schema).Decode(payload)
		wantError(t, err, c.want)
	}
}
