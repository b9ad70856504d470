// Package seed reads the records that a user puts into a topic before a test, and writes records in the same form.
package seed

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Record is one record to append. What is nil is chosen as a producer would.
type Record struct {
	Key, Value []byte
	Headers    []kmsg.Header
	Partition  *int32
	Timestamp  *int64 // milliseconds
	// Dumped says that it was read from a topic. It keeps its timestamp, and yet ages from when it is appended.
	Dumped bool
	// KeyDecoded and ValueDecoded say that a dump has put JSON in place of the bytes, which Encode must bring back.
	KeyDecoded, ValueDecoded bool
	// KeyMessage and ValueMessage choose among the messages of a Protobuf schema, for this record.
	KeyMessage, ValueMessage string
}

// object is a JSON object by the names of its fields in lower case.
type object map[string]json.RawMessage

func parseObject(raw []byte) (object, error) {
	var written map[string]json.RawMessage
	if err := json.Unmarshal(raw, &written); err != nil {
		return nil, err
	}
	o := make(object, len(written))
	for _, name := range slices.Sorted(maps.Keys(written)) {
		o[fieldName(name)] = written[name]
	}
	return o, nil
}

func fieldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (o object) has(name string) bool { return o[name] != nil }

func (o object) describesRecord() bool { return o.has("key") || o.has("value") }

// hasPlace reports the fields by which ksim dump, kcat and rpk say where a record was. It takes all three, since a
// user's own data may well have a topic or an offset.
func (o object) hasPlace() bool { return o.has("topic") && o.has("partition") && o.has("offset") }

func (o object) take(name string) json.RawMessage {
	raw := o[name]
	delete(o, name)
	return raw
}

// ParseJSON reads one line of JSON Lines. An object with a "key" or a "value" describes a record;
// any other object is itself the value.
func ParseJSON(line string) (Record, error) {
	if start := strings.TrimSpace(line); !strings.HasPrefix(start, "{") {
		return Record{}, fmt.Errorf("each line must be one JSON object, not %.20q; or use format=text", start)
	}
	o, err := parseObject([]byte(line))
	if err != nil {
		return Record{}, fmt.Errorf("each line must be one JSON object, or use format=text: %w", err)
	}
	if !o.describesRecord() {
		return Record{Value: []byte(strings.TrimSpace(line))}, nil
	}
	return o.record()
}

func (o object) record() (r Record, err error) {
	if r.Dumped = string(o.take("dumped")) == "true"; o.hasPlace() {
		r.Dumped = true
		if err := o.unwrapDump(); err != nil {
			return r, err
		}
	}
	if r.Key, err = o.takeBytes("key"); err != nil {
		return r, err
	}
	if r.Value, err = o.takeBytes("value"); err != nil {
		return r, err
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if err := r.set(name, o[name]); err != nil {
			return r, fmt.Errorf("field %.200q: %w", name, err)
		}
	}
	return r, nil
}

// unwrapDump leaves what a dump says of the record itself, under ksim's names.
func (o object) unwrapDump() error {
	for _, name := range []string{"topic", "offset", "broker", "tstype"} {
		delete(o, name)
	}
	for kcats, own := range map[string]string{"payload": "value", "ts": "timestamp"} {
		if o.has(kcats) && !o.has(own) {
			o[own] = o.take(kcats)
		}
	}
	for _, name := range []string{"key", "value", "headers"} {
		if hasLostBytes(o[name]) && !o.has(name+"_schema_id") {
			return fmt.Errorf(`field %q holds \ufffd, which rpk prints in place of bytes that are not text, so `+
				`they are lost; give binary data in base64, with "value_encoding": "base64"`, name)
		}
	}
	return nil
}

// hasLostBytes finds the escape with which Go's encoder replaces a byte. It leaves a real U+FFFD unescaped.
func hasLostBytes(raw json.RawMessage) bool {
	return bytes.Contains(bytes.ReplaceAll(raw, []byte(`\\`), nil), []byte(`\ufffd`))
}

// takeBytes takes a key or a value, with the field that names its encoding. One that was decoded stays JSON, in which
// the string "null" is no null.
func (o object) takeBytes(name string) ([]byte, error) {
	if o.has(name + "_schema_id") {
		return o.take(name), nil
	}
	content, encoding := bytesOf(o.take(name)), string(bytesOf(o.take(name+"_encoding")))
	if content == nil || encoding == "" {
		return content, nil
	}
	decode := decoders[strings.ToLower(encoding)]
	if decode == nil {
		return nil, fmt.Errorf("field %q: it is base64 or hex, not %.50q", name+"_encoding", encoding)
	}
	decoded, err := decode(string(content))
	if err != nil {
		return nil, fmt.Errorf("field %q is not %s: %w", name, encoding, err)
	}
	return append([]byte{}, decoded...), nil
}

