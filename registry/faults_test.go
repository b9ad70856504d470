package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/registry"
)

func TestUnderMinISROnlyWritesFail(t *testing.T) {
	l := newLab(t, broker.ManualClock())
	l.add("s", record("a"), 1)
	l.steps("set _schemas min.insync.replicas=2", "stop 2 3")
	l.mentions(l.fails("POST /subjects/s/versions", body(record("a", "b?")), 50001), "NOT_ENOUGH_REPLICAS")
	l.fails("PUT /config", `{"compatibility":"NONE"}`, 50001)
	l.add("s", record("a"), 1)
	l.steps("kill 1", "settle")
	l.ok("GET /subjects/s/versions", "", `[1]`)
	l.steps("start all", "settle")
	l.add("s", record("a", "b?"), 2)
}

func TestAWriteThatTimedOutKeepsItsID(t *testing.T) {
	l := newLab(t, broker.ManualClock())
	l.steps("stall 2 3")
	first := l.later("POST /subjects/first/versions", body(record("a")))
	l.steps("wait partition _schemas/0 log-end=1", "advance 500ms")
	if got := <-first; !got.is(50002) {
		t.Fatalf("got %+v", got)
	}
	l.fails("GET /schemas/ids/1", "", 40403)
	second := l.later("POST /subjects/second/versions", body(record("b")))
	l.steps("wait partition _schemas/0 log-end=2", "heal")
	if got := <-second; !got.has(`{"id":2}`) {
		t.Fatalf("got %+v", got)
	}
	l.ok("GET /schemas/ids/1", "", body(record("a")))
}

func TestSchemasOutliveTheLossOfTheirRecords(t *testing.T) {
	l := newLab(t, broker.ManualClock())
	l.steps("stall 2 3", "seed _schemas key=not value=JSON", "advance 1m")
	l.add("s", record("a"), 1)
	l.steps("kill 1", "heal", "settle", "elect _schemas/0 unclean", "settle", "expect partition _schemas/0 records=0")
	l.add("other", record("b"), 2)
	l.steps("recreate _schemas")
	l.add("third", record("c"), 3)
	l.ok("GET /subjects", "", `["other","s","third"]`)
}

func TestConcurrentRegistrationsGetOneIDForEachSchema(t *testing.T) {
	l := newLab(t)
	var replies []<-chan reply
	for i := range 24 {
		route, schema := fmt.Sprintf("POST /subjects/s%d/versions", i/2), record(fmt.Sprint("f", i/4))
		replies = append(replies, l.later(route, body(schema)))
	}
	for _, got := range replies {
		l.mentions((<-got).body, `"version":1`)
	}
	l.ok("GET /schemas/ids/6?fetchMaxId=true", "", `{"maxId":6}`)
	l.steps("expect partition _schemas/0 records=12")
}

