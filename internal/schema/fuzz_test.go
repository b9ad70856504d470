package schema

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
)

// checkAnyText holds for whatever parses: it is printed stably, it can read itself, and its records survive the way
// to JSON and back.
func checkAnyText(t *testing.T, format Format, text string, data []byte) {
	s, err := Parse(format, text, nil)
	if err != nil {
		if line := err.(*Error).Line; line < 0 || line > 1+strings.Count(text, "\n") { //nolint:errorlint // it is promised
			t.Errorf("%v names no line of the text", err)
		}
		if strings.Contains(err.Error(), "runtime error") {
			t.Error(err)
		}
		return
	}
	checkRoundTrips(t, s)
	for _, problem := range Incompatibilities(mustParse(t, format, s.Normalized()), s) {
		// Java too is confused by a field with another's name as its alias.
		if !strings.Contains(problem, "aliases match both") && !strings.Contains(problem, "cannot be compared") {
			t.Errorf("%s cannot read itself: %s", s.Text(), problem)
		}
	}
	if payload, err := s.Encode(data, ""); err == nil {
		if _, err := s.Decode(payload); err != nil && !strings.Contains(err.Error(), "the limit") {
			t.Errorf("%s is encoded as %x, which gives %v", data, payload, err)
		}
	}
	checkWords(t, s, data)
	json, err := s.Decode(data)
	if err != nil || format == Protobuf && data[0] != 0 { // Encode would need the message's name
		return
	}
	payload, err := s.Encode(json, "")
	if err != nil {
		// Decoding does not validate a JSON record, nor the precision of a decimal.
		if format != JSON && !strings.Contains(err.Error(), "decimal") && !strings.Contains(err.Error(), "the limit") {
			t.Errorf("%x is decoded as %s, which gives %v", data, json, err)
		}
		return
	}
	if again, err := s.Decode(payload); !bytes.Equal(again, json) {
		t.Errorf("%s comes back as %s, %v", json, again, err)
	}
}

func fuzzText(f *testing.F, format Format, prints []printCase, texts ...string) {
	for _, c := range prints {
		texts = append(texts, c.text)
	}
	for _, text := range texts {
		f.Add(text, []byte("\x00\x02\x02\x61\x00"))
		f.Add(text, []byte(`{"a":[1,"x"]}`))
	}
	f.Fuzz(func(t *testing.T, text string, data []byte) { checkAnyText(t, format, text, data) })
}

func FuzzAvro(f *testing.F) {
	fuzzText(f, Avro, avroPrints, avroRecord("R",
		avroField("a", `{"type":"array","items":["int","string",{"type":"map","values":"float"}]}`),
		`{"name":"b","type":{"type":"enum","name":"n.E","symbols":["A","B"],"default":"A"},"default":"B"}`,
		avroField("c", `["null",{"type":"bytes","logicalType":"decimal","precision":4,"scale":1}]`)))
}

func FuzzProtobuf(f *testing.F) {
	fuzzText(f, Protobuf, protobufPrints, append([]string{protobufOrder}, protobufReprints...)...)
}

func FuzzProtobufDescriptor(f *testing.F) {
	for _, text := range append([]string{protobufOrder, protobufPrints[0].text}, protobufReprints...) {
		descriptor, _ := base64.StdEncoding.DecodeString(mustParse(f, Protobuf, text).Serialized())
		f.Add(descriptor, []byte{0, 8, 1})
	}
	f.Fuzz(func(t *testing.T, descriptor, data []byte) {
		checkAnyText(t, Protobuf, base64.StdEncoding.EncodeToString(descriptor), data)
	})
}

func FuzzJSONSchema(f *testing.F) {
	fuzzText(f, JSON, jsonPrints, `{`+draft2020+`"$id":"a/b","$defs":{"d":{"$anchor":"x","type":["integer","string"],"minimum":1}},
		"properties":{"a":{"prefixItems":[{"$ref":"#x"}],"items":{"$ref":"#/$defs/d"},"uniqueItems":true}},"required":["a"],
		"patternProperties":{"^b":{"enum":[1,{}]}},"oneOf":[{"not":{"const":1}},false],"unevaluatedProperties":false}`)
}
