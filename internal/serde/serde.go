// Package serde is what the rest of ksim may ask of a schema registry. It links no schema library, so a program that
// starts no registry carries none.
package serde

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// Codec turns JSON into keys and values in the registry's wire format, and back. It is safe for concurrent use, also
// outside the cluster's lock.
type Codec interface {
	// Encode returns the magic byte, the schema's id and the payload. Text that is no JSON counts as a JSON string.
	Encode(with Choice, json []byte) ([]byte, error)
	// Decode returns nil for a key or a value that no registered schema reads.
	Decode(topic string, r batch.Record) (key, value *Decoded)
	// Glance returns one for a part of a topic's records, which is "key" or "value".
	Glance(topic, part string) Glance
}

// A Glance lets a search pass over records without decoding them. It appends the data and some text, which between
// them have each word of the JSON, in any order and letter case. It appends nothing if no schema reads the data, and
// returns false if only decoding can tell. It is for one goroutine.
type Glance func(out, data []byte, headers []kmsg.Header) (_ []byte, ok bool)

// Words splits JSON, or any part of it, at its punctuation.
func Words(json []byte) [][]byte {
	return bytes.FieldsFunc(json, func(r rune) bool { return strings.ContainsRune(`{}[]",:\`, r) })
}

// Choice names a schema.
type Choice struct {
	Subject string
	// Version 0 is the latest.
	Version int32
	// Message is that of a Protobuf schema, by default its first.
	Message string
}

// Decoded is a key or a value, with the schema that it was written with.
type Decoded struct {
	JSON        []byte
	ID, Version int32
	Subject     string
	// Message is empty but for a Protobuf message other than the first.
	Message string
}

// IDHeader names the header that may hold the schema's id for a part, which is "key" or "value".
func IDHeader(part string) string { return "__" + part + "_schema_id" }

// Readable returns a record with JSON in place of whatever decodes.
func Readable(codec Codec, topic string, r batch.Record) batch.Record {
	key, value := codec.Decode(topic, r)
	if key != nil {
		r.Key = key.JSON
	}
	if value != nil {
		r.Value = value.JSON
	}
	return r
}

// Encoding says how a step writes its records. A nil choice leaves that part as it is.
type Encoding struct{ Key, Value *Choice }

// Apply encodes a key and a value. A null stays null, as it does with Kafka's serializers.
func (e Encoding) Apply(codec Codec, key, value []byte) (_, _ []byte, err error) {
	if e.Key != nil && key != nil {
		if key, err = codec.Encode(*e.Key, key); err != nil {
			return nil, nil, fmt.Errorf("the key: %w", err)
		}
	}
	if e.Value != nil && value != nil {
		if value, err = codec.Encode(*e.Value, value); err != nil {
			return nil, nil, fmt.Errorf("the value: %w", err)
		}
	}
	return key, value, nil
}

// ErrNoRegistry is the error of whatever needs a registry on a cluster that has none.
var ErrNoRegistry = errors.New("the cluster has no schema registry; start one with --registry 0, " +
	"with the word registry in a script's cluster step, or in Go with registry.Start")

// None is the codec of a cluster without a registry.
type None struct{}

// Encode implements Codec.
func (None) Encode(Choice, []byte) ([]byte, error) { return nil, ErrNoRegistry }

// Decode implements Codec.
func (None) Decode(string, batch.Record) (key, value *Decoded) { return nil, nil }

// Glance implements Codec.
func (None) Glance(string, string) Glance {
	return func(out, _ []byte, _ []kmsg.Header) ([]byte, bool) { return out, true }
}
