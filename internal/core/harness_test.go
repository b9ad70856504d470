package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// tester is the part of testing.TB that rapid.T has too.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// lab is a cluster without sockets, for tests that read as stories.
type lab struct {
	*core.Cluster
	t tester
}

func settings(pairs ...string) config.Values {
	values := config.Values{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// newLab starts three brokers and the topic "t", with one partition on 1, 2 and 3.
func newLab(t *testing.T, brokerSettings ...string) *lab {
	l := newLabWith(t, core.Options{Brokers: 3, Settings: settings(brokerSettings...)})
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.story())
		}
	})
	l.topic("t")
	return l
}

func newLabWith(t tester, options core.Options) *lab {
	t.Helper()
	options.Start = epoch
	c, err := core.New(options)
	if err != nil {
		t.Fatalf("starting: %v", err)
	}
	return &lab{c, t}
}

func (l *lab) story() string {
	var text strings.Builder
	for _, e := range l.Trace().All() {
		text.WriteString("\n" + e.String())
	}
	return text.String()
}

func (l *lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("%v", err)
	}
}

func (l *lab) equal(what string, got, want any) {
	l.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(kmsg.Tags{})); diff != "" {
		l.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (l *lab) wantCode(got, want int16) {
	l.t.Helper()
	l.equal("error code", code.Name(got), code.Name(want))
}

// topic creates a topic with one partition on brokers 1, 2 and 3.
func (l *lab) topic(name string, topicSettings ...string) {
	l.t.Helper()
	l.must(l.CreateTopic(controller.TopicSpec{Name: name, Partitions: -1, Factor: -1, Assignment: [][]int32{{1, 2, 3}}, Config: settings(topicSettings...)}))
}

func (l *lab) fault(f faults.Fault) *core.Fault {
	l.t.Helper()
	handle, err := l.AddFault(f, "a fault")
	l.must(err)
	return handle
}

func (l *lab) stall(ids ...int32) *core.Fault { return l.fault(faults.Stall{Brokers: ids}) }

func (l *lab) skip(d time.Duration) { l.must(l.Skip(d)) }

func (l *lab) settle() {
	l.t.Helper()
	l.must(l.Settle())
}

// state describes t/0.
func (l *lab) state() core.PartitionView {
	view, err := l.Partition("t", 0)
	l.must(err)
	return view
}

func (l *lab) wantLeader(leader int32, isr ...int32) {
	l.t.Helper()
	l.equal("leader", l.state().Leader, leader)
	l.equal("ISR", l.state().ISR, isr)
}

// values returns what a broker's log of t/0 holds.
func (l *lab) values(broker int32) []string {
	_, batches, err := l.Replica("t", 0, broker)
	l.must(err)
	return valuesOf(batches)
}

func valuesOf(batches []*batch.Batch) (values []string) {
	for _, b := range batches {
		for _, r := range b.StoredRecords() {
			values = append(values, string(r.Value))
		}
	}
	return values
}

func (l *lab) wantValues(broker int32, want ...string) {
	l.t.Helper()
	l.equal("values", l.values(broker), want)
}

// client is one connection. It speaks in wire form, so that kmsg's encoding is part of each test.
type client struct {
	*lab
	conn    *core.Conn
	pending []*call
	closed  bool
}

// call is a request. Its response is nil until it is answered.
type call struct {
	request  kmsg.Request
	done     bool
	response kmsg.Response
}

func (l *lab) dial(broker int32) *client {
	l.t.Helper()
	return l.dialAs(broker, core.Client{Host: "192.0.2.1", Simulated: true})
}

func (l *lab) dialAs(broker int32, who core.Client) *client {
	l.t.Helper()
	c := &client{lab: l}
	var err error
	c.conn, err = l.Connect(broker, who, c)
	l.must(err)
	return c
}

func (c *client) Deliver(reply core.Reply) {
	call := c.pending[0]
	c.pending, call.done = c.pending[1:], true
	if body := reply.Complete(); body != nil {
		call.response = call.request.ResponseKind()
		call.response.SetVersion(body.GetVersion())
		c.must(call.response.ReadFrom(body.AppendTo(nil)))
	}
}

func (c *client) Disconnect() { c.closed = true }

func (c *client) send(request kmsg.Request) *call {
	decoded := kmsg.RequestForKey(request.Key())
	decoded.SetVersion(request.GetVersion())
	c.must(decoded.ReadFrom(request.AppendTo(nil)))
	call := &call{request: request}
	c.pending = append(c.pending, call)
	c.conn.Submit(core.NewRequest(decoded, "test"))
	c.Run()
	return call
}

// ask sends a request that must be answered at once.
func ask[R kmsg.Response](c *client, request kmsg.Request) R {
	c.t.Helper()
	return answerTo[R](c.lab, c.send(request))
}

func answerTo[R kmsg.Response](l *lab, call *call) R {
	l.t.Helper()
	if call.response == nil {
		l.t.Fatalf("%s has no answer", kmsg.NameForKey(call.request.Key()))
	}
	return call.response.(R)
}

func (l *lab) batch(options batch.Options, values ...string) []byte {
	records := make([]batch.Record, len(values))
	for i, v := range values {
		records[i] = batch.Record{Timestamp: l.Date().UnixMilli(), Value: []byte(v)}
	}
	return batch.Build(options, records...).Bytes
}

func produceRequest(topic string, acks int16, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 12, Acks: acks, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}},
	}}
}

// produce sends one batch to t/0, on a new connection.
func (l *lab) produce(broker int32, acks int16, values ...string) *call {
	l.t.Helper()
	return l.dial(broker).send(produceRequest("t", acks, l.batch(batch.Options{}, values...)))
}

func (l *lab) produced(call *call) kmsg.ProduceResponseTopicPartition {
	l.t.Helper()
	return answerTo[*kmsg.ProduceResponse](l, call).Topics[0].Partitions[0]
}

func (l *lab) wantProduced(call *call, want int16) {
	l.t.Helper()
	l.wantCode(l.produced(call).ErrorCode, want)
}

func (l *lab) wantWaiting(call *call) {
	l.t.Helper()
	l.equal("answered", call.done, false)
}

func fetchRequest(topic string, offset int64) *kmsg.FetchRequest {
	p := kmsg.NewFetchRequestTopicPartition()
	p.FetchOffset, p.PartitionMaxBytes = offset, 1<<20
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.MinBytes, req.Topics = 12, 1, []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	return req
}

// fetch reads t/0 as a consumer, without waiting.
func (l *lab) fetch(broker int32, offset int64) kmsg.FetchResponseTopicPartition {
	l.t.Helper()
	return ask[*kmsg.FetchResponse](l.dial(broker), fetchRequest("t", offset)).Topics[0].Partitions[0]
}

// fetchedValues decodes the whole batches of a fetch.
func fetchedValues(p kmsg.FetchResponseTopicPartition) []string {
	return valuesOf(batch.Split(p.RecordBatches))
}
