package schema

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/structpb"
)

const (
	proto2 = "syntax = \"proto2\";\n"
	proto3 = "syntax = \"proto3\";\n"
)

var protobufPrints = []printCase{
	{
		text: "\ufeffsyntax='proto3';\r\npackage shop; // {c\r\nimport 'google/type/date.proto';import 'confluent/meta.proto';" +
			`option java_package="x";enum E{Z=0;B=2;A=-1;} message Order{reserved 9 to max;reserved 'x';message Line{} map<string,Line> lines=4;
			oneof pay{string iban=3;E e=2;} optional google.type.Date day=1[json_name="on",(confluent.field_meta).tags="PII"];}`,
		want: proto3 + `package shop;

import "google/type/date.proto";
import "confluent/meta.proto";

option java_package = "x";

message Order {
  reserved 9 to max;
  reserved "x";

  map<string, Line> lines = 4;
  oneof pay {
    string iban = 3;
    E e = 2;
  }
  optional google.type.Date day = 1 [json_name = "on", (confluent.field_meta) = { tags: "PII" }];

  message Line {
  }
}
enum E {
  Z = 0;
  B = 2;
  A = -1;
}
`,
		normalized: proto3 + `package shop;

import "confluent/meta.proto";
import "google/type/date.proto";

option java_package = "x";

message Order {
  reserved 9 to max;
  reserved "x";

  optional .google.type.Date day = 1 [json_name = "on", (confluent.field_meta) = { tags: "PII" }];
  oneof pay {
    .shop.E e = 2;
    string iban = 3;
  }
  map<string, .shop.Order.Line> lines = 4;

  message Line {
  }
}
enum E {
  Z = 0;
  A = -1;
  B = 2;
}
`,
	},
	{ // as Confluent's Java serializer sends a map
		text: proto3 + `message M { repeated .M.ByIdEntry by_id = 1;
			message ByIdEntry { option map_entry = true; int32 key = 1; string value = 2; } }`,
		want: proto3 + "\nmessage M {\n  map<int32, string> by_id = 1;\n}\n",
	},
}

const entryFirst = proto3 + `
message M {
  repeated .M.AEntry a = 1;

  message AEntry {
    option map_entry = true;

    string key = 1;
    .M.N value = 2;
  }
  message N {
  }
}
`

func TestAMapCountsAmongMessageIndexesOnlyWhereItsEntryIsSpelledOut(t *testing.T) {
	checkRecords(t, Protobuf, []recordCase{
		{schema: entryFirst, message: "M.N", json: `{}`, hex: "040002"},
		{schema: mustParse(t, Protobuf, entryFirst).Serialized(), message: "M.N", json: `{}`, hex: "040002"},
		{schema: entryFirst, json: `{"a":{"x":{}}}`, hex: "000a050a01781200"},
		{schema: proto3 + "message M { map<string, N> a = 1; message N {} }", message: "M.N", json: `{}`, hex: "040000"},
	})
}

// protobufReprints are printed as they stand.
var protobufReprints = []string{
	entryFirst,
	proto2 + `package com.confluent;

import public "google/protobuf/descriptor.proto";
import "confluent/meta.proto";

option (.confluent.file_meta) = { params: { key: "a", value: "1" }, params: { key: "b", value: "2" } };
option (com.confluent.marks) = 2;
option (com.confluent.marks) = -1;

extend google.protobuf.FileOptions {
  repeated sint32 marks = 5000;
}
message M {
  extensions 100 to 199;

  required bytes b = 1 [default = "\000\"é\377\n"];
  optional float f = 2 [default = -inf];
  repeated group Part = 3 [deprecated = true] {
    optional E e = 1 [default = B];
  }

  enum E {
    option allow_alias = true;
    reserved -5 to -2;
    A = 1;
    B = 1 [deprecated = true];
  }
}

service S {
  rpc Get(M) returns (stream M);
  rpc Put(stream M) returns (M) {
    option idempotency_level = IDEMPOTENT;
  }
}
`,
	`edition = "2023";

option features = { field_presence: IMPLICIT };

message M {
  reserved gone;

  M m = 1 [features = { message_encoding: DELIMITED }];
  repeated int32 n = 2;
}
`,
}

