package core_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
)

// wantFound checks the count of a kind, and returns its findings.
func (l *lab) wantFound(kind audit.Kind, count int) []audit.Finding {
	l.t.Helper()
	report := l.Audit()
	if got := report.Count(kind); got != count {
		l.t.Fatalf("%s is %d, want %d, in:\n%v", kind, got, count, report)
	}
	return slices.DeleteFunc(report.Findings, func(f audit.Finding) bool { return f.Kind != kind })
}

func (l *lab) wantCause(f audit.Finding, words string) {
	l.t.Helper()
	if !strings.Contains(f.Cause, words) {
		l.t.Fatalf("the cause lacks %q: %v", words, f)
	}
}

// failOver kills a broker, and lets the others do without it.
func (l *lab) failOver(id int32) {
	l.must(l.Kill(id))
	l.Heal()
	l.settle()
}

func TestAuditOfAHealthyRunIsEmpty(t *testing.T) {
	l := newLab(t)
	for _, acks := range []int16{0, 1, -1} {
		l.produce(1, acks, "same", "same")
	}
	l.fetch(1, 0)
	l.must(l.RollingRestart())
	l.settle()
	l.equal("audit", l.Audit(), audit.Report{Acknowledged: 6})
	l.equal("findings are nil", l.Audit().Findings == nil, false)
}

func TestAuditExplainsALoss(t *testing.T) {
	l := newLab(t)
	l.produce(1, 1, "safe")
	l.stall(2, 3)
	l.produce(1, 1, "a")
	l.produce(1, 1, "b", "c")
	l.wantFound(audit.SingleCopy, 3)
	l.must(l.Kill(1))
	l.wantFound(audit.Lost, 0)
	l.wantFound(audit.Unavailable, 4)
	l.failOver(1)

	want := []audit.Finding{{
		Kind: audit.Lost, Topic: "t", Count: 3, Offset: 1, LastOffset: 3, Client: "test", Acks: "1", Replicas: []int32{1},
		Cause: "at 9.000s broker 2, which had no copy, was elected (in sync) because broker 1 is fenced", SavedBy: []string{"acks=all"},
	}}
	l.equal("findings", l.wantFound(audit.Lost, 3), want)
	l.produce(2, 1, "w", "x", "y", "z")
	l.must(l.Start(1))
	l.settle()
	l.equal("findings once the offsets are used again", l.wantFound(audit.Lost, 3), want)
	l.wantFound(audit.SingleCopy, 0)
	l.wantFound(audit.Unavailable, 0)
}

// Each story loses a record, and is told again with the setting that the audit names.
func TestAuditNamesTheSettingThatSaves(t *testing.T) {
	restart := func(l *lab, ids ...int32) {
		l.Heal()
		l.settle()
		l.must(l.Start(ids...))
		l.settle()
	}
	for _, story := range []struct {
		setting, before, cause string
		tell                   func(*lab)
	}{
		{"min.insync.replicas=2", "min.insync.replicas=1", "the disk of broker 1 was wiped", func(l *lab) {
			l.must(l.Stop(2, 3))
			l.produce(1, -1, "a")
			l.must(l.Wipe(1))
			restart(l, 1, 2, 3)
		}},
		{"unclean.leader.election.enable=false", "unclean.leader.election.enable=true", "(unclean)", func(l *lab) {
			l.must(l.Stop(3))
			l.produce(1, -1, "a")
			l.must(l.Kill(1, 2))
			restart(l, 3)
		}},
		{"flush.messages=1", "flush.messages=1000", "the power failed on brokers 1, 2 and 3 before a flush", func(l *lab) {
			l.produce(1, -1, "a")
			l.must(l.PowerLoss(1, 2, 3))
			restart(l, 1, 2, 3)
		}},
	} {
		t.Run(story.setting, func(t *testing.T) {
			tell := func(setting string) *lab {
				l := newLabWith(t, core.Options{Brokers: 3})
				l.topic("t", setting)
				story.tell(l)
				return l
			}
			l := tell(story.before)
			lost := l.wantFound(audit.Lost, 1)[0]
			l.wantCause(lost, story.cause)
			l.equal("the setting is named in "+lost.String(), slices.Contains(lost.SavedBy, story.setting), true)
			tell(story.setting).wantFound(audit.Lost, 0)
		})
	}
}

