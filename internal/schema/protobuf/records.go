package protobuf

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/ksim/ksim/internal/schema/source"
)

// Encode turns JSON into the indexes of a message, followed by its binary form. An empty name means the first message.
func (s *Schema) Encode(text []byte, name string) ([]byte, error) {
	descriptor, err := s.messageNamed(name)
	if err != nil {
		return nil, err
	}
	if _, err := source.ParseJSON(string(text)); err != nil { // for its limits
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (protojson.UnmarshalOptions{Resolver: s.types}).Unmarshal(text, message); err != nil {
		return nil, tidy(err)
	}
	payload, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(indexesOf(descriptor), message)
	if err != nil {
		return nil, tidy(err)
	}
	return payload, nil
}

// Decode turns a message's indexes and binary form into JSON.
func (s *Schema) Decode(payload []byte) ([]byte, error) {
	descriptor, body, err := s.split(payload)
	if err != nil {
		return nil, err
	}
	m := newMeter(s.types)
	if err := m.message(descriptor, body, 0); err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{Resolver: s.types}).Unmarshal(body, message); err != nil {
		return nil, tidy(err)
	}
	text, err := protojson.MarshalOptions{Resolver: s.types, UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return nil, tidy(err)
	}
	var compact bytes.Buffer // protojson adds spaces at random
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

// MessageOf returns the name with which Encode gives a payload like this one.
func (s *Schema) MessageOf(payload []byte) string {
	message, _, err := s.split(payload)
	if err != nil || message == s.file.Messages().Get(0) {
		return ""
	}
	return string(message.FullName())
}

func (s *Schema) split(payload []byte) (message protoreflect.MessageDescriptor, body []byte, err error) {
	if message, body, err = s.messageAt(payload); errors.Is(err, errIndexes) {
		message, err = s.messageFitting(payload)
		body = payload
	}
	return message, body, err
}

// messageNamed takes a name with or without its package.
func (s *Schema) messageNamed(name string) (protoreflect.MessageDescriptor, error) {
	if s.file.Messages().Len() == 0 {
		return nil, errors.New("the schema has no message")
	}
	if name == "" {
		return s.file.Messages().Get(0), nil
	}
	name = strings.TrimPrefix(name, ".")
	for _, full := range []string{name, string(s.file.Package()) + "." + name} {
		if found, err := s.types.FindMessageByName(protoreflect.FullName(full)); err == nil &&
			found.Descriptor().ParentFile() == s.file {
			return found.Descriptor(), nil
		}
	}
	var names []string
	for _, m := range items(s.file.Messages()) {
		names = append(names, string(m.Name()))
	}
	return nil, fmt.Errorf("the schema has no message %q, but %s",
		source.Brief(name), source.Brief(strings.Join(names, ", ")))
}

// indexesOf spells the way to a message as a count and that many indexes. A count of 0 stands for the first message.
func indexesOf(message protoreflect.Descriptor) []byte {
	var way []int
	for d := message; d.Parent() != nil; d = d.Parent() {
		way = append(way, d.Index())
	}
	if slices.Equal(way, []int{0}) {
		return []byte{0}
	}
	out := binary.AppendVarint(nil, int64(len(way)))
	for _, index := range slices.Backward(way) {
		out = binary.AppendVarint(out, int64(index))
	}
	return out
}

var errIndexes = errors.New("the payload does not start with the indexes of a message of the schema")

func (s *Schema) messageAt(payload []byte) (message protoreflect.MessageDescriptor, body []byte, err error) {
	count, length := binary.Varint(payload)
	if length <= 0 || count < 0 {
		return nil, nil, errIndexes
	}
	body = payload[length:]
	if count == 0 {
		message, err = s.messageNamed("")
	}
	for choices := s.file.Messages(); count > 0; count-- {
		index, length := binary.Varint(body)
		if length <= 0 || index < 0 || index >= int64(choices.Len()) {
			return nil, nil, errIndexes
		}
		message, body = choices.Get(int(index)), body[length:]
		choices = message.Messages()
	}
	return message, body, err
}

// messageFitting is for a payload without indexes, as @kafkajs/confluent-schema-registry writes it. Its first tag would
// be a count below 0 or above 3, so only a message that is nested four deep could be taken for it. The result is the
// first message, which is that client's default, or else the only one that fits.
func (s *Schema) messageFitting(body []byte) (protoreflect.MessageDescriptor, error) {
	m := newMeter(s.types)
	m.strict = true
	var fitting []protoreflect.MessageDescriptor
	for i, message := range items(s.file.Messages()) {
		switch err := m.message(message, body, 0); {
		case errors.Is(err, errMisfit):
		case err != nil:
			return nil, err
		case i == 0:
			return message, nil
		default:
			fitting = append(fitting, message)
		}
	}
	if len(fitting) != 1 {
		return nil, errIndexes
	}
	return fitting[0], nil
}
