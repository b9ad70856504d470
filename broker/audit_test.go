package broker_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func loseOneRecord(t *testing.T, c *broker.Cluster) {
	client := newClient(t, c, withAcks(kgo.LeaderAck(), kgo.ClientID("checkout"))...)
	mustProduce(t, client, "kept")
	c.Apply(faults.Stall{Brokers: []int32{2, 3}})
	mustProduce(t, client, "lost")
	c.Kill(1)
	c.Heal()
	c.Settle()
}

func TestAuditIsTheSameAtEveryDoor(t *testing.T) {
	c := orders(t)
	serve := func(method, path, body string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		c.Handler().ServeHTTP(response, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
		return response
	}
	equal(t, "an empty list of findings", strings.Contains(serve("GET", "/audit", "").Body.String(), `"findings": []`), true)

	loseOneRecord(t, c)
	report := c.Audit()
	equal(t, "acknowledged, lost and skipped outages", []int{report.Acknowledged, report.Lost, report.SkippedOutages}, []int{2, 1, 1})
	equal(t, "client", report.Findings[0].Client, "checkout")

	var served audit.Report
	var counts map[string]any
	for _, into := range []any{&served, &counts} {
		if err := json.Unmarshal(serve("GET", "/audit", "").Body.Bytes(), into); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "GET /audit", served, report)
	for _, kind := range audit.Kinds() {
		equal[any](t, string(kind), counts[string(kind)], float64(report.Count(kind)))
	}

	equal(t, "the step", serve("POST", "/steps", "audit").Body.String(), report.String()+"\n")
	equal(t, "a true expectation", serve("POST", "/steps", "expect audit lost=1 single-copy=0").Code, http.StatusOK)
	unmet := serve("POST", "/steps", "expect audit lost=0")
	equal(t, "a false expectation", unmet.Code, http.StatusExpectationFailed)
	equal(t, "it explains the loss", strings.Contains(unmet.Body.String(), report.Findings[0].String()), true)
}

func TestAuditFindsTheDuplicateThatIdempotencePrevents(t *testing.T) {
	for duplicated, options := range [][]kgo.Opt{nil, withAcks(kgo.AllISRAcks())} {
		c := orders(t)
		client := newClient(t, c, options...)
		mustProduce(t, client, "first")
		c.Inject(faults.Inject{API: "produce", DropResponse: true, Count: 1})
		mustProduce(t, client, "retried", "retried")
		report := c.Audit()
		equal(t, "acknowledged and duplicated", []int{report.Acknowledged, report.Duplicated}, []int{3, duplicated})
	}
}

func TestAuditCountsWhatAPipeliningClientSendsAgain(t *testing.T) {
	const records = 100
	for _, fault := range []string{"error=NOT_ENOUGH_REPLICAS", "error=REQUEST_TIMED_OUT after-apply"} {
		c := orders(t)
		client := newClient(t, c, withAcks(kgo.AllISRAcks(), kgo.MaxProduceRequestsInflightPerBroker(5), kgo.ProducerBatchMaxBytes(512),
			kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))...)
		mustProduce(t, client, "first") // until an answer has come, the client sends one request at a time
		if err := c.Run(t.Context(), "inject produce chance=0.3 "+fault); err != nil {
			t.Fatal(err)
		}
		var values []string
		for i := range records - 1 {
			values = append(values, fmt.Sprintf("%030d", i))
		}
		mustProduce(t, client, values...)
		report := c.Audit()
		equal(t, "any write is refused", report.Refused > 0, true)
		equal(t, "acknowledged and duplicated", []int{report.Acknowledged, report.Duplicated}, []int{records, len(c.Values("orders", 0, 1)) - records})
	}
}

// loggedTest is a test that keeps its log, and ends when it is told to.
type loggedTest struct {
	testing.TB
	failed bool
	log    string
	end    func()
}

func (l *loggedTest) Failed() bool       { return l.failed }
func (l *loggedTest) Log(args ...any)    { l.log += fmt.Sprint(args...) }
func (l *loggedTest) Cleanup(end func()) { l.end = end }

func TestOnlyAFailedTestLogsEventsAndAudit(t *testing.T) {
	for _, failed := range []bool{false, true} {
		test := &loggedTest{TB: t, failed: failed}
		loseOneRecord(t, broker.Start(test, broker.ManualClock(), broker.Topic("orders", "replicas=1,2,3")))
		test.end()
		equal(t, "anything is logged", test.log != "", failed)
		for _, words := range []string{"broker 1 is killed", "lost: orders/0 offset 1", "Prevented by acks=all"} {
			equal(t, words, strings.Contains(test.log, words), failed)
		}
	}
}
