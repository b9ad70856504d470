package core_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/testseed"
)

// nonsense fills requests with values that are well formed, and as often plausible as absurd.
type nonsense struct {
	*rand.Rand
	lab *lab
}

func anyOf[T any](n nonsense, choices ...T) T { return choices[n.IntN(len(choices))] }

func (n nonsense) text(field string) string {
	if n.IntN(4) > 0 {
		switch field {
		case "Topic", "ResourceName", "TopicNames", "SubscribedTopicNames":
			return "t"
		case "Group", "Groups", "TransactionalID", "TransactionID":
			return "g"
		case "ProtocolType":
			return "consumer"
		}
	}
	return anyOf(n, "", "", "t", "g", "1", "-1", "*", ".*", "range", "compact", "cleanup.policy", "min.insync.replicas", "User:a", metadata.OffsetsTopic, "\x00/é")
}

func (n nonsense) number(field string) int64 {
	switch {
	case n.IntN(4) == 0:
		return anyOf[int64](n, -2, -1, 2, 3, 100, math.MaxInt16, math.MinInt32, math.MaxInt32, math.MinInt64, math.MaxInt64)
	case field == "SessionTimeoutMillis" || field == "RebalanceTimeoutMillis" || field == "TransactionTimeoutMillis":
		return 10_000
	}
	return anyOf[int64](n, -1, 0, 0, 0, 1, 2)
}

func (n nonsense) bytes(field string) []byte {
	if field != "Records" || n.IntN(5) == 0 {
		return anyOf(n, nil, []byte{}, []byte{0, 0, 0, 0, 0, 1, 0, 1, 't', 0, 0, 0, 0}, []byte{0xff, 0x7f, 1})
	}
	options := batch.Options{Codec: batch.Codec(n.IntN(3)), Transactional: n.IntN(3) == 0}
	if n.IntN(2) == 0 {
		options.Producer = &batch.Producer{ID: n.number(""), Epoch: int16(n.number("")), Sequence: int32(n.number(""))}
	}
	return n.lab.batch(options, "a")
}

func (n nonsense) fill(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() && f.Name != "Version" && n.IntN(8) > 0 {
				n.fill(v.Field(i), f.Name)
			}
		}
	case reflect.Pointer:
		if n.IntN(2) == 0 {
			v.Set(reflect.New(v.Type().Elem()))
			n.fill(v.Elem(), field)
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetBytes(n.bytes(field))
			return
		}
		length := anyOf(n, 0, 1, 1, 1, 2)
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			n.fill(v.Index(i), field)
		}
	case reflect.Array:
		if topic := n.lab.Metadata().Topic("t"); topic != nil && n.IntN(4) > 0 {
			v.Set(reflect.ValueOf(topic.ID))
		}
	case reflect.String:
		v.SetString(n.text(field))
	case reflect.Bool:
		v.SetBool(n.IntN(2) == 0)
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		v.SetInt(n.number(field))
	}
}

func (n nonsense) request() kmsg.Request {
	for {
		key := int16(n.IntN(kmsg.MaxKey + 1))
		if versions, served := n.lab.Versions(1, key); served {
			request := kmsg.RequestForKey(key)
			request.SetVersion(versions.Min + int16(n.IntN(int(versions.Max-versions.Min+1))))
			n.fill(reflect.ValueOf(request).Elem(), "")
			return request
		}
	}
}

// FuzzNonsenseRequests shows that no request breaks the cluster, and that every answer can be read.
func FuzzNonsenseRequests(f *testing.F) {
	for seed := range uint64(testseed.Repeats(24)) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		n := nonsense{Rand: rand.New(rand.NewPCG(seed, 0))}
		n.lab = newLabWith(t, core.Options{Brokers: 3, KafkaVersion: anyOf(n, append(release.Names(), "", "")...), Settings: settings(
			"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1",
			anyOf(n, "authorizer.class.name=", "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"), "allow.everyone.if.no.acl.found=true",
		)})
		l := n.lab
		for _, internal := range []string{metadata.OffsetsTopic, metadata.TransactionsTopic} {
			spec := l.DefaultTopic(internal)
			spec.Assignment, spec.Partitions, spec.Factor = [][]int32{{1, 2, 3}}, -1, -1
			l.must(l.CreateTopic(spec))
		}
		for i := range 600 {
			request := n.request()
			if request.Key() == kmsg.UnregisterBroker.Int16() && i < 550 {
				continue // it would leave the rest with little to reach
			}
			if l.Metadata().Topic("t") == nil && i < 550 {
				l.topic("t")
			}
			sendOrReport(t, l.dialAs(anyOf[int32](n, 1, 1, 1, 2), core.Client{Host: "192.0.2.1"}), request)
			if i%50 == 49 {
				l.Elapse(20*time.Second, 20*time.Second)
			}
		}
		l.must(l.Kill(1))
		l.must(l.Start(1))
		l.skip(time.Hour)
		l.equal("state", l.Brokers()[0].State, "running")
		l.Audit()
	})
}

func sendOrReport(t *testing.T, c *client, request kmsg.Request) {
	defer func() {
		if p := recover(); p != nil {
			t.Logf("the request: %T %+v", request, request)
			panic(p)
		}
	}()
	c.send(request)
}
