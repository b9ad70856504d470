package seed

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line is a record as a line of JSON, which ParseJSON reads back to the same bytes unless it was decoded.
type Line struct {
	Topic     string `json:"topic,omitempty"`
	Partition *int32 `json:"partition,omitempty"`
	Offset    *int64 `json:"offset,omitempty"`
	Timestamp *int64 `json:"timestamp,omitempty"`
	Pair
	// KeySchemaID and ValueSchemaID are set where a schema has turned the bytes into JSON.
	KeySchemaID   int32 `json:"key_schema_id,omitempty"`
	ValueSchemaID int32 `json:"value_schema_id,omitempty"`
	// KeyMessage and ValueMessage name a Protobuf message other than the schema's first.
	KeyMessage   string `json:"key_message,omitempty"`
	ValueMessage string `json:"value_message,omitempty"`
	Headers      []Pair `json:"headers,omitempty"`
	// Dumped stands in for the topic and the offset, where they are not known.
	Dumped bool `json:"dumped,omitempty"`
}

// Pair is the key and value of a record or a header. Each is null, text, or base64 if its encoding says so.
type Pair struct {
	Key           any    `json:"key"`
	KeyEncoding   string `json:"key_encoding,omitempty"`
	Value         any    `json:"value"`
	ValueEncoding string `json:"value_encoding,omitempty"`
}

// LineOf spells a record.
func LineOf(r Record) Line {
	l := Line{Partition: r.Partition, Timestamp: r.Timestamp, Pair: pairOf(r.Key, r.Value), Dumped: r.Dumped}
	for _, h := range r.Headers {
		l.Headers = append(l.Headers, pairOf(append([]byte{}, h.Key...), h.Value))
	}
	return l
}

func pairOf(key, value []byte) (p Pair) {
	p.Key, p.KeyEncoding = spell(key)
	p.Value, p.ValueEncoding = spell(value)
	return p
}

func spell(data []byte) (text any, encoding string) {
	switch s := string(data); {
	case data == nil:
		return nil, ""
	case strings.ContainsFunc(s, isBinary):
		return base64.StdEncoding.EncodeToString(data), "base64"
	default:
		return s, ""
	}
}

// isBinary also holds for the controls that JSON would pass on to a terminal.
func isBinary(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
}

func (l Line) String() string { return marshal(l) }

// marshal is for values that always have a JSON form.
func marshal(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
