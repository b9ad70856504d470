package framing

import (
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/testrequests"
)

func walk(request kmsg.Request) walker {
	w := walker{Reader: kbin.Reader{Src: request.AppendTo(nil)}, compact: request.IsFlexible()}
	w.skip(layoutOf(request.Key(), request.GetVersion()))
	return w
}

func TestWalkerFollowsEveryRequestAndCountsEveryList(t *testing.T) {
	for _, request := range testrequests.Served(t) {
		var lists []reflect.Value
		before := walk(testrequests.Filled(request, func(v reflect.Value) {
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
		if err := Screen(test.request, test.body); err != test.want { //nolint:errorlint // they are not wrapped
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

// FuzzScreen shows that the walker cannot be led astray: it reads whatever kmsg reads, and counts no less.
func FuzzScreen(f *testing.F) {
	served := map[[2]uint8]bool{}
	for _, request := range testrequests.Served(f) {
		served[[2]uint8{uint8(request.Key()), uint8(request.GetVersion())}] = true
	}
	for _, request := range testrequests.Newest(f) {
		f.Add(uint8(request.Key()), uint8(request.GetVersion()), request.AppendTo(nil))
	}
	f.Fuzz(func(t *testing.T, key, version uint8, body []byte) {
		if !served[[2]uint8{key, version}] {
			return
		}
		request := kmsg.RequestForKey(int16(key))
		if request.SetVersion(int16(version)); request.ReadFrom(body) != nil {
			return
		}
		w := walker{Reader: kbin.Reader{Src: body}, compact: request.IsFlexible()}
		w.skip(layoutOf(int16(key), int16(version)))
		if decoded := elements(reflect.ValueOf(request)); w.err == nil && (!w.Ok() || w.elements < decoded) {
			t.Fatalf("the walk is ok=%v with %d elements, and kmsg read %d: %+v", w.Ok(), w.elements, decoded, request)
		}
	})
}

func elements(v reflect.Value) (n int) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			n += elements(field)
		}
	case reflect.Map:
		n = v.Len()
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type() != reflect.TypeFor[[]byte](); i++ {
			n += 1 + elements(v.Index(i))
		}
	}
	return n
}
