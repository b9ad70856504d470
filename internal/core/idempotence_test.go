package core_test

import (
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
)

func (l *lab) produceInSequence(acks, producerEpoch int16, sequence int32, values ...string) *call {
	records := l.batch(batch.Options{Producer: &batch.Producer{ID: 7, Epoch: producerEpoch, Sequence: sequence}}, values...)
	return l.dial(l.state().Leader).send(produceRequest("t", acks, records))
}

func (l *lab) wantStoredAt(write *call, offset int64) {
	l.t.Helper()
	l.wantProduced(write, code.None)
	l.equal("base offset", l.produced(write).BaseOffset, offset)
}

func TestOnlyTheLastFiveBatchesAreKnownAsDuplicates(t *testing.T) {
	l := newLab(t)
	for i := range int32(6) {
		l.produceInSequence(-1, 0, 2*i, "a", "b")
	}
	l.wantStoredAt(l.produceInSequence(-1, 0, 2, "another", "payload"), 2)
	l.wantProduced(l.produceInSequence(-1, 0, 0, "a", "b"), code.OutOfOrderSequenceNumber)
	l.wantProduced(l.produceInSequence(-1, 0, 11, "an", "overlap"), code.OutOfOrderSequenceNumber)
	l.equal("log end", l.state().LogEnd, int64(12))
}

func TestUnknownProducerStartsAnywhereAndSequencesWrap(t *testing.T) {
	l := newLab(t)
	l.wantStoredAt(l.produceInSequence(1, 0, math.MaxInt32, "a", "b"), 0)
	l.wantStoredAt(l.produceInSequence(1, 0, 1, "c"), 2)
}

func TestNewProducerEpochStartsAtZeroAndFencesTheOld(t *testing.T) {
	l := newLab(t)
	l.produceInSequence(1, 0, 0, "a")
	l.wantProduced(l.produceInSequence(1, 1, 1, "b"), code.OutOfOrderSequenceNumber)
	l.wantStoredAt(l.produceInSequence(1, 1, 0, "b"), 1)
	l.wantProduced(l.produceInSequence(1, 0, 0, "a"), code.InvalidProducerEpoch)
}

func TestDuplicateWaitsForTheOriginalAndForMinISR(t *testing.T) {
	l := newLab(t, "min.insync.replicas=3")
	l.stall(3)
	l.produceInSequence(-1, 0, 0, "a")
	retry := l.produceInSequence(-1, 0, 0, "a")
	l.wantWaiting(retry)
	l.Heal()
	l.wantStoredAt(retry, 0)
	l.must(l.Stop(3))
	l.wantProduced(l.produceInSequence(-1, 0, 0, "a"), code.NotEnoughReplicas)
}

func TestDeduplicationSurvivesFailoverExactlyWhenTheBatchDoes(t *testing.T) {
	l := newLab(t)
	l.produceInSequence(1, 0, 0, "a")
	l.stall(2, 3)
	l.produceInSequence(1, 0, 1, "truncated")
	l.moveLeader(2)
	l.Heal()
	l.wantStoredAt(l.produceInSequence(1, 0, 0, "a"), 0)
	l.moveLeader(1)
	l.wantStoredAt(l.produceInSequence(1, 0, 1, "b"), 1)
	l.wantValues(1, "a", "b")
}

func TestCleanRestartRemembersOneBatchOfEachProducer(t *testing.T) {
	l := newLab(t)
	l.produceInSequence(1, 0, 0, "a")
	l.produceInSequence(1, 0, 1, "b")
	l.must(l.RollingRestart())
	l.wantStoredAt(l.produceInSequence(1, 0, 1, "b"), 1)
	l.wantProduced(l.produceInSequence(1, 0, 0, "a"), code.OutOfOrderSequenceNumber)
}

func TestProducerIDsAreNewUntilTheBlockRunsOut(t *testing.T) {
	l := newLab(t)
	request := &kmsg.InitProducerIDRequest{Version: 5, ProducerID: 3, ProducerEpoch: 4}
	ids := map[int64]bool{ask[*kmsg.InitProducerIDResponse](l.dial(2), request).ProducerID: true}
	l.cutFromController(1)
	c := l.dial(1)
	for range controller.ProducerIDBlock {
		resp := ask[*kmsg.InitProducerIDResponse](c, request)
		ids[resp.ProducerID] = true
		l.equal("error and epoch", resp.ErrorCode|resp.ProducerEpoch, int16(0))
	}
	l.equal("distinct ids", len(ids), controller.ProducerIDBlock+1)
	l.wantCode(ask[*kmsg.InitProducerIDResponse](c, request).ErrorCode, code.CoordinatorLoadInProgress)
	l.Heal()
	l.wantCode(ask[*kmsg.InitProducerIDResponse](c, request).ErrorCode, code.None)
	request.ProducerEpoch = -1
	l.wantCode(ask[*kmsg.InitProducerIDResponse](c, request).ErrorCode, code.InvalidRequest)
}

func TestSilentProducerIsForgottenAtTheCheckAfterItExpires(t *testing.T) {
	for sequence, before := range map[int32]int16{0: code.None, 5: code.OutOfOrderSequenceNumber} {
		l := newLab(t)
		l.skip(time.Minute)
		l.produceInSequence(1, 0, 0, "a")
		l.skip(24*time.Hour + 8*time.Minute)
		l.wantProduced(l.produceInSequence(1, 0, sequence, "again"), before)
		l.wantValues(1, "a")
		l.skip(time.Minute)
		l.wantStoredAt(l.produceInSequence(1, 0, sequence, "again"), 1)
	}
}
