// Package testrequests makes specimens of Kafka's requests, for tests of the code that reads them.
package testrequests

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
)

// Served returns an empty request of each version of each API that any release serves.
func Served(t testing.TB) (requests []kmsg.Request) {
	seen := map[[2]int16]bool{}
	for _, name := range release.Names() {
		c, err := core.New(core.Options{Brokers: 1, KafkaVersion: name})
		if err != nil {
			t.Fatal(err)
		}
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
			Alter(v)
		}
	}
}

// Filled gives each part of a request a value. It hands each string and list to visit.
func Filled(request kmsg.Request, visit func(reflect.Value)) kmsg.Request {
	filler{rand.New(rand.NewPCG(uint64(request.Key()), uint64(request.GetVersion()))),
		visit}.fill(reflect.ValueOf(request).Elem())
	return request
}

// Newest returns a filled request of each API, at its highest version.
func Newest(t testing.TB) (requests []kmsg.Request) {
	highest := map[int16]kmsg.Request{}
	for _, request := range Served(t) {
		if known := highest[request.Key()]; known == nil || known.GetVersion() < request.GetVersion() {
			highest[request.Key()] = request
		}
	}
	for key := range int16(kmsg.MaxKey + 1) {
		if request := highest[key]; request != nil {
			requests = append(requests, Filled(request, func(reflect.Value) {}))
		}
	}
	return requests
}

// Alter gives a number, a bool or a UUID another value.
func Alter(v reflect.Value) {
	switch {
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanUint():
		v.SetUint(v.Uint() + 1)
	case v.CanFloat():
		v.SetFloat(v.Float() + 1)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	default:
		Alter(v.Index(0)) // of a UUID
	}
}
