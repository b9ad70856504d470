package broker_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

// streamThread is the only member of a streams group that reads orders, and has joined it.
type streamThread struct {
	*rawConn
	group string
	epoch int32
}

func streamsCluster(t *testing.T) *broker.Cluster {
	return broker.Start(t, broker.ManualClock(), broker.Topic("orders", "partitions=2"),
		broker.Topic("__consumer_offsets", "replicas=1,2,3"))
}

func joinStreams(t *testing.T, c *broker.Cluster, group string) *streamThread {
	th, none := &streamThread{rawConn: dialRaw(t, c.Addrs()[0]), group: group}, []kmsg.TaskIDs{}
	join := th.heartbeat()
	join.ProcessID, join.RebalanceTimeoutMillis = new("process"), 60_000
	join.ActiveTasks, join.StandbyTasks, join.WarmupTasks = none, none, none
	join.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
		Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{"orders"}},
		},
	}
	equal(t, "the join's error", th.hear(th.roundTrip(join)), nil)
	return th
}

func (th *streamThread) heartbeat() *kmsg.StreamsGroupHeartbeatRequest {
	return &kmsg.StreamsGroupHeartbeatRequest{
		Version: 1, Group: th.group, MemberID: "thread", MemberEpoch: th.epoch, RebalanceTimeoutMillis: -1,
	}
}

func (th *streamThread) hear(response kmsg.Response) error {
	r := response.(*kmsg.StreamsGroupHeartbeatResponse)
	if r.ErrorCode == 0 {
		th.epoch = r.MemberEpoch
	}
	return kerr.ErrorForCode(r.ErrorCode)
}

func (th *streamThread) beat() error { return th.hear(th.roundTrip(th.heartbeat())) }

func wantMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("nothing matches %s in:\n%s", pattern, text)
		}
	}
}

func TestAStreamsGroupShowsInEveryView(t *testing.T) {
	c := streamsCluster(t)
	c.Run(limited(t), "seed orders partition=0 value=a value=b value=c")
	th := joinStreams(t, c, "app")
	th.roundTrip(&kmsg.OffsetCommitRequest{
		Version: 9, Group: "app", MemberID: "thread", Generation: th.epoch,
		Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1, LeaderEpoch: -1}}},
		},
	})
	c.Run(limited(t), "expect group app state=Stable generation=2 members=1 assigned=2 lag=2")
	equal(t, "partitions", c.Group("app").Members[0].Assigned, map[string][]int32{"orders": {0, 1}})
	wantMatch(t, c.Status(), `^app +1 +Stable +2 +1 +2$`)

	metrics := httptest.NewRecorder()
	c.Handler().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/metrics", nil))
	wantMatch(t, metrics.Body.String(),
		`^kafka_consumergroup_members\{consumergroup="app"\} 1$`,
		`^kafka_consumergroup_current_offset\{consumergroup="app",partition="0",topic="orders"\} 1$`,
		`^kafka_consumergroup_lag\{consumergroup="app",partition="0",topic="orders"\} 2$`)

	c.Rebalance("app")
	c.Run(limited(t), "expect group app state=Assigning generation=3")
	equal(t, "error", th.beat(), nil)
	equal(t, "epoch", th.epoch, 3)
	c.Run(limited(t), "expect group app state=Stable assigned=2")

	c.Evict("app", "raw")
	equal(t, "error", th.beat(), error(kerr.UnknownMemberID))
	wantMatch(t, c.Trace(100),
		"app.*enters epoch 2: thread joins", "app.*enters epoch 3", "app.*is stable in epoch 3", "app.*loses thread")
}

func TestInjectedFaultsHitTheStreamsGroupThatTheyAimAt(t *testing.T) {
	const api, loading = "streams-group-heartbeat", "COORDINATOR_LOAD_IN_PROGRESS"
	c := streamsCluster(t)
	app, other := joinStreams(t, c, "app"), joinStreams(t, c, "other")

	for _, miss := range []string{"group=absent", "client=stranger", "broker=2"} {
		c.Run(limited(t), "inject "+api+" error="+loading+" "+miss)
	}
	aimed := c.Inject(faults.Inject{API: api, Error: loading, Group: "app", Client: "raw", Count: 1})
	equal(t, "the other group's error", other.beat(), nil)
	equal(t, "error", app.beat(), error(kerr.CoordinatorLoadInProgress))
	equal(t, "the next error", app.beat(), nil)
	equal(t, "hits", aimed.Hits(), 1)

	t.Log("a member that misses its new epoch is forgiven if it says what it has")
	c.Rebalance("app")
	c.Run(limited(t), "inject "+api+" error=REQUEST_TIMED_OUT after-apply group=app count=1")
	equal(t, "error", app.beat(), error(kerr.RequestTimedOut))
	c.Run(limited(t), "expect group app state=Stable generation=3")
	retry, none := app.heartbeat(), []kmsg.TaskIDs{}
	retry.ActiveTasks, retry.StandbyTasks, retry.WarmupTasks = none, none, none
	equal(t, "the retry's error", app.hear(app.roundTrip(retry)), nil)

	t.Log("a held heartbeat has no effect until it is released")
	c.Rebalance("app")
	c.Run(limited(t), "inject "+api+" hold group=app count=1")
	held := app.heartbeat()
	app.write(held)
	c.Run(limited(t), "wait parked "+api+" within=1m\nexpect group app state=Assigning\nrelease")
	equal(t, "error", app.hear(app.read(held)), nil)
	equal(t, "epoch", app.epoch, 4)

	c.Inject(faults.Inject{API: api, Throttle: time.Second, Group: "other"})
	throttled := other.roundTrip(other.heartbeat()).(*kmsg.StreamsGroupHeartbeatResponse)
	equal(t, "throttle time", throttled.ThrottleMillis, 1000)

	c.Inject(faults.Inject{API: "streams-group-describe", Error: loading, Group: "other"})
	outcomes := map[string]error{}
	describe := &kmsg.StreamsGroupDescribeRequest{Groups: []string{"app", "other"}}
	for _, g := range app.roundTrip(describe).(*kmsg.StreamsGroupDescribeResponse).Groups {
		outcomes[g.Group] = kerr.ErrorForCode(g.ErrorCode)
	}
	equal(t, "descriptions", outcomes, map[string]error{"app": nil, "other": kerr.CoordinatorLoadInProgress})

	bare, err := broker.New(broker.InMemory(), broker.Topic("orders"))
	equal(t, "error", err, nil)
	defer bare.Close()
	wantError(t, bare.Run(limited(t), "inject "+api+" hold topic=orders"), "topic")
}
