package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/seed"
)

func (l *lab) checksums(broker int32) (pass []bool) {
	_, batches, err := l.Replica("t", 0, broker)
	l.must(err)
	for _, b := range batches {
		pass = append(pass, b.PassesChecksum())
	}
	return pass
}

func TestCorruptionOfAnyCodecLeavesOtherReplicasAndReadersWhole(t *testing.T) {
	for codec := batch.Uncompressed; codec <= batch.Zstd; codec++ {
		l := newLab(t)
		for _, values := range [][]string{{"a", "b"}, {""}, {"c"}} {
			l.wantProduced(l.dial(1).send(produceRequest("t", -1, l.batch(batch.Options{Codec: codec}, values...))), code.None)
		}
		_, held, _ := l.Replica("t", 0, 1)
		for _, offset := range []int64{1, 2, 0} { // the first batch twice, which must not mend it
			l.must(l.Corrupt("t", 0, offset, 1))
		}
		l.equal("the leader", l.checksums(1), []bool{false, false, true})
		l.equal("a follower", l.checksums(2), []bool{true, true, true})
		l.equal("a list that was read before", held[0].PassesChecksum(), true)
		l.equal("on the wire", batch.Split(l.fetch(1, 0).RecordBatches)[0].PassesChecksum(), false)
		l.wantFound(audit.Corrupt, 3)
	}
}

func TestAFollowerRefusesACorruptBatchAndSaysSoOnce(t *testing.T) {
	l := newLab(t)
	l.stall(3)
	l.produce(1, 1, "a")
	l.must(l.Corrupt("t", 0, 0, 1))
	l.Heal()
	l.settle()
	l.wantLeader(1, 1, 2)
	l.equal("notices", strings.Count(l.story(), "fails its checksum"), 1)
	l.moveLeader(2)
	l.settle()
	l.equal("its copy", l.checksums(3), []bool{true})
}

func TestTheAuditAwaitsWhatARestartIsBoundToCutOff(t *testing.T) {
	l := newLab(t)
	l.CheckInvariants()
	l.commit("a", "b", "c")
	l.must(l.Stop(2, 3))
	l.must(l.Corrupt("t", 0, 1, 1))
	l.crash(1)
	l.wantFound(audit.Lost, 0)
	l.equal("sure of no loss", l.Audit().Err(audit.Lost) == nil, false)
	l.endFaults()
	l.wantValues(2, "a")
	l.wantFound(audit.Lost, 2)
	l.equal("the cause is named", strings.Contains(l.Audit().String(), "at a corrupt batch"), true)
	l.commit("d")
	l.equal("breaches", len(l.BrokenInvariants()), 0)
}

func TestDamageLastsThroughCompactionWhileARecordDoes(t *testing.T) {
	l := newLab(t)
	l.configure("cleanup.policy=compact")
	write := func(pairs string) {
		l.wantProduced(l.dial(1).send(produceRequest("t", -1, l.keyedBatch(batch.Options{}, pairs))), code.None)
		l.must(l.Compact("t"))
	}
	write("a=1 b=1")
	l.must(l.Corrupt("t", 0, 0, 1))
	write("a=2")
	l.equal("checksums", l.checksums(1), []bool{false, true})
	l.wantFound(audit.Corrupt, 1)
	write("b=2")
	l.wantFound(audit.Corrupt, 0)
}

func TestAFullDiskHaltsItsBrokerAtTheNextWrite(t *testing.T) {
	for name, write := range map[string]func(*lab){
		"as leader": func(l *lab) {
			l.moveLeader(2)
			l.wantProduced(l.produce(2, 1, "a"), code.KafkaStorageError)
		},
		"as follower":       func(l *lab) { l.produce(1, 1, "a") },
		"at its checkpoint": func(l *lab) { l.skip(5 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.skip(time.Hour + time.Second)
			l.must(l.Stop(3))
			full := l.fault(faults.FillDisk{Brokers: []int32{2, 3}})
			l.equal("it runs until then", l.Accepts(2), true)
			dirs := ask[*kmsg.DescribeLogDirsResponse](l.dial(2), &kmsg.DescribeLogDirsRequest{Version: 4}).Dirs
			l.equal("usable bytes", dirs[0].UsableBytes, int64(0))
			write(l)
			l.must(l.Start(2))
			l.settle()
			l.equal("it runs", l.Accepts(2), false)
			l.wantValues(2)
			l.equal("hits", full.Hits(), 2)
			l.Heal()
			l.settle()
			l.equal("only the halted one is back", []bool{l.Accepts(2), l.Accepts(3)}, []bool{true, false})
		})
	}
}

