package main

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/avrov2"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/jsonschema"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/protobuf"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Order is what the serializers derive their Avro and JSON schemas from.
type Order struct {
	ID    int32            `json:"id"    avro:"id"`
	Note  *string          `json:"note"  avro:"note"`
	Total Money            `json:"total" avro:"total"`
	Tags  []string         `json:"tags"  avro:"tags"`
	Stock map[string]int32 `json:"stock" avro:"stock"`
}

// Money is a part of an Order.
type Money struct {
	Currency string `json:"currency" avro:"currency"`
	Cents    int32  `json:"cents"    avro:"cents"`
}

type serializerJob struct{ Do, Registry, Topic, Format, Descriptors, Message, Data string }

// serveSerializers writes and reads records with the registry's serializers. serializers_test.go has the protocol.
func serveSerializers() error {
	for jobs := json.NewDecoder(os.Stdin); ; {
		var j serializerJob
		if err := jobs.Decode(&j); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		answer, err := j.run()
		if err != nil {
			answer = "error: " + err.Error()
		}
		fmt.Print(answer, "\x00")
	}
}

func (j serializerJob) run() (string, error) {
	client, err := schemaregistry.NewClient(schemaregistry.NewConfig(j.Registry))
	if err != nil {
		return "", err
	}
	defer client.Close()
	var value any = &Order{}
	if j.Format == "PROTOBUF" {
		if value, err = j.newMessage(); err != nil {
			return "", err
		}
	}
	if j.Do == "write" {
		return j.write(client, value)
	}
	return j.read(client, value)
}

func (j serializerJob) newMessage() (proto.Message, error) {
	packed, err := hex.DecodeString(j.Descriptors)
	set := &descriptorpb.FileDescriptorSet{}
	if err := errors.Join(err, proto.Unmarshal(packed, set)); err != nil {
		return nil, err
	}
	files, err := protodesc.NewFiles(set)
	if err != nil {
		return nil, err
	}
	found, err := dynamicpb.NewTypes(files).FindMessageByName(protoreflect.FullName(j.Message))
	if err != nil {
		return nil, err
	}
	return found.New().Interface(), nil
}

func (j serializerJob) write(client schemaregistry.Client, value any) (_ string, err error) {
	if message, ok := value.(proto.Message); ok {
		err = protojson.Unmarshal([]byte(j.Data), message)
	} else {
		err = json.Unmarshal([]byte(j.Data), value)
	}
	if err != nil {
		return "", err
	}
	var serializer serde.Serializer
	switch j.Format {
	case "AVRO":
		serializer, err = avrov2.NewSerializer(client, serde.ValueSerde, avrov2.NewSerializerConfig())
	case "JSON":
		serializer, err = jsonschema.NewSerializer(client, serde.ValueSerde, jsonschema.NewSerializerConfig())
	default:
		serializer, err = protobuf.NewSerializer(client, serde.ValueSerde, protobuf.NewSerializerConfig())
	}
	if err != nil {
		return "", err
	}
	payload, err := serializer.Serialize(j.Topic, value)
	return hex.EncodeToString(payload), err
}

func (j serializerJob) read(client schemaregistry.Client, value any) (string, error) {
	payload, err := hex.DecodeString(j.Data)
	if err != nil {
		return "", err
	}
	if message, ok := value.(proto.Message); ok {
		return j.readProtobuf(client, payload, message)
	}
	var deserializer serde.Deserializer
	if j.Format == "AVRO" {
		deserializer, err = avrov2.NewDeserializer(client, serde.ValueSerde, avrov2.NewDeserializerConfig())
	} else {
		config := jsonschema.NewDeserializerConfig()
		config.EnableValidation = true // so that it compiles the schema that it got
		deserializer, err = jsonschema.NewDeserializer(client, serde.ValueSerde, config)
	}
	if err == nil {
		err = deserializer.DeserializeInto(j.Topic, payload, value)
	}
	text, printErr := json.Marshal(value)
	return string(text), errors.Join(err, printErr)
}

// readProtobuf lets the deserializer find the message's name, from the registry's schema and the payload's indexes.
func (j serializerJob) readProtobuf(client schemaregistry.Client, payload []byte, known proto.Message) (string, error) {
	deserializer, err := protobuf.NewDeserializer(client, serde.ValueSerde, protobuf.NewDeserializerConfig())
	if err != nil {
		return "", err
	}
	if err := deserializer.ProtoRegistry.RegisterMessage(known.ProtoReflect().Type()); err != nil {
		return "", err
	}
	message, err := deserializer.Deserialize(j.Topic, payload)
	if err != nil {
		return "", err
	}
	text, err := protojson.Marshal(message.(proto.Message))
	return string(text), err
}
