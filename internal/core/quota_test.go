package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/quota"
)

// limit gives the lab's client a quota.
func (l *lab) limit(name string, value float64) {
	entity := metadata.QuotaEntity{quota.ClientPart: {Given: true, Name: "test"}}
	l.must(l.SetQuota(entity, []quota.Edit{{Name: name, Value: value}}))
}

func (l *lab) sizedWrite(acks int16, bytes int) *kmsg.ProduceRequest {
	return produceRequest("t", acks, l.batch(batch.Options{}, strings.Repeat("x", bytes)))
}

func TestAMuteLastsForTheThrottleTime(t *testing.T) {
	l := newLab(t)
	l.limit(quota.ProduceBytes, 1000)
	c := l.dial(1)
	throttle := time.Duration(ask[*kmsg.ProduceResponse](c, l.sizedWrite(1, 15_000)).ThrottleMillis) * time.Millisecond
	l.equal("seconds", throttle.Truncate(time.Second), 5*time.Second)
	next := c.send(fetchRequest("t", 0))
	l.skip(throttle - time.Millisecond)
	l.wantWaiting(next)
	l.skip(time.Millisecond)
	l.equal("answered", next.done, true)
	cause := quota.Cause{Broker: 1, Quota: quota.ProduceBytes, User: "ANONYMOUS", ClientID: "test"}
	l.equal("throttles", l.Throttles(), []quota.Throttles{{Cause: cause, Count: 1, Millis: throttle.Milliseconds()}})
}

func TestARestartedBrokerMeasuresAfresh(t *testing.T) {
	l := newLab(t)
	l.limit(quota.ProduceBytes, 1000)
	l.dial(2).send(l.sizedWrite(1, 9000))
	l.must(l.Stop(2))
	l.must(l.Start(2))
	l.equal("throttle", ask[*kmsg.ProduceResponse](l.dial(2), l.sizedWrite(1, 9000)).ThrottleMillis, int32(0))
}

func TestAnOverdrawnMutationQuotaRecovers(t *testing.T) {
	l := newLab(t)
	l.limit(quota.Mutations, 1)
	create := func(name string) *kmsg.CreateTopicsResponse {
		return ask[*kmsg.CreateTopicsResponse](l.dial(1), &kmsg.CreateTopicsRequest{
			Version: 7, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 15, ReplicationFactor: 1}},
		})
	}
	l.equal("first throttle", create("a").ThrottleMillis, int32(0))
	refused := create("b")
	l.wantCode(refused.Topics[0].ErrorCode, code.ThrottlingQuotaExceeded)
	l.equal("second throttle", refused.ThrottleMillis, int32(4000))
	l.skip(4 * time.Second)
	l.wantCode(create("b").Topics[0].ErrorCode, code.None)
}

func TestAReplicationThrottleHoldsBackOnlyAFollowerThatIsBehind(t *testing.T) {
	for _, side := range []string{"leader", "follower"} {
		t.Run(side, func(t *testing.T) {
			l := newLab(t, "replica.fetch.max.bytes=20000")
			l.must(l.SetTopicSettings("t", settings(side+".replication.throttled.replicas=*")))
			l.must(l.SetBrokerSettings(settings(side + ".replication.throttled.rate=1000")))
			for range 3 {
				l.wantProduced(l.dial(1).send(l.sizedWrite(-1, 15_000)), code.None)
			}
			l.equal("throttles of replicas in sync", l.Throttles(), []quota.Throttles{})

			l.must(l.Stop(3))
			for range 3 {
				l.dial(1).send(l.sizedWrite(-1, 15_000))
			}
			l.must(l.Start(3))
			l.skip(15 * time.Second)
			l.wantLeader(1, 1, 2)
			l.equal("throttled by", l.Throttles()[0].Quota, side+".replication.throttled.rate")
			l.settle()
			l.wantLeader(1, 1, 2, 3)
		})
	}
}

func TestConnectionsWaitBehindEachOther(t *testing.T) {
	l := newLabWith(t, core.Options{
		Brokers: 1, Listeners: []string{"plaintext"}, Settings: settings("max.connection.creation.rate=1"),
	})
	var waits []time.Duration
	for range 13 {
		waits = append(waits, l.Admit(1, core.Client{Host: "192.0.2.1"}).At-l.Now())
	}
	l.equal("waits", waits[9:], []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second})
}

func TestAThrottledShareFetchIsEmptyAndKeepsItsLocks(t *testing.T) {
	l, c := shareLab(t)
	l.limit(quota.FetchBytes, 1000)
	for epoch, want := range []bool{false, true} {
		l.produce(1, -1, strings.Repeat("x", 8000))
		resp := ask[*kmsg.ShareFetchResponse](c, &kmsg.ShareFetchRequest{
			Version: 2, GroupID: new("g"), MemberID: new("m"), ShareSessionEpoch: int32(epoch + 1), MaxBytes: 1 << 20, MaxRecords: 9,
		})
		l.equal("throttled and empty", []bool{resp.ThrottleMillis > 0, len(resp.Topics) == 0}, []bool{want, want})
	}
	l.wantLocks(4, 0)
}