func TestProtobufIsReformatted(t *testing.T) {
	checkPrints(t, Protobuf, protobufPrints)
	for _, text := range protobufReprints {
		s := mustParse(t, Protobuf, text)
		if s.Text() != text {
			t.Errorf("printed as\n%s\nwant\n%s", s.Text(), text)
		}
		checkRoundTrips(t, s)
	}
}

func TestDescriptorsFromProtocAreRead(t *testing.T) {
	for _, file := range []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(structpb.File_google_protobuf_struct_proto),
		protodesc.ToFileDescriptorProto(descriptorpb.File_google_protobuf_descriptor_proto),
	} {
		packed, _ := proto.Marshal(file)
		s := mustParse(t, Protobuf, base64.StdEncoding.EncodeToString(packed))
		checkRoundTrips(t, s)
		packed, _ = base64.StdEncoding.DecodeString(s.Serialized())
		back := &descriptorpb.FileDescriptorProto{}
		file.Name = new("default")
		if err := proto.Unmarshal(packed, back); err != nil || !proto.Equal(back, file) {
			t.Errorf("the descriptor changed on its way through\n%s\n%v", s.Text(), err)
		}
	}
}

func TestBadProtobufIsRefusedWithItsLine(t *testing.T) {
	checkRefusals(t, Protobuf, map[string]string{
		proto3 + "message M {\n string a = 1\n}":            "line 4: syntax error",
		proto3 + "message M {\n strng a = 1; }":             "line 3: field M.a: unknown type strng",
		proto3 + "message M { bool a = 1;\n bool b = 1; }":  "line 3: message M: fields a and b both have the same tag 1",
		proto3 + "\nimport \"other.proto\";":                `line 3: import "other.proto": no reference has this name`,
		proto3 + "message M { option map_entry = false; }":  "map_entry can only be true",
		proto3 + "message M { option map_entry = true; }":   "map_entry",
		proto3 + "message M { bool a = 1 [(unknown) = 1];}": "line 2: field M.a: unknown extension unknown",
		`{"type":"string"}`:                                 "line 1: syntax error",
		"IgMKASE=":                                          "invalid nested name",
	})
}

func TestProtobufImports(t *testing.T) {
	money := func(typ string) Reference {
		return Reference{"money.proto", mustParse(t, Protobuf, proto3+"package m; message Money { "+typ+" cents = 1; }")}
	}
	all := Reference{"all.proto", mustParse(t, Protobuf, proto3+`import public "money.proto";`, money("int32"))}
	const order = proto3 + `import "all.proto"; package shop; message Order { m.Money total = 1; }`
	s := mustParse(t, Protobuf, order, all)
	checkRoundTrips(t, s)
	if payload, err := s.Encode([]byte(`{"total":{"cents":5}}`), ""); hex.EncodeToString(payload) != "000a020805" {
		t.Errorf("%s is encoded as %x, %v", s.Name(), payload, err)
	}
	got := Incompatibilities(mustParse(t, Protobuf, order, all, money("string")), s)
	if want := "field m.Money.cents (number 1): the reader's string cannot read the writer's int32"; strings.Join(got, "") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	_, err := Parse(Protobuf, `import "money.proto";`, []Reference{{"money.proto", all.Schema}})
	wantError(t, err, "it imports itself")

	text := proto3
	for name := range strings.FieldsSeq("calendar_period color date datetime dayofweek decimal expr fraction interval latlng " +
		"money month phone_number postal_address quaternion timeofday") {
		text += `import "google/type/` + name + `.proto";`
	}
	mustParse(t, Protobuf, text+`import "confluent/type/decimal.proto"; import "confluent/type/variant.proto";
		import "google/protobuf/api.proto"; message M { confluent.type.Decimal d = 1; google.type.Month m = 2; }`)
}

