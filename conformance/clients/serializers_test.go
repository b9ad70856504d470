//go:build clients

package clients

import (
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// serializerJob is a line of JSON to a serializers program. That answers with the result, or with "error: " and the
// cause, and then a NUL.
type serializerJob struct {
	Do       string `json:"do"` // "write" turns JSON into a record's value in hex, and "read" turns it back
	Data     string `json:"data"`
	Registry string `json:"registry"`
	Topic    string `json:"topic"`
	Format   string `json:"format"`
	// The schema in File refers to that in MoneyFile by MoneyName, which is also the subject for that one.
	File      string `json:"file"`
	MoneyFile string `json:"moneyFile"`
	MoneyName string `json:"moneyName"`
	// Descriptors is a FileDescriptorSet in hex, which stands in for generated code.
	Descriptors string `json:"descriptors"`
	Message     string `json:"message"`
}

type serializer struct {
	name string
	do   func(*testing.T, serializerJob) string
}

func startSerializer(t *testing.T, name string, line ...string) serializer {
	program := startAnswerer(t, line...)
	return serializer{name, func(t *testing.T, j serializerJob) string {
		request, _ := json.Marshal(j)
		return program.ask(t, string(request))
	}}
}

func TestEachSerializerReadsWhatTheOthersWrite(t *testing.T) {
	t.Parallel()
	cluster := ksim.Start(t, "--registry", "0")
	serializers := []serializer{
		startSerializer(t, "python", "python/.venv/bin/python", "python/serializers.py"),
		startSerializer(t, "confluent-go", "librdkafka/librdkafka", "serializers"),
		startSerializer(t, "kafkajs", "node", "node/serializers.js"),
		{"franz-go", franzSerializer},
		{"ksim", ksimSerializer(cluster)},
	}
	const order = `{"id":7,"note":"für Zoë","total":{"currency":"EUR","cents":-1250},"tags":["a","b"],"stock":{"x":1,"y":2}}`
	const parcel = `{"sent":"2025-01-02T03:04:05Z","postage":{"currency":"EUR","cents":95}}`
	for _, j := range []serializerJob{
		{Format: "AVRO", File: "order.avsc", MoneyFile: "money.avsc", MoneyName: "shop.Money", Data: order},
		{Format: "JSON", File: "order.json", MoneyFile: "money.json", MoneyName: "money.json", Data: order},
		{Format: "PROTOBUF", File: "order.proto", Message: "shop.Order", Data: order},
		{Format: "PROTOBUF", File: "shipment.proto", Message: "shop.Shipment.Parcel", Data: parcel},
	} {
		if j.Format == "PROTOBUF" {
			j.MoneyFile, j.MoneyName, j.Descriptors = "money.proto", "money.proto", descriptorsOf(t, j.File)
		}
		j.Registry, j.File, j.MoneyFile = cluster.Registry, "schemas/"+j.File, "schemas/"+j.MoneyFile
		for _, writer := range serializers {
			j.Topic = writer.name + "-" + filepath.Base(j.File)
			if knows(writer, j) {
				passAround(t, j, writer, serializers)
			}
		}
	}
}

// knows is false where kafkajs would need a message other than the first.
func knows(s serializer, j serializerJob) bool {
	return s.name != "kafkajs" || !strings.HasSuffix(j.Message, "Parcel")
}

func passAround(t *testing.T, j serializerJob, writer serializer, readers []serializer) {
	var want any
	json.Unmarshal([]byte(j.Data), &want)
	j.Do = "write"
	if j.Do, j.Data = "read", writer.do(t, j); strings.HasPrefix(j.Data, "error") {
		t.Errorf("writing %s: %s", j.Topic, j.Data)
		return
	}
	written, indexed := j.Data, j.Data
	if writer.name == "kafkajs" && j.Format == "PROTOBUF" {
		// It leaves out the message indexes, so other clients cannot read its records, whatever the registry.
		if header, body := j.Data[:10], j.Data[10:]; !strings.HasPrefix(body, "00") {
			indexed = header + "00" + body
		} else {
			t.Error("kafkajs now writes message indexes")
		}
	}
	for _, reader := range readers {
		if !knows(reader, j) {
			continue
		}
		if j.Data = indexed; reader.name == "ksim" {
			j.Data = written
		}
		var got any
		answer := reader.do(t, j)
		if err := json.Unmarshal([]byte(answer), &got); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s reads %s from %s as %s", reader.name, j.Data, j.Topic, answer)
		}
	}
}

func descriptorsOf(t *testing.T, file string) string {
	resolver := protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{"schemas"}})
	files, err := (&protocompile.Compiler{Resolver: resolver}).Compile(t.Context(), "money.proto", file)
	if err != nil {
		t.Fatal(err)
	}
	packed, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto),
		protodesc.ToFileDescriptorProto(files[0]),
		protodesc.ToFileDescriptorProto(files[1]),
	}})
	return hex.EncodeToString(packed)
}