var decoders = map[string]func(string) ([]byte, error){
	"base64": base64.StdEncoding.DecodeString, "hex": hex.DecodeString,
}

func (r *Record) set(name string, raw json.RawMessage) (err error) {
	switch name {
	case "headers":
		r.Headers, err = parseHeaders(raw)
	case "partition":
		err = r.setPartition(string(bytesOf(raw)))
	case "timestamp":
		err = r.setTimestamp(string(bytesOf(raw)))
	case "topic", "offset":
		err = errors.New("only a dump has it, with all of topic, partition and offset; to store each line as it is, " +
			"use format=text")
	case "key_schema_id":
		r.KeyDecoded = true
	case "value_schema_id":
		r.ValueDecoded = true
	case "key_message":
		r.KeyMessage = string(bytesOf(raw))
	case "value_message":
		r.ValueMessage = string(bytesOf(raw))
	case "value_size":
		err = errors.New("the dump has no values; run rpk without --meta-only")
	default:
		err = errors.New("a record has only key, value, headers, partition and timestamp; to store each line as it " +
			"is, use format=text")
	}
	return err
}

// bytesOf returns a string's content, nil for null, and any other JSON as it was written.
func bytesOf(raw json.RawMessage) []byte {
	if len(raw) == 0 || raw[0] != '"' && raw[0] != 'n' {
		return raw
	}
	var text *string
	switch err := json.Unmarshal(raw, &text); {
	case err != nil:
		return raw
	case text == nil:
		return nil
	}
	return append([]byte{}, *text...)
}

var errHeaders = errors.New(`headers are an object, such as {"source": "web"}, or a list, such as ` +
	`[{"key": "source", "value": "web"}]`)

func parseHeaders(raw json.RawMessage) (headers []kmsg.Header, err error) {
	var byName map[string]json.RawMessage
	if json.Unmarshal(raw, &byName) == nil {
		for _, key := range slices.Sorted(maps.Keys(byName)) {
			headers = append(headers, kmsg.Header{Key: key, Value: bytesOf(byName[key])})
		}
		return headers, nil
	}
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) != nil {
		return nil, errHeaders
	}
	for len(list) > 0 {
		var h kmsg.Header
		if list[0][0] == '"' && len(list) > 1 { // kcat gives names and values in turn
			h, list = kmsg.Header{Key: string(bytesOf(list[0])), Value: bytesOf(list[1])}, list[2:]
		} else if h, err = parseHeader(list[0]); err == nil {
			list = list[1:]
		} else {
			return nil, err
		}
		headers = append(headers, h)
	}
	return headers, nil
}

func parseHeader(raw json.RawMessage) (kmsg.Header, error) {
	o, err := parseObject(raw)
	if err != nil {
		return kmsg.Header{}, errHeaders
	}
	key, keyErr := o.takeBytes("key")
	value, err := o.takeBytes("value")
	if err = errors.Join(keyErr, err); err == nil && (key == nil || len(o) > 0) {
		err = errHeaders
	}
	return kmsg.Header{Key: string(key), Value: value}, err
}

// parseWhole also takes 3.0, as data frames write a column that has gaps.
func parseWhole(text string, bits int) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, bits)
}

func (r *Record) setPartition(text string) error {
	if text == "" {
		return nil
	}
	n, err := parseWhole(text, 31)
	if err != nil {
		return fmt.Errorf("%.200s is not a partition number", text)
	}
	r.Partition = new(int32(n))
	return nil
}

func (r *Record) setTimestamp(text string) error {
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && r.Dumped {
		r.Timestamp = &millis // a topic has held it, however odd it looks
	} else if text != "" {
		r.Timestamp, err = parseTimestamp(text)
		return err
	}
	return nil
}

func parseTimestamp(text string) (*int64, error) {
	if millis, err := parseWhole(text, 63); err == nil {
		if 1e9 <= millis && millis < 1e10 { // as milliseconds it is in 1970, and retention would delete the record
			return nil, fmt.Errorf("%d looks like seconds; write milliseconds, as in %d000, or a date", millis, millis)
		}
		return new(int64(millis)), nil
	}
	for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
		date, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(text, " ", "T", 1))
		if err == nil && date.UnixMilli() >= 0 {
			return new(date.UnixMilli()), nil
		}
	}
	return nil, fmt.Errorf("%.200q is neither milliseconds since 1970 nor a later date with a time zone, such as "+
		"2030-01-31T12:00:00Z", text)
}