func TestAuditBlamesASingleReplica(t *testing.T) {
	l := newLab(t)
	l.must(l.CreateTopic(controller.TopicSpec{Name: "one", Partitions: -1, Factor: -1, Assignment: [][]int32{{1}}}))
	for _, topic := range []string{"one", "t"} {
		request := produceRequest(topic, -1, l.batchOf("a"))
		l.wantProduced(l.dial(1).send(request), code.None)
	}
	l.wantFound(audit.SingleCopy, 0)
	l.must(l.Wipe(1))
	lost := l.wantFound(audit.Lost, 1)[0]
	l.equal("topic", lost.Topic, "one")
	l.equal("remedy", lost.SavedBy, []string{"replication.factor=2 and min.insync.replicas=2"})
}

func TestAuditCountsWhatAStaleLeaderAcknowledges(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Isolate{Brokers: []int32{1}})
	l.settle()
	l.wantProduced(l.produce(2, 1, "kept"), code.None)
	l.wantFound(audit.Lost, 0)
	l.wantProduced(l.produce(1, 1, "doomed"), code.None)
	l.equal("replicas", l.wantFound(audit.Lost, 1)[0].Replicas, []int32{1})
}

func TestAuditKeepsTruncatedWritesApartFromLosses(t *testing.T) {
	for stalled, truncated := range map[int32]int{2: 1, 3: 0} {
		l := newLab(t)
		l.stall(stalled)
		l.wantWaiting(l.produce(1, -1, "a"))
		l.failOver(1)
		l.wantFound(audit.Truncated, truncated)
		l.wantFound(audit.Lost, 0)
		l.wantCause(l.wantFound(audit.Refused, 1)[0], "no answer")
		l.equal("acknowledged", l.Audit().Acknowledged, 0)
	}
}

func TestAuditTakesAcksZeroForAcknowledgedOnceSent(t *testing.T) {
	l := newLab(t)
	l.produce(2, 0, "refused")
	l.wantCause(l.wantFound(audit.Lost, 1)[0], "NOT_LEADER_OR_FOLLOWER")
	l.must(l.Pause(1))
	l.produce(1, 0, "late")
	l.wantSure(audit.Lost, 1, 1)
	l.must(l.Resume(1))
	l.wantSure(audit.Lost, 1, 0)
	l.fault(faults.Cut{From: []int32{faults.Clients}, To: []int32{1}})
	l.produce(1, 0, "dropped")
	l.wantFound(audit.Lost, 2)
	l.equal("acknowledged", l.Audit().Acknowledged, 3)
}

func TestAuditExcusesADeletedTopicButNotItsLosses(t *testing.T) {
	l := newLab(t)
	l.produce(1, 1, "deleted")
	l.stall(2, 3)
	l.produce(1, 1, "lost")
	l.failOver(1)
	ask[*kmsg.DeleteTopicsResponse](l.dial(2), &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"t"}, TimeoutMillis: 1000})
	l.equal("topic is gone", l.Metadata().Topic("t") == nil, true)
	l.equal("offset", l.wantFound(audit.Lost, 1)[0].Offset, int64(1))
	l.wantFound(audit.Unavailable, 0)
}

func TestAuditFindsReadRecordsThatVanish(t *testing.T) {
	for read, vanished := range map[bool]int{true: 1, false: 0} {
		l := newLab(t)
		l.produce(1, -1, "flushed")
		l.fetch(1, 0)
		l.must(l.Flush(1, 2, 3))
		l.produce(1, -1, "cached")
		if read {
			l.fetch(1, 1)
		}
		l.must(l.PowerLoss(1, 2, 3))
		l.wantFound(audit.Lost, 1)
		l.wantFound(audit.Vanished, vanished)
	}
}

