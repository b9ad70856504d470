package server

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
)

// servedRequests returns an empty request of each version of each API that any release serves.
func servedRequests(t testing.TB) (requests []kmsg.Request) {
	seen := map[[2]int16]bool{}
	for _, name := range release.Names() {
		c, err := core.New(core.Options{Brokers: 1, KafkaVersion: name})
		must(t, err)
		for key := range int16(kmsg.MaxKey + 1) {
			versions, served := c.Versions(1, key)
			for version := versions.Min; served && version <= versions.Max; version++ {
				if request := kmsg.RequestForKey(key); !seen[[2]int16{key, version}] && version <= request.MaxVersion() {
					seen[[2]int16{key, version}] = true
					request.SetVersion(version)
					requests = append(requests, request)
				}
			}
		}
	}
	return requests
}

// filler gives each part of a request a value, and hands its strings and lists to visit.
type filler struct {
	*rand.Rand
	visit func(reflect.Value)
}

func (f filler) fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Version" {
				f.fill(value)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case reflect.Slice:
		n := 1 + f.IntN(2)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			f.fill(v.Index(i))
		}
		f.visit(v)
	case reflect.String:
		v.SetString("abc"[:1+f.IntN(3)])
		f.visit(v)
	default:
		for range f.IntN(3) {
			alter(v)
		}
	}
}

func filled(request kmsg.Request, visit func(reflect.Value)) kmsg.Request {
	filler{rand.New(rand.NewPCG(uint64(request.Key()), uint64(request.GetVersion()))), visit}.fill(reflect.ValueOf(request).Elem())
	return request
}

func walk(request kmsg.Request) walker {
	w := walker{Reader: kbin.Reader{Src: request.AppendTo(nil)}, compact: request.IsFlexible()}
	w.skip(layoutOf(request.Key(), request.GetVersion()))
	return w
}

func TestWalkerFollowsEveryRequestAndCountsEveryList(t *testing.T) {
	for _, request := range servedRequests(t) {
		var lists []reflect.Value
		before := walk(filled(request, func(v reflect.Value) {
			if v.Kind() == reflect.Slice && v.Type() != reflect.TypeFor[[]byte]() {
				lists = append(lists, v)
			}
		}))
		if !before.Ok() || len(before.Src) > 0 {
			t.Fatalf("%T v%d: the walk is ok=%v, with %d bytes left", request, request.GetVersion(), before.Ok(), len(before.Src))
		}
		for _, list := range lists {
			size := len(request.AppendTo(nil))
			list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
			after := walk(request)
			if onTheWire := len(request.AppendTo(nil)) > size; !after.Ok() || onTheWire != (after.elements > before.elements) {
				t.Fatalf("%T v%d: one more in %v takes the count from %d to %d", request, request.GetVersion(), list.Type(), before.elements, after.elements)
			}
			before = after
		}
	}
}

func TestScreenRefusesOnlyPastItsLimits(t *testing.T) {
	topics := func(n int) []byte { return append(kbin.AppendArrayLen(nil, n), make([]byte, 2*n)...) }
	group := func(n int) []byte {
		return append(kbin.AppendCompactString(kbin.AppendCompactArrayLen(nil, 1), strings.Repeat("g", n)), 0)
	}
	tagged := func(n int) []byte { return append(kbin.AppendUvarint([]byte{1}, uint32(n)), make([]byte, 2*n)...) }
	for name, test := range map[string]struct {
		request kmsg.Request
		body    []byte
		want    error
	}{
		"most topics":     {&kmsg.MetadataRequest{Version: 1}, topics(maxElements), nil},
		"too many topics": {&kmsg.MetadataRequest{Version: 1}, topics(maxElements + 1), errTooManyElements},
		"longest name":    {&kmsg.DeleteGroupsRequest{Version: 2}, group(maxText), nil},
		"too long a name": {&kmsg.DeleteGroupsRequest{Version: 2}, group(maxText + 1), errLongText},
		"too many tags":   {&kmsg.DeleteGroupsRequest{Version: 2}, tagged(maxElements + 1), errTooManyElements},
	} {
		if err := screen(test.request, test.body); err != test.want { //nolint:errorlint // they are not wrapped
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func BenchmarkScreenProduce(b *testing.B) {
	request := produceTo("orders", -1, strings.Repeat("v", 1<<20))
	body := request.AppendTo(nil)
	for b.Loop() {
		must(b, screen(request, body))
	}
}