func TestSlowAppendsToAPartitionQueueUp(t *testing.T) {
	l := newLab(t)
	l.topic("other")
	slow := l.fault(faults.SlowDisk{Brokers: []int32{1}, Takes: time.Second})
	first, second, third := l.produce(1, 1, "a"), l.produce(1, 1, "b"), l.produce(1, 1, "c")
	other := l.dial(1).send(produceRequest("other", 1, l.batch(batch.Options{}, "x")))
	l.equal("parked on", l.Parked()[0].Partitions, []string{"t/0"})
	l.skip(999 * time.Millisecond)
	l.wantWaiting(first)
	l.skip(time.Millisecond)
	l.wantProduced(first, code.None)
	l.wantProduced(other, code.None)
	l.wantWaiting(second)
	l.RemoveFault(slow)
	l.wantProduced(third, code.None)
	l.wantValues(2, "a", "b", "c")
}

func TestARepeatedBatchCostsASlowDiskNothing(t *testing.T) {
	l := newLab(t)
	l.fault(faults.SlowDisk{Brokers: []int32{1}, Takes: time.Second})
	send := func() *call {
		return l.dial(1).send(produceRequest("t", 1, l.batch(batch.Options{Producer: &batch.Producer{ID: 7}}, "a")))
	}
	send()
	retry := send()
	l.skip(time.Second)
	l.wantProduced(retry, code.None)
	l.wantValues(1, "a")
}

func TestAWriteThatWasTruncatedBehindASlowOneIsNotAcknowledged(t *testing.T) {
	l := newLab(t)
	l.topic("other")
	l.fault(faults.SlowDisk{Brokers: []int32{1}, Takes: time.Second})
	stall := l.stall(2, 3)
	request := produceRequest("t", -1, l.batch(batch.Options{}, "a"))
	request.Topics = append(request.Topics, produceRequest("other", -1, l.batch(batch.Options{}, "x")).Topics...)
	call := l.dial(1).send(request)
	l.skip(time.Second)
	l.moveLeader(2)
	l.RemoveFault(stall)
	l.moveLeader(1)
	l.wantValues(1)
	l.must(l.Seed("t", []seed.Record{{Value: []byte("b")}}))
	l.skip(time.Second)
	l.wantProduced(call, code.NotLeaderOrFollower)
}

func TestASkewedLeaderStampsRecordsByItsOwnClock(t *testing.T) {
	l := newLab(t, "log.message.timestamp.type=LogAppendTime")
	stamp := func(leader int32) time.Duration {
		return time.UnixMilli(l.produced(l.produce(leader, 1, "a")).LogAppendTime).Sub(l.Date())
	}
	l.fault(faults.Skew{Brokers: []int32{1}, By: time.Hour})
	later := l.fault(faults.Skew{Brokers: []int32{1}, By: -time.Minute})
	l.equal("with both", stamp(1), -time.Minute)
	l.RemoveFault(later)
	l.must(l.Stop(1))
	l.equal("on another broker", stamp(2), time.Duration(0))
	l.must(l.Start(1))
	l.moveLeader(1)
	l.equal("after a restart", stamp(1), time.Hour)
}

func TestAClockThatIsBehindKeepsRecordsUntilItIsSet(t *testing.T) {
	l := newLab(t, "log.retention.ms=3600000")
	l.commit("a")
	l.fault(faults.Skew{Brokers: []int32{1}, By: -24 * time.Hour})
	l.skip(2 * time.Hour)
	l.wantValues(1, "a")
	l.wantValues(2)
	l.Heal()
	l.skip(5 * time.Minute)
	l.wantValues(1)
}

func TestAClockThatIsAheadExpiresProducersFromItsNextCheck(t *testing.T) {
	l := newLab(t)
	known := func() int {
		request := &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
		return len(ask[*kmsg.DescribeProducersResponse](l.dial(1), request).Topics[0].Partitions[0].ActiveProducers)
	}
	l.dial(1).send(produceRequest("t", 1, l.batch(batch.Options{Producer: &batch.Producer{ID: 7}}, "a")))
	l.skip(11 * time.Minute)
	l.fault(faults.Skew{Brokers: []int32{1}, By: 48 * time.Hour})
	l.equal("before the check", known(), 1)
	l.skip(10 * time.Minute)
	l.Heal()
	l.skip(10 * time.Minute)
	l.equal("after it", known(), 0)
}

func TestARetryIsAcknowledgedOnceAStuckFollowerNoLongerCountsAsCaughtUp(t *testing.T) {
	l := newLab(t)
	send := func() *call {
		return l.dial(1).send(produceRequest("t", -1, l.batch(batch.Options{Producer: &batch.Producer{ID: 7}}, "b")))
	}
	l.must(l.Stop(3))
	l.commit("a")
	l.must(l.Corrupt("t", 0, 0, 1))
	l.must(l.Start(3))
	first := send()
	l.skip(30 * time.Second)
	l.wantProduced(first, code.RequestTimedOut)
	l.wantProduced(send(), code.None)
}