func TestProtobufCompatibility(t *testing.T) {
	m := func(body string) string { return proto3 + "message M {" + body + "}" }
	old := func(body string) string { return proto2 + "message M {" + body + "}" }
	checkVerdicts(t, Protobuf, []verdictCase{
		{m("bytes renamed = 1; int32 added = 3;"), m("string a = 1; bool removed = 2;"), ""},
		{m("enum E { Z = 0; } E a = 1;"), m("uint64 a = 1;"), ""},
		{m("sint32 a = 1;"), m("int32 a = 1;"), "field M.a (number 1): the reader's sint32 cannot read the writer's int32"},
		{m("double a = 1;"), m("float a = 1;"), "field M.a"},
		{m(""), m("message N {}"), "message M.N: the reader lacks it"},
		{m(""), m("enum E { Z = 0; } map<bool, M> a = 1; optional bool b = 2;"), ""},
		{m("") + "package b;", m("") + "package a;", `the reader's package is "b"`},
		{m("message N {} N a = 1;"), m("message N {} M a = 1;"), "the reader's message M.N cannot read the writer's message M"},
		{m("map<int64, M> b = 1;"), m("map<int32, M> a = 1;"), ""},
		{m("map<int32, bool> a = 1;"), m("map<int32, string> a = 1;"), "field M.a (number 1): the reader's bool"},
		{m("oneof o { bool a = 1; }"), m("oneof o { bool a = 1; bool b = 2; }"), "field M.b (number 2): the reader lacks this member"},
		{m(""), m("oneof o { bool a = 1; bool b = 2; }"), ""},
		{m("bool a = 1; bool b = 2;"), m("oneof o { bool a = 1; bool b = 2; }"), ""},
		{m("oneof o { bool a = 1; bool b = 2; }"), m("bool a = 1;"), ""},
		{m("oneof o { bool a = 1; bool b = 2; }"), m("bool a = 1; bool b = 2;"), "field M.b (number 2): the writer can set it along with a"},
		{old("required bool a = 1;"), old(""), "the reader requires it"},
		{old(""), old("required bool a = 1;"), "the writer requires it"},
		{old("optional bool a = 1;"), old("repeated bool a = 1;"), "it is optional for the reader, and repeated for the writer"},
		{old("optional string a = 1;"), old("repeated string a = 1;"), ""},
	})
}

const protobufOrder = proto3 + `package shop; import "google/protobuf/timestamp.proto"; import "google/protobuf/any.proto";
	message Order { int64 order_id = 1; map<string, bool> flags = 2; }
	message Event { message A {} message B { google.protobuf.Timestamp at = 1; } google.protobuf.Any any = 1; Event next = 2; }`

func TestProtobufRecords(t *testing.T) {
	const s = protobufOrder
	checkRecords(t, Protobuf, []recordCase{
		{schema: s, json: `{"orderId":7}`, hex: "000807", back: `{"order_id":"7","flags":{}}`},
		{schema: s, json: `{"order_id":"0","flags":{"a":true,"b":false}}`, hex: "0012050a0161100112050a01621000"},
		{schema: s, message: "Event", json: `{}`, hex: "0202"},
		{schema: s, message: "shop.Event.B", json: `{"at":"1970-01-01T00:00:01Z"}`, hex: "0402020a020801"},
		{schema: s, json: `{"order_id":true}`, refusal: "field orderId"},
		{schema: s, json: `{"id":1}`, refusal: `unknown field "id"`},
		{schema: s, message: "google.protobuf.Any", json: `{}`, refusal: "but Order, Event"},
		{schema: proto3, json: `{}`, refusal: "has no message"},
	})
	for _, payload := range []string{"01", "0204", "040004", "ffffffffffffffffff7f"} {
		bytes, _ := hex.DecodeString(payload)
		_, err := mustParse(t, Protobuf, s).Decode(bytes)
		wantError(t, err, "does not start with the indexes")
	}
}

func TestAProtobufPayloadWithoutIndexesIsDecodedOnlyAsAMessageThatReadsItAll(t *testing.T) {
	s := mustParse(t, Protobuf, `message A { optional int32 a = 1; repeated fixed32 list = 5; optional group G = 6 {} }
		message B { optional int32 b = 1; optional A in = 2; optional bool shared = 3; }
		message C { optional bool shared = 3; optional string c = 4; }`)
	for payload, want := range map[string]string{
		"":             `{"list":[]}`,
		"0807":         `{"a":7,"list":[]}`,
		"2a0401000000": `{"list":[1]}`,
		"3334":         `{"list":[],"G":{}}`,
		"080712020801": `{"b":7,"in":{"a":1,"list":[]}}`,
		"220178":       `{"c":"x"}`,
		"1801":         "", // B or C
		"0a0178":       "", // the wrong type
		"12024801":     "", // a field that A lacks
		"080738":       "", // cut short
	} {
		bytes, _ := hex.DecodeString(payload)
		if got, err := s.Decode(bytes); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: want %s, got %s, %v", payload, want, got, err)
		}
	}
}
