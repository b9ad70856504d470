package control_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/browse"
	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/core"
	_ "github.com/ksim/ksim/internal/registry"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps"
)

func (e endpoint) page(query string) (page browse.Page) {
	e.t.Helper()
	if err := json.Unmarshal([]byte(e.get("/records?"+query, http.StatusOK, "")), &page); err != nil {
		e.t.Fatal(err)
	}
	return page
}

// wantPages takes, by query, the count, the first and last record, and an arrow for each side that has more.
func (e endpoint) wantPages(want map[string]string) {
	e.t.Helper()
	for query, want := range want {
		page := e.page("topic=t&" + query)
		got := fmt.Sprint(len(page.Records))
		if n := len(page.Records); n > 0 {
			first, last := page.Records[0], page.Records[n-1]
			got += fmt.Sprintf(" %d:%d-%d:%d", first.Partition, first.Offset, last.Partition, last.Offset)
		}
		if page.Earlier {
			got += " <"
		}
		if page.Later {
			got += " >"
		}
		if got != want {
			e.t.Errorf("%s gives %s, want %s", query, got, want)
		}
	}
}

func TestRecordsOfAReplica(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic t replicas=1,2\nstall 2\nproduce t acks=1", http.StatusOK, "")
	e.get("/records?topic=t", http.StatusOK, `"aboveWatermark": true`)
	e.wantPages(map[string]string{"broker=2": "0", "broker=1": "1 0:0-0:0", "offset=1": "0 <"})
	e.get("/records?topic=t&offset=-1", http.StatusBadRequest, "offset takes a number")
	e.get("/records?topic=t&in=body", http.StatusBadRequest, "in takes key")
	e.get("/records?topic=t&broker=3", http.StatusNotFound, "broker 3 is no replica")
	e.get("/records?topic=t&offset=1&whole", http.StatusNotFound, "no record at offset 1")
	e.get("/records?topic=u", http.StatusNotFound, `no topic "u"`)
}

func TestRecordsPageBothWaysAcrossPartitions(t *testing.T) {
	e := newEndpoint(t)
	sixty := strings.Repeat(" value=v", 60)
	e.post("topic t partitions=3\nseed t partition=0"+sixty+"\nseed t partition=2"+sixty, http.StatusOK, "")
	e.post("trim t/0 5", http.StatusOK, "")
	e.wantPages(map[string]string{
		"":                               "50 0:5-0:54 >",
		"offset=55":                      "50 0:55-2:44 < >",
		"at=2&offset=10":                 "50 2:10-2:59 <",
		"at=2&offset=10&backward":        "50 0:20-2:9 < >",
		"offset=20&backward":             "15 0:5-0:19 >",
		"at=9&backward":                  "50 2:10-2:59 <",
		"partition=2&offset=50&backward": "50 2:0-2:49 >",
		"partition=1":                    "0",
	})
}

func TestRecordsAreSearchedByKeyValueAndHeader(t *testing.T) {
	e := newEndpoint(t)
	e.post(`topic t partitions=2
		produce t/0 key=Ann value=x
		produce t/1 key=k value="`+strings.Repeat("-", 3000)+`ANN Ärger"
		produce t/1 key=k value="\xff\x01" header=to=ann header="bin=\x00\xfe"`, http.StatusOK, "")
	e.wantPages(map[string]string{
		"search=ann":           "3 0:0-1:1",
		"search=ann&in=key":    "1 0:0-0:0",
		"search=ann&in=value":  "1 1:0-1:0",
		"search=ann&in=header": "1 1:1-1:1",
		"search=to%3Dann":      "1 1:1-1:1",
		"search=%C3%A4rger":    "1 1:0-1:0",
		"search=0xFF01":        "1 1:1-1:1",
		"search=bob":           "0",
	})
	if h := e.page("topic=t&search=bin").Records[0].Headers[1]; h.Name != "bin" || h.Value.Preview != "0x00fe" {
		t.Errorf("a binary header shows as %s=%s", h.Name, h.Value.Preview)
	}
	var whole browse.Record
	err := json.Unmarshal([]byte(e.get("/records?topic=t&partition=1&whole", http.StatusOK, "")), &whole)
	if err != nil || string(whole.Value.Bytes) != strings.Repeat("-", 3000)+"ANN Ärger" {
		t.Errorf("the whole value is %+v: %v", whole.Value, err)
	}
}

const order = `{"id":123456,"customer":"Ann Example","status":"PAID","items":["book","lamp"],"total":129.95}`

var orderSchemas = map[string]string{
	"avro": `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"customer","type":"string"},
		{"name":"status","type":{"type":"enum","name":"Status","symbols":["NEW","PAID","REFUNDED"]}},
		{"name":"items","type":{"type":"array","items":"string"}},{"name":"total","type":"double"}]}`,
	"protobuf": `syntax = "proto3"; enum Status { NEW = 0; PAID = 1; REFUNDED = 2; }
		message Order { int32 id = 1; string customer = 2; Status status = 3;
			repeated string items = 4; double total = 5; }`,
	"json": `{"type":"object"}`,
}