func TestTheCompactedTopicHoldsTheWholeState(t *testing.T) {
	l := newLab(t)
	l.add("gone", record("z"), 1)
	l.add("inner", record("a"), 2)
	l.add("outer", outer, 3, reference)
	l.add(":.c:s", record("a"), 1)
	l.add("back", record("b"), 4)
	for _, route := range []string{"gone", "gone?permanent=true", "outer/versions/1", "back"} {
		l.send("DELETE /subjects/"+route, "")
	}
	l.add("back", record("c"), 5)
	l.ok("PUT /mode/imported", `{"mode":"IMPORT"}`, `{}`)
	for _, version := range []string{`"version":5`, `"version":2`} {
		l.add("imported", record("i"), 9, `"id":9`, version)
		l.send("DELETE /subjects/imported", "")
	}
	l.ok("PUT /config/inner", `{"compatibility":"FULL"}`, `{}`)
	l.ok("PUT /mode", `{"mode":"READONLY"}`, `{}`)
	l.steps("compact _schemas")

	restored := newLab(t)
	for line := range strings.Lines(l.control("GET", "/dump?topic=_schemas", "").body) {
		restored.steps(fmt.Sprintf("seed _schemas record=%q", line))
	}
	for _, path := range []string{"/schemas?deleted=true&subjectPrefix=:*:", "/config/inner", "/mode", "/contexts"} {
		if diff := cmp.Diff(l.send("GET "+path, "").body, restored.send("GET "+path, "").body); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestASnapshotHoldsTheSchemasEvenInADamagedBatch(t *testing.T) {
	l := newLab(t)
	l.add("s", record("a"), 1)
	l.steps("corrupt _schemas/0 0")
	restored := newLab(t, broker.From(l.Snapshot()))
	restored.add("other", record("b"), 2)
	restored.steps("reset")
	restored.ok("GET /subjects", "", `["s"]`)
}

func TestAResetEmptiesTheRegistryAndDropsItsRequests(t *testing.T) {
	l := newLab(t)
	l.add("s", record("a"), 1)
	l.steps("inject registry hold name=held")
	held := l.later("POST /subjects/late/versions", body(record("b")))
	l.steps("wait fault held", "reset")
	if got := <-held; got.err == nil {
		t.Fatalf("got %+v", got)
	}
	l.ok("GET /subjects", "", `[]`)
	l.add("s", record("b"), 1)
}

func TestInitRegistersSchemas(t *testing.T) {
	l := newLab(t, broker.Topic("orders"),
		broker.Init("schema s text="+record("a")+"\n"+`seed orders value={"a":1} value-schema=s`))
	l.add("later", record("b"), 2)
	l.steps("reset", `expect partition orders/0 values={"a":1}`)
	l.ok("GET /subjects", "", `["s"]`)
	if _, err := registry.New(l.Cluster); err == nil {
		t.Error("a second registry has started")
	}
}

func TestInjectedFaults(t *testing.T) {
	l := newLab(t, broker.ManualClock())
	l.Apply(faults.Inject{API: faults.APIRegistry, Error: "503", Count: 1})
	l.steps("inject registry error=50001 after-apply count=1", "inject registry drop=request count=1",
		"inject registry drop=response count=1")
	l.fails("POST /subjects/refused/versions", body(record("a")), 503)
	l.fails("POST /subjects/applied/versions", body(record("a")), 50001)
	for _, subject := range []string{"dropped", "unanswered"} {
		if got := l.send("POST /subjects/"+subject+"/versions", body(record("a"))); got.err == nil {
			t.Fatalf("got %+v", got)
		}
	}
	l.ok("GET /subjects", "", `["applied","unanswered"]`)

	l.steps("inject registry error=429 for=5s", "advance 4s")
	l.fails("GET /subjects", "", 429)
	l.steps("advance 1s")
	l.add("applied", record("a"), 1)
	l.mentions(l.control("GET", "/timeline.json", "").body, `hit by: inject registry error=429`)

	for _, c := range [][3]string{{"delay=2s", "advance 1999ms", "advance 1ms"}, {"hold", "advance 1h", "release"},
		{"hold", "advance 1h", "heal"}} {
		l.steps("inject registry " + c[0] + " count=1 name=slow")
		slow := l.later("POST /subjects/slow/versions", body(record("a")))
		l.steps("wait fault slow", c[1], "expect subject slow versions=none", c[2])
		l.mentions((<-slow).body, `"id":1`)
		l.steps("expect fault slow ended=true")
		l.send("DELETE /subjects/slow", "")
	}
}

func TestMistakesInSteps(t *testing.T) {
	l := newLab(t, broker.Topic("orders"))
	l.add("orders-value", record("cents"), 1)
	for line, want := range map[string]string{
		"inject registry error=200":                                        "from 400 to 599",
		"inject registry error=503 topic=orders":                           "names no broker, topic",
		"inject registry":                                                  "exactly one of",
		"schema s order.avsc":                                              "no file is read here",
		"schema s":                                                         "the schema is missing",
		"schema s compatibility=sideways":                                  "Invalid compatibility level",
		"schema s refused=409 text=" + record("a"):                         "it was accepted",
		"schema s refused=409 text={":                                      "error 42201",
		"seed orders value={} value-schema=order-value":                    `did you mean "orders-value"`,
		"seed orders value={} value-schema=orders-value@2":                 "Version 2 not found",
		`produce orders value={"cents":""} value-schema=orders-value`:      "cents",
		`seed orders record={"value":{},"value_schema_id":1}`:              "value-schema=SUBJECT",
		`seed orders value={"cents":1} value={} value-schema=orders-value`: "record 2",
	} {
		text, _ := l.try(line)
		l.mentions(text, want)
	}
	l.steps("expect partition orders/0 records=0")

	bare := lab{T: t, Cluster: broker.Start(t, broker.Topic("orders"))}
	for _, line := range []string{"inject registry hold", "expect subject s", "produce orders value=1 value-schema=s"} {
		text, _ := bare.try(line)
		l.mentions(text, "no schema registry")
	}
	if _, err := registry.New(l.Cluster); err == nil {
		t.Error("a second registry has started")
	}
}

func TestRecordsAreEncodedAndShownDecoded(t *testing.T) {
	l := newLab(t, broker.Topic("orders"))
	l.steps("schema orders-value text="+record("n"), `schema orders-key text="\"string\""`,
		`seed orders key=ada value="{ \"n\": 1 }" key-schema=orders-key value-schema=orders-value`,
		`produce orders value={"n":{n}0} count=2 value-schema=orders-value@1`,
		`expect partition orders/0 values={"n":1},{"n":10},{"n":20} keys="\"ada\",,"`)
	want := []string{"\x00\x00\x00\x00\x01\x02", "\x00\x00\x00\x00\x01\x14", "\x00\x00\x00\x00\x01\x28"}
	if diff := cmp.Diff(want, l.Values("orders", 0, 1)); diff != "" {
		t.Error(diff)
	}
	l.mentions(l.steps("consume orders"), `{\"n\":10}`)
	for _, path := range []string{"/records?topic=orders", "/timeline.json"} {
		l.mentions(l.control("GET", path, "").body, `{\"n\":10}`)
	}
	l.steps("topic headed",
		`produce headed key="\x00\x00\x00\x00\x01\x02" value="\x0e" header="__value_schema_id=\x00\x00\x00\x00\x01"`,
		`expect partition headed/0 values={"n":7} keys="\x00\x00\x00\x00\x01\x02"`)
}

func TestTheRegistryChangesNeitherTheAuditNorTheLeaders(t *testing.T) {
	l := newLab(t, broker.ManualClock())
	l.add("s", record("a"), 1)
	l.steps("stall 2 3", "schema t refused=50002 text="+record("b"), "kill 1", "heal", "settle", "start 1", "settle",
		"topic orders", "expect partition orders/0 leader=1")
	if report := l.Audit(); report.Acknowledged != 0 || len(report.Findings) != 0 {
		t.Error(report)
	}
}
