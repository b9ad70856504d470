package control_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// live is a cluster whose waits take real time, behind a socket.
type live struct {
	endpoint
	*server.Server
	url string
}

func newLive(t *testing.T, lines string) live {
	s, err := server.New(server.Options{
		Core: core.Options{Brokers: 3}, Listeners: []server.Listener{{InMemory: true}}, ManualClock: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Admit()
	e := endpoint{control.Handler(&steps.Runner{Host: s}), t}
	front := httptest.NewServer(e)
	t.Cleanup(front.Close)
	t.Cleanup(s.Close)
	e.post(lines, http.StatusOK, "")
	return live{e, s, front.URL}
}

func (l live) dump(query string, out io.Writer) (notice string, err error) {
	parameters, _ := url.ParseQuery(query)
	err = control.Dump(l.t.Context(), l.url, parameters, out, func(text string) { notice = text })
	return notice, err
}

// place gives a line as PARTITION:OFFSET=VALUE.
func place(t *testing.T, text string) string {
	t.Helper()
	var line seed.Line
	if err := json.Unmarshal([]byte(text), &line); err != nil || line.Offset == nil {
		t.Fatalf("%q is no record: %v", text, err)
	}
	return fmt.Sprint(*line.Partition, ":", *line.Offset, "=", line.Value)
}

// want compares what a dump gives, followed by its notice and its error.
func (l live) want(query, want string) {
	l.t.Helper()
	var out strings.Builder
	notice, err := l.dump(query, &out)
	var got []string
	for line := range strings.Lines(out.String()) {
		got = append(got, place(l.t, line))
	}
	if got = append(got, notice); err != nil {
		got = append(got, err.Error())
	}
	if text := strings.Join(strings.Fields(strings.Join(got, " ")), " "); text != want {
		l.t.Errorf("%s gives %q, not %q", query, text, want)
	}
}

func (l live) stored(topic string) (partitions [3][]batch.Record) {
	l.Inspect(func(c *core.Cluster) {
		for i := range partitions {
			view, _ := c.ReadCommitted(topic, int32(i))
			partitions[i] = view.Records()
		}
	})
	return partitions
}

func TestADumpSeedsTheSameBytes(t *testing.T) {
	awkward := []string{"", "null", "\r\n", "\ufeff", "\ufffd", `\ufffd`, "\u2028", "\x00", "\xed\xa0\x80", `{"value": 1}`,
		" #", `"`, "Processed a total of 1 messages", "\u0085", "\u00a0"}
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom(awkward),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	data := rapid.OneOf(rapid.Just[[]byte](nil), rapid.Map(text, func(s string) []byte { return []byte(s) }))
	header := rapid.Custom(func(t *rapid.T) kmsg.Header {
		return kmsg.Header{Key: rapid.OneOf(rapid.Just("same"), text).Draw(t, "name"), Value: data.Draw(t, "header")}
	})
	record := rapid.Custom(func(t *rapid.T) seed.Record {
		millis := rapid.OneOf(rapid.Int64Range(-1, 1e13), rapid.Just[int64](1_700_000_000))
		return seed.Record{
			Key: data.Draw(t, "key"), Value: data.Draw(t, "value"), Headers: rapid.SliceOfN(header, 0, 3).Draw(t, "headers"),
			Partition: new(rapid.Int32Range(0, 2).Draw(t, "partition")), Timestamp: new(millis.Draw(t, "timestamp")),
		}
	})
	l := newLive(t, "topic from partitions=3 message.timestamp.after.max.ms=99999999999999\ntopic to partitions=3")
	path := filepath.Join(t.TempDir(), "dump.jsonl")
	rapid.Check(t, func(rt *rapid.T) {
		records := rapid.SliceOfN(record, 1, 8).Draw(rt, "records")
		l.post("recreate from\nrecreate to", http.StatusOK, "")
		must := func(err error) {
			if err != nil {
				rt.Fatal(err)
			}
		}
		must(l.Do(func(c *core.Cluster) error { return c.Seed("from", records) }))
		var out strings.Builder
		_, err := l.dump("topic=from", &out)
		must(err)
		must(os.WriteFile(path, []byte(out.String()), 0o644))
		step, err := steps.NewIn("", "seed", grammar.Word("to"), grammar.Word(path))
		must(err)
		must(control.Send(t.Context(), l.url, step, false, io.Discard))
		from, to := l.stored("from"), l.stored("to")
		if diff := cmp.Diff(from, to); diff != "" || len(to[0])+len(to[1])+len(to[2]) != len(records) {
			rt.Fatalf("%s\nof %d records differs:\n%s", &out, len(records), diff)
		}
	})
}

func TestSeededDumpsAgeFromNowAndOtherRecordsByTheirTimestamps(t *testing.T) {
	l := newLive(t, `topic dumped
topic dated
seed dumped record={"topic":"t","partition":0,"offset":9,"timestamp":1600000000000,"value":"a"}
seed dated record={"timestamp":1600000000000,"value":"a"}
advance 24h`)
	l.want("topic=dumped", "0:0=a")
	l.want("topic=dated", "")
	l.post("advance 168h", http.StatusOK, "")
	l.want("topic=dumped", "")
}

func TestADumpHasWhatAConsumerWouldGet(t *testing.T) {
	l := newLive(t, `topic t partitions=2 replicas=1,2,3
produce t/0 value=a{n} count=3
trim t/0 1
produce t/0 value=aborted transaction=x abort
produce t/0 value=b transaction=x
produce t/1 value=open transaction=y count=2 rate=1/m background
advance 10s
produce t/1 value=behind
stall 2 3
produce t/0 value=unreplicated acks=1`)
	const held = " an open transaction holds back later records of t/1"
	l.want("topic=t", "0:1=a2 0:2=a3 0:5=b"+held)
	l.want("topic=t&isolation=read_uncommitted", "0:1=a2 0:2=a3 0:3=aborted 0:5=b 1:0=open 1:1=behind")
	l.want("topic=t&isolation=read_uncommitted&from=0:5,1:1", "0:5=b 1:1=behind")
	l.want("topic=t&partition=0&from=2&count=1", "0:2=a3")
	l.want("topic=t&count=3&wait=1h", "0:1=a2 0:2=a3 0:5=b")
	l.want("topic=t&count=4&wait=1ms", "0:1=a2 0:2=a3 0:5=b t had only 3 of 4 records within 1ms")
	l.want("topic=t&from=end&wait=1ms", "")
	l.post("corrupt t/0 5", http.StatusOK, "")
	l.want("topic=t&partition=0", "0:1=a2 0:2=a3 t/0 offset 5 fails its checksum; to go on behind it, begin from 0:6")
}

func TestFollowingGoesOnThroughALossAndAReset(t *testing.T) {
	l := newLive(t, "")
	response, err := http.Get(l.url + "/dump?topic=t&wait=forever")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if notice := response.Header.Get("Ksim-Notice"); !strings.HasPrefix(notice, "waiting, as") {
		t.Errorf("the notice is %q", notice)
	}
	lines := bufio.NewScanner(response.Body)
	for _, stage := range [][2]string{
		{"topic t replicas=1,2 unclean.leader.election.enable=true\nproduce t value=a", "0:0=a"},
		{"stop 2\nproduce t value=lost{n} count=2", "0:1=lost1"},
		{"", "0:2=lost2"},
		{"kill 1\nstart 2\nsettle\nproduce t value=b", "0:1=b"},
		{"recreate t\nproduce t value=c", "0:0=c"},
		{"reset\nproduce t value=d", "0:0=d"},
	} {
		if l.post(stage[0], http.StatusOK, ""); !lines.Scan() || place(t, lines.Text()) != stage[1] {
			t.Fatalf("after %q comes %s, not %s", stage[0], lines.Text(), stage[1])
		}
	}
	if l.Close(); !lines.Scan() || lines.Text() != `{"error":"the cluster is closed"}` {
		t.Errorf("it ends with %q", lines.Text())
	}
}

func TestBadQueriesOfADump(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic orders", http.StatusOK, "")
	for query, want := range map[string]string{
		"": "no topic", "topic=orders&folow=1": "unknown parameter", "topic=orders&count=0": "count takes",
		"topic=orders&from=3": "from takes", "topic=orders&from=end": "unless the dump waits",
		"topic=orders&wait=10": "wait takes", "topic=orders&isolation=committed": "isolation takes",
	} {
		e.serve(httptest.NewRequest(http.MethodGet, "http://localhost/dump?"+query, nil), http.StatusBadRequest, want)
	}
	for _, query := range []string{"topic=order", "topic=orders&partition=1"} {
		e.serve(httptest.NewRequest(http.MethodGet, "http://localhost/dump?"+query, nil), http.StatusNotFound, "orders")
	}
}

func TestProduceWritesHeadersAndTellsOfATopicThatItCreated(t *testing.T) {
	l := newLive(t, "")
	l.post("produce t count=2 header=n={n} header=n=a=b header=empty= header=null", http.StatusOK, "created the topic t,")
	again := httptest.NewRequest(http.MethodPost, "http://localhost/steps", strings.NewReader("produce t"))
	if output := l.serve(again, http.StatusOK, "acknowledged"); strings.Contains(output, "created") {
		t.Errorf("it says %q", output)
	}
	l.post("produce t header=a:b", http.StatusBadRequest, "header=NAME=VALUE")
	l.serve(httptest.NewRequest(http.MethodGet, "http://localhost/dump?topic=t&from=0:1", nil), http.StatusOK,
		`"headers":[{"key":"n","value":"2"},{"key":"n","value":"a=b"},{"key":"empty","value":""},{"key":"null","value":null}]`)
}
