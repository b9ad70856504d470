package broker_test

import (
	"context"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

// everyCall has a call of each method but Close. All names are "orders", a number after a name is
// partition 0 and any other is broker 2, and no call waits.
func everyCall(t *testing.T, c *broker.Cluster) (calls []func()) {
	ended, end := context.WithCancel(t.Context())
	end()
	samples := []any{
		ended, "orders", int32(2), int64(1), uint64(1), 1, time.Second, faults.Inject{API: "fetch", Hold: true},
		func(context.Context, broker.Request) kmsg.Response { return nil }, broker.QuotaEntity{ClientID: "app"},
		faults.APIFetch, faults.ChaosKill,
		broker.Record{}, audit.Lost, func(broker.TopicRecord) bool { return true }, func(broker.Group) bool { return true },
	}
	for method, call := range reflect.ValueOf(c).Methods() {
		if method.Name == "Close" {
			continue
		}
		var args []reflect.Value
		for i := range call.Type().NumIn() {
			want := call.Type().In(i)
			if want.Kind() == reflect.Slice {
				want = want.Elem()
			}
			for _, sample := range samples {
				if len(args) == i && reflect.TypeOf(sample).AssignableTo(want) {
					args = append(args, reflect.ValueOf(sample))
				}
			}
			if len(args) == i {
				t.Fatalf("%s takes a %v, of which there is no sample", method.Name, want)
			}
			if i > 0 && want.Kind() == reflect.Int32 && args[i-1].Kind() == reflect.String {
				args[i] = reflect.ValueOf(int32(0))
			}
		}
		calls = append(calls, func() {
			for _, result := range call.Call(args) {
				switch result := result.Interface().(type) {
				case *broker.Fault:
					result.Hits()
					result.Wait(ended, 1)
					result.Remove()
				case func():
					result()
				case net.Conn:
					result.Close()
				}
			}
		})
	}
	return append(calls, func() { c.Run(t.Context(), "seed orders value=a\nchaos for=1ms") })
}

// Errors are fine; a data race, a deadlock or a broken cluster is not.
func TestAnyCallIsSafeFromAnyGoroutineAndFromAHook(t *testing.T) {
	t.Chdir(t.TempDir()) // for the timeline
	c, err := broker.New(broker.Topic("orders"), broker.Set("offsets.topic.num.partitions=1"), broker.Logf(func(string, ...any) {}))
	equal(t, "error", err, nil)
	defer c.Close()
	calls, address := everyCall(t, c), c.Addrs()[0]
	prepare := func() {
		equal(t, "error of a reset", c.Reset(), nil)
		equal(t, "error", c.Run(limited(t), "produce orders value=a\nconsume orders group=orders background"), nil)
	}
	for i, call := range calls {
		prepare()
		entered, returned := make(chan struct{}), make(chan struct{})
		remove := c.Hook(func(context.Context, broker.Request) kmsg.Response {
			defer close(returned)
			close(entered)
			call()
			return nil
		})
		conn := dialRaw(t, address)
		conn.write(metadataRequest())
		<-entered
		inParallel(4, func(k int) { calls[(i+k*len(calls)/4)%len(calls)]() })
		<-returned
		remove()
		conn.Close()
	}
	prepare()
	inParallel(len(calls), func(i int) { calls[i]() })
	equal(t, "error of a reset", c.Reset(), nil)
	equal(t, "error of a write", dialRaw(t, address).produce(-1, "a"), 0)
	inParallel(len(calls), func(i int) { c.Close(); calls[i]() })
}
