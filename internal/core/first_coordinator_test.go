package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
)

func (l *lab) dialAsRealClient(broker int32) *client {
	return l.dialAs(broker, core.Client{Host: "192.0.2.1"})
}

func lookUp(kind int8) *kmsg.FindCoordinatorRequest {
	return &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: kind, CoordinatorKey: "x"}
}

func TestNothingTellsTheFirstGroupOrTransactionToWait(t *testing.T) {
	for _, version := range release.Names() {
		for _, brokers := range []int{1, 3} {
			l := newLabWith(t, core.Options{Brokers: brokers, KafkaVersion: version})
			coordinator := func(kind int8) *client {
				found := ask[*kmsg.FindCoordinatorResponse](l.dialAsRealClient(1), lookUp(kind))
				l.wantCode(found.ErrorCode, code.None)
				return l.dialAsRealClient(found.NodeID)
			}
			transactions := coordinator(1)
			producer := ask[*kmsg.InitProducerIDResponse](transactions, &kmsg.InitProducerIDRequest{TransactionalID: new("x"), TransactionTimeoutMillis: 1000})
			l.wantCode(producer.ErrorCode, code.None)
			add := &kmsg.AddOffsetsToTxnRequest{TransactionalID: "x", ProducerID: producer.ProducerID, Group: "x"}
			l.wantCode(ask[*kmsg.AddOffsetsToTxnResponse](transactions, add).ErrorCode, code.None)

			groups := coordinator(0)
			joined := ask[*kmsg.JoinGroupResponse](groups, joinAlone())
			l.wantCode(joined.ErrorCode, code.None)
			l.wantCode(ask[*kmsg.SyncGroupResponse](groups, syncAfter(joined)).ErrorCode, code.None)
		}
	}
}

func joinAlone() *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{Version: 1, Group: "x", SessionTimeoutMillis: 60_000, ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "any"}}}
}

func syncAfter(joined *kmsg.JoinGroupResponse) *kmsg.SyncGroupRequest {
	return &kmsg.SyncGroupRequest{Group: "x", MemberID: joined.MemberID, Generation: joined.Generation}
}

func TestAColdStartRefusesTheFirstLookupOfEachKind(t *testing.T) {
	l := newLabWith(t, core.Options{Brokers: 3, ColdStart: true})
	for kind := range int8(2) {
		for _, want := range []int16{code.CoordinatorNotAvailable, code.None} {
			l.wantCode(ask[*kmsg.FindCoordinatorResponse](l.dialAsRealClient(1), lookUp(kind)).ErrorCode, want)
		}
	}
}

func TestTheFirstLookupsWaitForASlowController(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Latency{From: []int32{1}, To: []int32{faults.Controller}, Delay: time.Second})
	calls := []*call{l.dialAsRealClient(1).send(lookUp(0)), l.dialAsRealClient(1).send(lookUp(0))}
	l.wantWaiting(calls[0])
	l.skip(3 * time.Second)
	for _, call := range calls {
		l.wantCode(answerTo[*kmsg.FindCoordinatorResponse](l, call).ErrorCode, code.None)
	}
}

func TestTheFirstLookupIsRefusedIfItsTopicCannotBeCreated(t *testing.T) {
	cutOff := newLab(t)
	cutOff.fault(faults.Cut{From: []int32{1}, To: []int32{faults.Controller}})
	for _, l := range []*lab{cutOff, newLab(t, "offsets.topic.replication.factor=4")} {
		l.wantCode(ask[*kmsg.FindCoordinatorResponse](l.dialAsRealClient(1), lookUp(0)).ErrorCode, code.CoordinatorNotAvailable)
	}
}
