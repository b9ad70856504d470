package saved

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// fill gives every exported field, at any depth, a value of its own that is not zero.
func fill(v reflect.Value, next *int) {
	*next = *next%100 + 1
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				fill(v.Field(i), next)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), next)
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, next)
		fill(value, next)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString(strings.Repeat("s", *next))
	case reflect.Interface: // only logs have any
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		v.SetFloat(math.Inf(1))
	default:
		v.Set(reflect.ValueOf(*next).Convert(v.Type()))
	}
}

func TestEveryFieldOfTheMetadataIsSaved(t *testing.T) {
	var s core.Snapshot
	var topic metadata.Topic
	next := 0
	fill(reflect.ValueOf(&topic).Elem(), &next)
	fill(reflect.ValueOf(&s).Elem(), &next)
	s.Disks[0].Replicas = nil
	image := s.Controller.Image.Clone()
	metadata.AddTopic{Topic: topic}.Apply(image)
	// What the format takes for granted:
	s.Controller.Image, s.Settings, s.Clock.Date = image, map[string]string{"num.partitions": "2"}, time.Unix(1, 2)
	s.LastBrokerID, s.Controller.Incarnations = s.Disks[0].Broker+1, map[int32]int{image.Brokers[0].ID: 7}
	for id, token := range image.Tokens {
		token.ID = id
	}

	content := encoded(&s)
	got, _, err := decode(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	options := cmpopts.IgnoreUnexported(core.Snapshot{}, metadata.Image{}, metadata.Topic{})
	diff := cmp.Diff(&s, got, options) + cmp.Diff(image.Topics(), got.Controller.Image.Topics(), options)
	if diff != "" {
		t.Fatalf("add these to schema.go and metadata.go (-saved +read):\n%s", diff)
	}
}

// fieldsOf lists a type's fields, and those of the types of its package below it.
func fieldsOf(of reflect.Type, deep bool) (names []string) {
	for f := range of.Fields() {
		names = append(names, f.Name)
		inner := f.Type
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, inner.Kind()) {
			inner = inner.Elem()
		}
		if deep && inner.Kind() == reflect.Struct && inner.PkgPath() == of.PkgPath() {
			names = append(names, fieldsOf(inner, true)...)
		}
	}
	return names
}

func TestEveryOtherDurableFieldIsAccountedFor(t *testing.T) {
	for _, c := range []struct {
		of             reflect.Type
		deep           bool
		saved, derived string
	}{
		{
			reflect.TypeFor[replication.Log](), true,
			"batches start highWatermark end epochBeforeStart cleaned epochs epoch segments base size first latest " +
				"created modified producers producerState saved byID recent firstSequence lastSequence last timestamp " +
				"coordinatorEpoch lastMillis skew transactions open ended Transaction ProducerID First marker aborted " +
				"oldestOpen",
			"Config Expiry Origin Kafka heldBack forgotten index unindexed seenAt disk flushed dirtySince",
		},
		{reflect.TypeFor[batch.Batch](), false, "Bytes Skew whole", "Base Last"},
		{
			reflect.TypeFor[node.Node](), false, "ID Kafka Replicas CleanEpoch Incarnations",
			"Env Static Tuning Endpoints given set toController FromClients Proc",
		},
		{
			reflect.TypeFor[metadata.Image](), false,
			"Offset Brokers ClusterConfig BrokerConfigs Admin ACLs Credentials Tokens byName",
			"sorted byID revision deletedAt forgottenAt",
		},
	} {
		known := strings.Fields(c.saved + " " + c.derived)
		for _, name := range fieldsOf(c.of, c.deep) {
			if !slices.Contains(known, name) {
				t.Errorf("%v has the new field %s: save it, or list it here as one that a restart makes anew", c.of, name)
			}
		}
	}
}