func TestRecordsWithASchemaAreSearchedAsJSON(t *testing.T) {
	for format, schema := range orderSchemas {
		host, err := steps.NewOffline(core.Options{Brokers: 1, Start: time.Now(), Registry: true})
		if err != nil {
			t.Fatal(err)
		}
		e := endpoint{control.Handler(&steps.Runner{Host: host}), t}
		e.post(fmt.Sprintf("schema s type=%s text=%q\nproduce t value=%q value-schema=s", format, schema, order),
			http.StatusOK, "")
		for text, want := range map[string]int{
			"2345": 1, `"status":"paid"`: 1, `k","LAMP"]`: 1, "ann ex": 1, "129.95": 1, "{": 1,
			"refunded": 0, `"status":"book"`: 0, "129.96": 0,
		} {
			if got := len(e.page("topic=t&search=" + url.QueryEscape(text)).Records); got != want {
				t.Errorf("%s finds %d %s records, want %d", text, got, format, want)
			}
		}
	}
}

func TestRecordsOfADeadLeaderAreNotCalledUnreplicated(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic t replicas=1\nproduce t\nkill 1", http.StatusOK, "")
	for _, leaderless := range []bool{false, true} {
		page, want := e.page("topic=t"), browse.Source{Broker: 1, Leaderless: leaderless, Offline: true}
		if page.Records[0].AboveWatermark || page.Sources[0] != want {
			t.Errorf("the page is %+v", page)
		}
		e.post("settle", http.StatusOK, "")
	}
}

func TestRecordsTellHowTheirTransactionsStand(t *testing.T) {
	e := newEndpoint(t)
	e.post(`topic t
		produce t transaction=a
		produce t transaction=b abort
		settle
		produce t transaction=c count=9 rate=1 background
		advance 1500ms`, http.StatusOK, "")
	var got []string
	for _, r := range e.page("topic=t").Records {
		got = append(got, r.Transaction+r.Marker)
	}
	if want := "committed commit aborted abort open"; !strings.HasPrefix(strings.Join(got, " "), want) {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestASearchPastItsDeadlineGoesOnWhereItStopped(t *testing.T) {
	host, err := steps.NewOffline(core.Options{Brokers: 1, Start: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	e, records := endpoint{control.Handler(&steps.Runner{Host: host}), t}, strings.Repeat(" value=a value=b", 100)
	e.post("topic t partitions=2\nseed t partition=0"+records+"\nseed t partition=1"+records, http.StatusOK, "")
	var topic *browse.Topic
	err = host.Do(func(c *core.Cluster) (err error) {
		topic, err = browse.Take(c, "t", browse.Any, browse.Any)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for from, backward := range map[browse.Position]bool{{}: false, {Partition: 2}: true} {
		for _, text := range []string{"a", "b"} {
			found, answers := 0, 0
			for at := &from; at != nil; answers++ {
				query := browse.Query{Position: *at, Backward: backward, Filter: browse.Filter{Text: text}}
				page, _ := topic.Page(t.Context(), query)
				found, at = found+len(page.Records), page.Resume
			}
			if found != 200 || answers < 2 {
				t.Errorf("from %v, %d answers have %d records with %s", from, answers, found, text)
			}
		}
	}
}

// BenchmarkSearchOfAMillionRecords finds nothing, so it reads every one.
func BenchmarkSearchOfAMillionRecords(b *testing.B) {
	for _, format := range []string{"plain", "avro", "protobuf", "json"} {
		b.Run(format, func(b *testing.B) { benchmarkSearch(b, format) })
	}
}

func benchmarkSearch(b *testing.B, format string) {
	host, err := steps.NewOffline(core.Options{Brokers: 1, Start: time.Now(), Registry: true})
	if err != nil {
		b.Fatal(err)
	}
	handler := control.Handler(&steps.Runner{Host: host})
	serve := func(method, path, body string) []byte {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
		if w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
		return w.Body.Bytes()
	}
	serve(http.MethodPost, "/steps", "topic t partitions=4")
	value := []byte(order)
	if format != "plain" {
		serve(http.MethodPost, "/steps", fmt.Sprintf("schema t-value type=%s text=%q", format, orderSchemas[format]))
		if value, err = host.Cluster.Codec().Encode(serde.Choice{Subject: "t-value"}, value); err != nil {
			b.Fatal(err)
		}
	}
	seed := "seed t key=customer-1234" + strings.Repeat(fmt.Sprintf(" value=%q", value), 1000)
	for range 1000 {
		serve(http.MethodPost, "/steps", seed)
	}
	for b.Loop() {
		for at := new(browse.Position); at != nil; {
			var page browse.Page
			path := fmt.Sprintf("/records?topic=t&search=refunded&resumed&at=%d&offset=%d", at.Partition, at.Offset)
			if err := json.Unmarshal(serve(http.MethodGet, path, ""), &page); err != nil {
				b.Fatal(err)
			}
			at = page.Resume
		}
	}
}
