package control_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func (e endpoint) get(path string, wantStatus int, wantBody string) string {
	e.t.Helper()
	return e.serve(httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil), wantStatus, wantBody)
}

func TestPagesHoldUsersTextAsData(t *testing.T) {
	e := newEndpoint(t)
	e.post(`produce orders value="</script><b>"`, http.StatusOK, "")
	e.get("/", http.StatusOK, "connect-src 'self'")
	if page := e.get("/timeline.html", http.StatusOK, `"value":"\u003c/script\u003e\u003cb\u003e"`); strings.Count(page, "</script") != 2 {
		t.Error("a record has ended a script element")
	}
	for _, path := range []string{"/", "/timeline.html", "/timeline.json", "/records", "/metrics"} {
		e.serve(httptest.NewRequest(http.MethodGet, "http://site.example"+path, nil), http.StatusForbidden, "foreign")
	}
}

func TestLivePageGetsTheTimelineOnlyAfterAChange(t *testing.T) {
	e := newEndpoint(t)
	poll := func(have string) (life, version, run string) {
		first, run, _ := strings.Cut(e.get("/timeline.json?have="+have, http.StatusOK, `"partitions":`), "\n")
		var present struct{ Life, Version string }
		if err := json.Unmarshal([]byte(first), &present); err != nil {
			t.Fatal(err)
		}
		return present.Life, present.Version, run
	}
	life, version, _ := poll("")
	if _, _, run := poll(version); run != "" {
		t.Error("the timeline came again")
	}
	e.post("kill 1", http.StatusOK, "")
	if same, _, run := poll(version); same != life || !strings.Contains(run, `"state":"down"`) {
		t.Errorf("after a kill, the life %s is %s, and the timeline is %s", life, same, run)
	}
	e.post("reset", http.StatusOK, "")
	if next, _, run := poll(version); next == life || run == "" {
		t.Error("a reset does not show")
	}
}

func TestRequestFaultShowsOnTheBrokerThatItAimsAt(t *testing.T) {
	e := newEndpoint(t)
	e.post("inject produce hold broker=2", http.StatusOK, "")
	e.get("/timeline.json", http.StatusOK, `"text":"inject produce hold broker=2","brokers":[2]`)
}

func TestMetricsFollowAnOutage(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic orders replicas=1,2 min.insync.replicas=2", http.StatusOK, "")
	e.get("/metrics", http.StatusOK, `underreplicatedpartitions{broker="1"} 0`)
	e.post("stop 2", http.StatusOK, "")
	e.get("/metrics", http.StatusOK, `underreplicatedpartitions{broker="1"} 1`)
	e.get("/metrics", http.StatusOK, `underminisrpartitioncount{broker="1"} 1`)
	e.post("stop 1", http.StatusOK, "")
	e.get("/metrics", http.StatusOK, "offlinepartitionscount 1")
}

func TestMetricsOfTopicsBrokersAndRequests(t *testing.T) {
	e := newEndpoint(t)
	e.post(`topic t partitions=2 replicas=1,2
		inject produce error=NOT_ENOUGH_REPLICAS count=2
		produce t/0 count=3 client=shop
		produce t/1 count=2
		commit group=g t/0 offset=3
		commit group=g t/1 offset=2
		elect t/1 broker=2
		stop 3`, http.StatusOK, "")
	text := e.get("/metrics", http.StatusOK, "")
	for _, want := range []string{
		`kafka_topic_partitions{topic="t"} 2`, `,id="2"} 1`, `kafka_broker_info{address="`,
		`kafka_topic_partition_leader_is_preferred{partition="0",topic="t"} 1`,
		`kafka_topic_partition_leader_is_preferred{partition="1",topic="t"} 0`,
		`kafka_consumergroup_current_offset_sum{consumergroup="g",topic="t"} 5`,
		`ksim_requests_total{broker="1",client="shop",request="Produce"} `,
		`ksim_request_errors_total{broker="1",client="shop",request="Produce",error="NOT_ENOUGH_REPLICAS"} 2`,
	} {
		if !strings.Contains(text, want) || strings.Contains(text, `id="3"`) {
			t.Fatalf("want %s, and no broker 3, in:\n%s", want, text)
		}
	}
}

func TestAShareGroupHasMetricsOfItsOwn(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic t\nproduce t count=3\nset-group g share.auto.offset.reset=earliest\nconsume t share=g max=1",
		http.StatusOK, "")
	text := e.get("/metrics", http.StatusOK, `kafka_sharegroup_lag{partition="0",sharegroup="g",topic="t"} 2`)
	if strings.Contains(text, `consumergroup="g"`) {
		t.Error("it is counted as a consumer group too")
	}
}

func TestLagIsAbsentWhileTheLeaderIsDead(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic orders replicas=1,2,3\nproduce orders count=3\ncommit group=g orders/0 offset=1", http.StatusOK, "")
	e.get("/metrics", http.StatusOK, `kafka_consumergroup_lag_sum{consumergroup="g",topic="orders"} 2`)
	e.post("kill 1", http.StatusOK, "")
	if text := e.get("/metrics", http.StatusOK, ""); strings.Contains(text, "kafka_consumergroup_lag{") {
		t.Error("there is a lag behind a dead leader")
	}
}

func TestReplicasStepShowsWhereLogsPart(t *testing.T) {
	e := newEndpoint(t)
	e.post("topic orders replicas=1,2\nproduce orders\nstall 2\nproduce orders acks=1 count=2\nkill 1\nheal\nsettle\nproduce orders", http.StatusOK, "")
	e.post("replicas", http.StatusOK, "[e0 0-2] <- the leader lacks offsets 1-2\n")
	e.post("replicas orders/0", http.StatusOK, "[e0 0] [e1 1]\n")
	e.post("replicas orders/1", http.StatusUnprocessableEntity, "there is no partition orders/1")
}
