package server

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// rig is three brokers in memory, with the topic "orders" that broker 1 leads. In a synctest bubble,
// a test can wait until the server has done all that it will.
type rig struct {
	*Server
	t *testing.T

	noticed sync.Mutex
	notices []string
}

func newRig(t *testing.T, settings ...string) *rig {
	t.Helper()
	r := &rig{t: t}
	values := config.Values{}
	must(t, steps.AddSettings(values, settings))
	var err error
	r.Server, err = New(Options{
		Core:      core.Options{Brokers: 3, Settings: values},
		Listeners: []Listener{{Host: "ksim.invalid", InMemory: true}},
		Notice: func(text string) {
			r.noticed.Lock()
			defer r.noticed.Unlock()
			r.notices = append(r.notices, text)
		},
	})
	must(t, err)
	t.Cleanup(r.Close)
	r.run("topic orders replicas=1,2,3")
	r.Admit()
	return r
}

func (r *rig) run(text string) {
	r.t.Helper()
	script, err := steps.ParseIn(".", "", text)
	must(r.t, err)
	must(r.t, (&steps.Runner{Host: r.Server}).Run(r.t.Context(), script, io.Discard))
}

func (r *rig) told() string {
	r.noticed.Lock()
	defer r.noticed.Unlock()
	return strings.Join(r.notices, "\n")
}

func (r *rig) wantNotice(part string) {
	r.t.Helper()
	if !strings.Contains(r.told(), part) {
		r.t.Fatalf("no notice holds %q:\n%s", part, r.told())
	}
}

func (r *rig) connections() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.conns)
}

// client is a bare connection to broker 1.
type client struct {
	net.Conn
	t *testing.T
}

func (r *rig) dial() client {
	r.t.Helper()
	conn, err := r.Dial(context.Background(), r.Addresses(0)[0])
	must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return client{conn, r.t}
}

func framed(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("bare")).AppendRequest(nil, request, 1)
}

func (c client) send(frame []byte) {
	c.t.Helper()
	_, err := c.Write(frame)
	must(c.t, err)
}

func (c client) receive(request kmsg.Request) kmsg.Response {
	c.t.Helper()
	var size int32
	must(c.t, binary.Read(c, binary.BigEndian, &size))
	frame := make([]byte, size)
	_, err := io.ReadFull(c, frame)
	must(c.t, err)
	response, body := request.ResponseKind(), frame[4:]
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:]
	}
	must(c.t, response.ReadFrom(body))
	return response
}

func (c client) ask(request kmsg.Request) kmsg.Response {
	c.t.Helper()
	c.send(framed(request))
	return c.receive(request)
}

func (c client) wantServed() {
	c.t.Helper()
	equal(c.t, "error of a write", c.ask(produceTo("orders", -1, "a")).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode, 0)
}

func (c client) wantClosed() {
	c.t.Helper()
	if n, err := c.Read(make([]byte, 1)); err == nil {
		c.t.Fatalf("the connection is open: read %d bytes", n)
	}
}

func produceTo(topic string, acks int16, value string) *kmsg.ProduceRequest {
	records := batch.Build(batch.Options{}, batch.Record{Timestamp: -1, Value: []byte(value)}).Bytes
	return &kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}},
	}}
}

func askMetadata() *kmsg.MetadataRequest { return &kmsg.MetadataRequest{Version: 12} }
