package core_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/testseed"
)

// populate gives every list of a request one element, and every name and topic id a value.
func populate(v reflect.Value, id [16]byte) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("t")
	case reflect.Array:
		v.Set(reflect.ValueOf(id))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem(), id)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		populate(v.Index(0), id)
	case reflect.Struct:
		for f, field := range v.Fields() {
			if f.Name == "Acks" {
				field.SetInt(1)
			} else if f.Name != "UnknownTags" && !needsSession(f.Name) {
				populate(field, id)
			}
		}
	default:
	}
}

// needsSession reports a list that a request must leave empty if it opens a session.
func needsSession(field string) bool {
	return strings.HasPrefix(field, "ForgottenTopics") || field == "AcknowledgementBatches"
}

// codesIn lists the names of the errors anywhere in a response.
func codesIn(response any) (names []string) {
	switch v := reflect.Indirect(reflect.ValueOf(response)); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			names = append(names, codesIn(v.Index(i).Interface())...)
		}
	case reflect.Struct:
		for f, field := range v.Fields() {
			if f.Name == "ErrorCode" && field.Int() != 0 {
				names = append(names, code.Name(int16(field.Int())))
			} else if field.Kind() == reflect.Slice {
				names = append(names, codesIn(field.Interface())...)
			}
		}
	default:
	}
	return names
}

func TestInjectedErrorReachesEveryAPIAtEveryVersion(t *testing.T) {
	testseed.SkipUnderRace(t)
	l := newLab(t)
	id, tried := l.Metadata().Topic("t").ID, 0
	for key := range int16(kmsg.MaxKey + 1) {
		for version := int16(0); kmsg.RequestForKey(key) != nil && version <= kmsg.RequestForKey(key).MaxVersion(); version++ {
			if core.CheckServed(release.Newest(), key, version) != nil {
				continue
			}
			request := kmsg.RequestForKey(key)
			populate(reflect.ValueOf(request).Elem(), id)
			request.SetVersion(version)
			if ack, ok := request.(*kmsg.ShareAcknowledgeRequest); ok {
				l.dial(1).send(&kmsg.ShareFetchRequest{Version: 1, GroupID: ack.GroupID, MemberID: ack.MemberID})
				ack.ShareSessionEpoch = 1
			}
			f := l.fault(faults.Inject{API: faults.API(kmsg.NameForKey(key)), Error: "policy_violation", Count: 1})
			got := codesIn(ask[kmsg.Response](l.dial(1), request))
			if len(got) == 0 || strings.ReplaceAll(strings.Join(got, ""), "POLICY_VIOLATION", "") != "" || !f.Ended() {
				t.Errorf("%s v%d has the errors %v; the fault has ended: %v", kmsg.NameForKey(key), version, got, f.Ended())
			}
			tried++
		}
	}
	l.equal("tried more than 70", tried > 70, true)
	l.wantValues(1)
}

func TestEachAimThatAnAPIAcceptsHitsOnlyWhatItNames(t *testing.T) {
	l := newLab(t)
	l.must(l.CreateTopic(controller.TopicSpec{Name: "u", Partitions: 1, Factor: 1}))
	aims := []struct{ right, wrong faults.Inject }{
		{faults.Inject{Group: "g"}, faults.Inject{Group: "h"}},
		{faults.Inject{Topic: "t"}, faults.Inject{Topic: "u"}},
		{faults.Inject{Partitions: []int32{0}}, faults.Inject{Partitions: []int32{1}}},
	}
	tried := 0
	for _, api := range ask[*kmsg.ApiVersionsResponse](l.dial(1), &kmsg.ApiVersionsRequest{}).ApiKeys {
		key := kmsg.Key(api.ApiKey)
		for _, aim := range aims {
			aim.right.API, aim.right.DropRequest = faults.API(key.Name()), true
			aim.wrong.API, aim.wrong.DropRequest = faults.API(key.Name()), true
			if core.CheckInject(aim.right) != nil {
				continue
			}
			wrong, right := l.fault(aim.wrong), l.fault(aim.right)
			l.dial(1).send(sampleRequest(l, key, api.MaxVersion))
			if right.Hits() != 1 || wrong.Hits() != 0 {
				t.Errorf("%+v has %d hits, and one aimed elsewhere %d", aim.right, right.Hits(), wrong.Hits())
			}
			l.Heal()
			tried++
		}
	}
	l.equal("tried more than 50", tried > 50, true)
}

