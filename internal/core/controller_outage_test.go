package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
)

// inBothOutages runs a story with the controller killed, and with it paused.
func inBothOutages(t *testing.T, story func(l *lab, paused bool, begin, end func())) {
	for name, controls := range map[string][2]func(*core.Cluster, ...int32) error{
		"killed": {(*core.Cluster).Kill, (*core.Cluster).Start},
		"paused": {(*core.Cluster).Pause, (*core.Cluster).Resume},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.skip(5 * time.Second) // heartbeats come to rest
			story(l, name == "paused",
				func() { l.must(controls[0](l.Cluster, faults.Controller)) },
				func() { l.must(controls[1](l.Cluster, faults.Controller)) })
		})
	}
}

func (l *lab) wantError(err error, part string) {
	l.t.Helper()
	l.equal(fmt.Sprintf("%q is in: %v", part, err), err != nil && strings.Contains(err.Error(), part), true)
}

func (l *lab) startCreating(name string) *call {
	topics := []kmsg.CreateTopicsRequestTopic{newTopic(name, 1, 1)}
	return l.dial(1).send(&kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 5000, Topics: topics})
}

func (l *lab) wantCreated(c *call, want int16) {
	l.t.Helper()
	l.wantCode(answerTo[*kmsg.CreateTopicsResponse](l, c).Topics[0].ErrorCode, want)
}

func TestAnOutageOfTheControllerAloneChangesNothingAndCostsNoEvents(t *testing.T) {
	inBothOutages(t, func(l *lab, _ bool, begin, end func()) {
		before := l.Metadata().Offset
		begin()
		l.wantProduced(l.produce(1, -1, "a"), 0)
		l.skip(time.Hour)
		next, _ := l.UntilNext()
		l.equal("no timer is due within an hour", next > time.Hour, true)
		end()
		l.settle()
		l.equal("metadata offset", l.Metadata().Offset, before)
		l.equal("findings", len(l.Audit().Findings), 0)
	})
}

func TestABrokerThatDiesWithoutTheControllerGetsAWholeSessionAfterItsReturn(t *testing.T) {
	inBothOutages(t, func(l *lab, _ bool, begin, end func()) {
		begin()
		l.skip(3 * time.Second)
		l.must(l.Kill(1))
		l.skip(time.Minute)
		end()
		l.skip(9*time.Second - time.Millisecond)
		l.wantLeader(1, 1, 2, 3)
		l.skip(time.Millisecond)
		l.wantLeader(2, 2, 3)
	})
}

func TestAPausedControllerFencesABrokerThatWasDeadBeforeAsItResumes(t *testing.T) {
	l := newLab(t)
	l.must(l.Kill(1))
	l.must(l.Pause(faults.Controller))
	l.skip(time.Minute)
	l.must(l.Resume(faults.Controller))
	l.wantLeader(2, 2, 3)
}

func TestAdminCallsWaitAMinuteForTheController(t *testing.T) {
	inBothOutages(t, func(l *lab, paused bool, begin, end func()) {
		begin()
		first, second := l.startCreating("first"), l.startCreating("second")
		ask[*kmsg.MetadataResponse](l.dial(1), &kmsg.MetadataRequest{
			Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("automatic")}},
		})
		l.skip(59 * time.Second)
		l.wantWaiting(first)
		late := l.startCreating("late")
		l.skip(time.Second)
		l.wantCreated(first, code.RequestTimedOut)
		l.wantCreated(second, code.RequestTimedOut)
		end()
		l.wantCreated(late, code.None)
		for name, want := range map[string]bool{"first": paused, "second": false, "automatic": false, "late": true} {
			l.equal(name+" exists", l.Metadata().Topic(name) != nil, want)
		}
	})
}

func TestWhatAPausedControllerHasNotReadIsSentAgainAfterItsRestart(t *testing.T) {
	l := newLab(t)
	l.must(l.Pause(faults.Controller))
	waiting := l.startCreating("new")
	l.must(l.Kill(faults.Controller))
	l.wantWaiting(waiting)
	l.must(l.Start(faults.Controller))
	l.wantCreated(waiting, code.None)
}

func TestABrokerNeitherStopsNorStartsWithoutTheController(t *testing.T) {
	inBothOutages(t, func(l *lab, _ bool, begin, _ func()) {
		l.must(l.Stop(3))
		begin()
		l.must(l.Start(3))
		l.skip(10 * time.Second)
		l.equal("state", l.Brokers()[2].State, "starting")
		l.RestoreAfter(time.Minute, faults.Controller)
		began := l.Now()
		l.must(l.Stop(1))
		l.equal("the stop took, until the next heartbeat", l.Now()-began, time.Minute+time.Second)
		l.settle()
		l.wantLeader(2, 2, 3)
	})
}

func TestControlsThatNeedTheControllerSaySo(t *testing.T) {
	inBothOutages(t, func(l *lab, _ bool, begin, _ func()) {
		begin()
		before := l.Metadata().Offset
		for _, err := range []error{
			l.CreateTopic(controller.TopicSpec{Name: "new", Partitions: 1, Factor: 1}), l.Elect("t", 0, 2, false),
			l.Reassign("t", 0, []int32{2}), l.Recreate("t"), l.Readdress(1), l.RemoveBroker(3),
			l.SetTopicSettings("t", settings("retention.ms=1")), l.SetBrokerSettings(settings("log.retention.ms=1")),
			l.SetGroupSettings("g", settings("share.auto.offset.reset=earliest")),
			l.SetFeatures(map[string]int16{"group.version": 0}),
		} {
			l.wantError(err, "needs the controller")
		}
		l.equal("metadata offset", l.Metadata().Offset, before)
	})
}