func TestAuditTimesAnOutageFromTheLeadersDeath(t *testing.T) {
	for simulated, skipped := range map[bool]int{false: 1, true: 0} {
		l := newLab(t)
		l.dialAs(1, core.Client{Simulated: simulated})
		l.skip(2 * time.Second)
		l.must(l.Kill(1))
		l.skip(time.Second)
		l.equal("ongoing", l.wantFound(audit.Unwritable, 1)[0].Ongoing, true)
		l.settle()
		l.equal("window", l.wantFound(audit.Unreadable, 1), []audit.Finding{{
			Kind: audit.Unreadable, Topic: "t", Count: 1, Offset: -1, LastOffset: -1,
			Cause: "its leader, broker 1, is down", Start: 2 * time.Second, Duration: 9 * time.Second,
		}})
		l.wantFound(audit.SkippedOutage, skipped)
	}
}

func TestAuditDoesNotCallALivedOutageSkipped(t *testing.T) {
	l := newLab(t)
	l.dialAs(1, core.Client{})
	l.must(l.Kill(1))
	l.Elapse(time.Minute, time.Minute)
	l.equal("duration", l.wantFound(audit.Unwritable, 1)[0].Duration, 9*time.Second)
	l.wantFound(audit.SkippedOutage, 0)
}

func TestAuditFindsAPartitionUnderMinISRUnwritableButReadable(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.must(l.Stop(3))
	l.skip(time.Second)
	l.wantFound(audit.Unwritable, 0)
	l.must(l.Stop(2))
	l.produce(1, -1, "a", "b")
	l.skip(time.Minute)
	l.must(l.Start(2))
	l.settle()
	l.equal("duration", l.wantFound(audit.Unwritable, 1)[0].Duration, time.Minute)
	l.wantFound(audit.Unreadable, 0)
	l.wantCause(l.wantFound(audit.Refused, 2)[0], "NOT_ENOUGH_REPLICAS")
}

func TestAuditAgreesWithTheClientsOwnAccount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLabs(t, false)[0]
		defer func() { t.Log(l.story(), "\n", l.Audit()) }()
		var calls []*call
		for i := range rapid.IntRange(10, 40).Draw(t, "moves") {
			drawMove(t)(l)
			if id := rapid.Int32Range(1, 3).Draw(t, "to"); l.Accepts(id) {
				request := produceRequest("idle", rapid.SampledFrom([]int16{1, -1, 0}).Draw(t, "acks"), l.batchOf(strings.Repeat("v", i+1)))
				calls = append(calls, l.dial(id).send(request))
			}
			l.wantLostOf("idle", calls)
		}
		l.Heal()
		l.must(l.Resume(1, 2, 3))
		l.must(l.Start(1, 2, 3))
		l.settle()
		l.wantLostOf("idle", calls)
	})
}

// wantLostOf compares the audit of a topic with a count made from the answers and the values alone.
func (l *lab) wantLostOf(topic string, calls []*call) {
	l.t.Helper()
	state, err := l.Partition(topic, 0)
	l.must(err)
	holders := l.BrokerIDs()
	if state.Leader > 0 && l.Accepts(state.Leader) {
		holders = []int32{state.Leader}
	}
	var stored []string
	for _, id := range holders {
		_, batches, err := l.Replica(topic, 0, id)
		l.must(err)
		stored = append(stored, valuesOf(batches)...)
	}
	lost := 0
	for _, call := range calls {
		request := call.request.(*kmsg.ProduceRequest)
		acknowledged := request.Acks == 0 || call.response != nil && l.produced(call).ErrorCode == code.None
		if acknowledged && !slices.Contains(stored, valuesOf(batch.Split(request.Topics[0].Partitions[0].Records))[0]) {
			lost++
		}
	}
	found, undecided, report := 0, 0, l.Audit()
	for _, d := range report.Undecided {
		if d.Kind == audit.Lost && d.Topic == topic && (d.Pending || strings.Contains(d.Why, "on their way")) {
			undecided += d.Count
		}
	}
	for _, f := range report.Findings {
		if f.Kind == audit.Lost && f.Topic == topic {
			found += f.Count
			l.equal("a remedy is named in "+f.String(), len(f.SavedBy) > 0, true)
			l.equal("an event is named in "+f.String(), f.Offset < 0 || strings.HasPrefix(f.Cause, "at "), true)
		}
	}
	if lost < found || lost > found+undecided {
		l.t.Fatalf("%d records are lost, but the audit has %d, and %d that are undecided", lost, found, undecided)
	}
}

func (l *lab) batchOf(values ...string) []byte { return l.batch(batch.Options{}, values...) }