func TestInjectedErrorComesBeforeOrAfterTheWrite(t *testing.T) {
	l := newLab(t)
	f := l.fault(faults.Inject{API: "produce", Error: "7", Count: 1})
	l.fault(faults.Inject{API: "PRODUCE", Error: "not-enough-replicas-after-append", AfterApply: true, Count: 1})
	l.wantProduced(l.produce(1, -1, "refused"), code.RequestTimedOut)
	second := l.produce(1, -1, "kept")
	l.wantProduced(second, code.NotEnoughReplicasAfterAppend)
	l.equal("offset", l.produced(second).BaseOffset, int64(-1))
	l.equal("acknowledged in the trace", strings.Contains(l.story(), "acknowledges"), false)
	l.wantProduced(l.produce(1, -1, "fine"), code.None)
	l.wantValues(1, "kept", "fine")
	l.equal("hits and faults", []int{f.Hits(), len(l.Faults())}, []int{1, 0})
}

func TestInjectedErrorWithoutAcksClosesTheConnection(t *testing.T) {
	for _, afterApply := range []bool{false, true} {
		l := newLab(t)
		l.fault(faults.Inject{API: "produce", Error: "CORRUPT_MESSAGE", AfterApply: afterApply})
		c := l.dial(1)
		c.send(produceRequest("t", 0, l.batch(batch.Options{}, "a")))
		l.equal("closed and stored", []bool{c.closed, len(l.values(1)) == 1}, []bool{true, afterApply})
	}
}

func TestInjectedErrorSparesOtherPartitions(t *testing.T) {
	l := newLab(t)
	l.must(l.CreateTopic(controller.TopicSpec{Name: "two", Partitions: -1, Factor: -1, Assignment: [][]int32{{1}, {1}}}))
	id, c := l.Metadata().Topic("two").ID, l.dial(1)
	for _, api := range []faults.API{"produce", "list-offsets"} {
		l.fault(faults.Inject{API: api, Error: "KAFKA_STORAGE_ERROR", Topic: "two", Partitions: []int32{0}})
	}
	l.wantProduced(l.produce(1, 1, "other topic"), code.None)

	produced := ask[*kmsg.ProduceResponse](c, &kmsg.ProduceRequest{Version: 13, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{TopicID: id, Partitions: []kmsg.ProduceRequestTopicPartition{
		{Partition: 0, Records: l.batch(batch.Options{}, "a")}, {Partition: 1, Records: l.batch(batch.Options{}, "b")},
	}}}}).Topics[0].Partitions
	l.equal("codes", []int16{produced[0].ErrorCode, produced[1].ErrorCode}, []int16{code.KafkaStorageError, code.None})

	listed := ask[*kmsg.ListOffsetsResponse](c, &kmsg.ListOffsetsRequest{Version: 3, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: "two", Partitions: []kmsg.ListOffsetsRequestTopicPartition{
		{Partition: 0, Timestamp: -1}, {Partition: 1, Timestamp: -1},
	}}}})
	l.equal("topics", len(listed.Topics), 1)
	l.equal("codes", codesIn(listed), []string{"KAFKA_STORAGE_ERROR"})
	l.equal("offsets", []int64{listed.Topics[0].Partitions[0].Offset, listed.Topics[0].Partitions[1].Offset}, []int64{-1, 1})
}

