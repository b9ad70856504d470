//go:build clients

package clients

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/ksim/ksim/conformance/internal/serve"
	"github.com/ksim/ksim/internal/schema"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// franzSerializer has pkg/sr do all that it can: the requests, the header and the message indexes. It has no codecs.
func franzSerializer(t *testing.T, j serializerJob) string {
	client := must(sr.NewClient(sr.URLs(j.Registry)))(t)
	var header sr.ConfluentHeader
	var index []int
	if j.Format == "PROTOBUF" {
		index = map[string][]int{"shop.Order": {0}, "shop.Shipment.Parcel": {1, 0}}[j.Message]
	}
	indexBytes := must(header.AppendEncode(nil, 0, index))(t)[5:]
	if j.Do == "read" {
		id, payload, err := header.DecodeID(must(hex.DecodeString(j.Data))(t))
		if err != nil || !strings.HasPrefix(string(payload), string(indexBytes)) {
			t.Fatalf("%s has not the header of %s: %v", j.Data, j.Message, err)
		}
		return string(must(fetchWithFranz(t, client, must(client.SchemaByID(t.Context(), id))(t)).Decode(payload))(t))
	}
	register := func(subject, file string, references ...sr.SchemaReference) sr.SubjectSchema {
		s := sr.Schema{Schema: string(must(os.ReadFile(file))(t)), References: references}
		s.Type = map[string]sr.SchemaType{"AVRO": sr.TypeAvro, "JSON": sr.TypeJSON, "PROTOBUF": sr.TypeProtobuf}[j.Format]
		return must(client.CreateSchema(t.Context(), subject, s))(t)
	}
	money := register(j.MoneyName, j.MoneyFile)
	own := register(j.Topic+"-value", j.File, sr.SchemaReference{Name: j.MoneyName, Subject: money.Subject, Version: money.Version})
	payload := must(fetchWithFranz(t, client, own.Schema).Encode([]byte(j.Data), j.Message))(t)
	return hex.EncodeToString(append(must(header.AppendEncode(nil, own.ID, index))(t), payload[len(indexBytes):]...))
}

func fetchWithFranz(t *testing.T, client *sr.Client, s sr.Schema) *schema.Schema {
	var references []schema.Reference
	for _, r := range s.References {
		referred := must(client.SchemaByVersion(t.Context(), r.Subject, r.Version))(t)
		references = append(references, schema.Reference{Name: r.Name, Schema: fetchWithFranz(t, client, referred.Schema)})
	}
	return must(schema.Parse(schema.Format(s.Type.String()), s.Schema, references))(t)
}

// ksimSerializer writes with the steps schema and seed, and reads with ksim dump, each time on a new topic.
func ksimSerializer(cluster *serve.Cluster) func(*testing.T, serializerJob) string {
	topics := 0
	return func(t *testing.T, j serializerJob) string {
		topics++
		topic := fmt.Sprint("records-", topics)
		cluster.Steps("topic " + topic)
		dump := func(flags ...string) (line struct{ Value json.RawMessage }, encoded bool) {
			printed := must(exec.Command(string(ksim), append([]string{"dump", "--control", cluster.Control, topic}, flags...)...).Output())(t)
			if err := json.Unmarshal(printed, &line); err != nil {
				t.Fatalf("%v in %s", err, printed)
			}
			return line, strings.Contains(string(printed), `"value_encoding":"base64"`)
		}
		if j.Do == "read" {
			cluster.Steps(fmt.Sprintf("seed %s record=%q", topic, fmt.Sprintf(`{"value":%q,"value_encoding":"hex"}`, j.Data)))
			line, _ := dump("--decode")
			return string(line.Value)
		}
		register := func(subject, file string) string {
			return fmt.Sprintf("schema %s type=%s text=%q", subject, strings.ToLower(j.Format), must(os.ReadFile(file))(t))
		}
		seed := fmt.Sprintf("seed %s value=%q value-schema=%s-value", topic, j.Data, j.Topic)
		if j.Message != "" {
			seed += " message=" + j.Message
		}
		cluster.Steps(register(j.MoneyName, j.MoneyFile), register(j.Topic+"-value", j.File)+" ref="+j.MoneyName+"="+j.MoneyName, seed)
		line, encoded := dump()
		var value string
		if err := json.Unmarshal(line.Value, &value); err != nil {
			t.Fatal(err)
		}
		if encoded {
			return hex.EncodeToString(must(base64.StdEncoding.DecodeString(value))(t))
		}
		return hex.EncodeToString([]byte(value))
	}
}