func TestInjectedFetchErrorFindsPartitionsOfASession(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	c := l.dial(1)
	req := fetchRequest("t", 0)
	req.SessionEpoch, req.Topics = 0, append(req.Topics, fetchRequest("u", 0).Topics...)
	req.SessionID = ask[*kmsg.FetchResponse](c, req).SessionID
	next := func() *kmsg.FetchResponse {
		req.SessionEpoch, req.Topics, req.MaxWaitMillis = req.SessionEpoch+1, nil, 500
		return ask[*kmsg.FetchResponse](c, req)
	}
	l.fault(faults.Inject{API: "fetch", Error: "OFFSET_OUT_OF_RANGE", Topic: "t", Count: 2})
	l.equal("errors without news", codesIn(next()), []string{"OFFSET_OUT_OF_RANGE"})

	l.produce(1, -1, "a")
	l.dial(1).send(produceRequest("u", -1, l.batch(batch.Options{}, "b")))
	resp := next()
	l.wantCode(resp.Topics[0].Partitions[0].ErrorCode, code.OffsetOutOfRange)
	l.equal("values", [][]string{fetchedValues(resp.Topics[0].Partitions[0]), fetchedValues(resp.Topics[1].Partitions[0])}, [][]string{nil, {"b"}})
	l.equal("errors afterwards", codesIn(next()), []string{})
}

func TestInjectedMetadataErrorKeepsBrokersAndOtherTopics(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	l.fault(faults.Inject{API: "metadata", Error: "LEADER_NOT_AVAILABLE", Topic: "t"})
	for _, topics := range [][]kmsg.MetadataRequestTopic{nil, {{Topic: new("t")}, {Topic: new("u")}}} {
		resp := ask[*kmsg.MetadataResponse](l.dial(1), &kmsg.MetadataRequest{Version: 13, Topics: topics})
		l.equal("errors", codesIn(resp), []string{"LEADER_NOT_AVAILABLE"})
		l.equal("brokers and partitions", []int{len(resp.Brokers), len(resp.Topics[0].Partitions), len(resp.Topics[1].Partitions)}, []int{3, 0, 1})
	}
}

func TestDropsCloseTheConnection(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", DropRequest: true, Count: 1})
	l.fault(faults.Inject{API: "produce", DropResponse: true, Count: 1})
	for _, value := range []string{"never arrives", "never acknowledged"} {
		c := l.dial(1)
		l.wantWaiting(c.send(produceRequest("t", -1, l.batch(batch.Options{}, value))))
		l.equal("closed", c.closed, true)
	}
	l.wantValues(1, "never acknowledged")
	l.equal("acknowledged in the trace", strings.Contains(l.story(), "acknowledges"), false)
}

func TestDelayRunsOnClusterTime(t *testing.T) {
	for _, afterApply := range []bool{false, true} {
		l := newLab(t)
		f := l.fault(faults.Inject{API: "produce", Delay: time.Second, AfterApply: afterApply, Count: 1})
		late := l.produce(1, -1, "a")
		l.skip(time.Second - 1)
		l.wantWaiting(late)
		l.equal("stored", len(l.values(1)) == 1, afterApply)
		l.skip(1)
		l.wantProduced(late, code.None)
		l.equal("ended", f.Ended(), true)
	}
}

func TestHeldRequestBlocksOnlyItsConnectionUntilLetGo(t *testing.T) {
	for name, letGo := range map[string]func(*lab, *core.Fault){
		"release all": func(l *lab, _ *core.Fault) { l.must(l.LetGo(nil)) },
		"release one": func(l *lab, f *core.Fault) { l.must(l.LetGo(f)) },
		"heal":        func(l *lab, _ *core.Fault) { l.Heal() },
		"remove":      func(l *lab, f *core.Fault) { l.RemoveFault(f) },
		"over":        func(l *lab, _ *core.Fault) { l.skip(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			f := l.fault(faults.Timed{For: time.Minute, Fault: faults.Inject{API: "produce", Hold: true, Count: 1}})
			c := l.dial(1)
			held := c.send(produceRequest("t", 1, l.batch(batch.Options{}, "held")))
			behind := c.send(produceRequest("t", 1, l.batch(batch.Options{}, "behind")))
			l.wantProduced(l.produce(1, 1, "other"), code.None)
			l.must(l.LetGo(l.fault(faults.Inject{API: "fetch", Hold: true})))
			l.equal("parked", l.Parked(), []core.ParkedView{{Broker: 1, API: "Produce", ClientID: "test", Partitions: []string{"t/0"}}})
			letGo(l, f)
			l.wantProduced(held, code.None)
			l.wantProduced(behind, code.None)
			l.wantValues(1, "other", "held", "behind")
			l.equal("ended", f.Ended(), true)
		})
	}
}

func TestHeldRequestOutlivesItsClientButNotItsBroker(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", Hold: true})
	c := l.dial(1)
	c.send(produceRequest("t", -1, l.batch(batch.Options{}, "late")))
	c.conn.Close()
	l.equal("parked", len(l.Parked()), 1)
	l.must(l.LetGo(nil))
	l.wantValues(1, "late")

	l.produce(1, 1, "gone")
	l.must(l.Kill(1))
	l.Heal()
	l.wantValues(1, "late")
}

func TestThrottleMutesNewClientsAndAnswersOldOnesLate(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", Throttle: time.Second, Count: 2})
	c := l.dial(1)
	req := produceRequest("t", 1, l.batch(batch.Options{}, "a"))
	l.equal("throttle", ask[*kmsg.ProduceResponse](c, req).ThrottleMillis, int32(1000))
	l.equal("parked", l.Parked(), []core.ParkedView{})
	muted := c.send(fetchRequest("t", 0))
	req.Version = 5
	old := l.dial(1).send(req)
	l.skip(time.Second - 1)
	l.wantWaiting(muted)
	l.wantWaiting(old)
	l.wantValues(1, "a", "a")
	l.skip(1)
	l.equal("answered", muted.done, true)
	l.equal("throttle", answerTo[*kmsg.ProduceResponse](l, old).ThrottleMillis, int32(1000))
}

func TestInjectionMissesOtherBrokersAndClients(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", DropRequest: true, Brokers: []int32{2, 3}})
	l.fault(faults.Inject{API: "produce", DropRequest: true, Client: "other"})
	l.fault(faults.Inject{API: "fetch", Hold: true}) // followers are no clients
	l.wantProduced(l.produce(1, -1, "a"), code.None)
	l.fault(faults.Inject{API: "produce", Error: "-1", Brokers: []int32{1}, Client: "test"})
	l.wantProduced(l.produce(1, -1, "a"), code.UnknownServerError)
}

func TestChanceRepeatsWithTheSeed(t *testing.T) {
	run := func() []string {
		l := newLab(t)
		l.fault(faults.Inject{API: "produce", DropRequest: true, Chance: 0.25})
		for i := range 200 {
			l.produce(1, 1, fmt.Sprint(i))
		}
		return l.values(1)
	}
	if first := run(); len(first) < 125 || len(first) > 175 || !reflect.DeepEqual(first, run()) {
		t.Errorf("want about 150 of 200 writes, the same each time; got %v", first)
	}
}

func TestBadInjectionsAreRefused(t *testing.T) {
	l := newLab(t)
	for want, f := range map[string]faults.Inject{
		`did you mean "list-offsets"`:        {API: "list-ofsets", Hold: true},
		"does not serve the API Vote":        {API: "vote", Hold: true},
		"needs an API":                       {Hold: true},
		`did you mean "NOT_ENOUGH_REPLICAS"`: {API: "produce", Error: "not_enuf_replicas"},
		"means success":                      {API: "produce", Error: "none"},
		"does not fit":                       {API: "produce", Error: "70000"},
		"not 0":                              {API: "produce"},
		"not 2":                              {API: "produce", Hold: true, DropRequest: true},
		"never applied":                      {API: "produce", DropRequest: true, AfterApply: true},
		"above zero":                         {API: "produce", Delay: -1},
		"at least 1":                         {API: "produce", Hold: true, Count: -1},
		"between 0 and 1":                    {API: "produce", Hold: true, Chance: math.NaN()},
		"names no group":                     {API: "produce", Hold: true, Group: "g"},
		"names no topic":                     {API: "InitProducerId", Hold: true, Topic: "t"},
		"names no partition":                 {API: "metadata", Hold: true, Partitions: []int32{0}},
		`no topic "tt"`:                      {API: "produce", Hold: true, Topic: "tt"},
		"no partition t/1":                   {API: "produce", Hold: true, Topic: "t", Partitions: []int32{1}},
		"broker 9":                           {API: "produce", Hold: true, Brokers: []int32{9}},
	} {
		if _, err := l.AddFault(f, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", f, err, want)
		}
	}
	l.equal("faults", len(l.Faults()), 0)
	l.equal("releasing a stall fails", l.LetGo(l.stall(2)) != nil, true)
}
