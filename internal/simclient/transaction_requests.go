package simclient

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// The kinds of key that FindCoordinator takes.
const (
	groupKey       = 0
	transactionKey = 1
)

// coordinator is where the requests about one key go.
type coordinator struct {
	key  string
	kind int8
	link *link // nil while it is unknown
}

// pick returns the version of a request that goes with the transaction protocol. It is by that
// version that a broker tells the protocols apart.
func (t *transactor) pick(version1, version2 int16) int16 {
	if t.version == 2 {
		return version2
	}
	return version1
}

// exchange sends a request to a coordinator or, if that is nil, to any broker. Whatever keeps it from
// succeeding, the next turn starts over.
func exchange[R kmsg.Response](t *transactor, to *coordinator, request kmsg.Request, refusalOf func(R) int16,
	succeeded func(R)) {
	l := t.reach(to)
	if l == nil {
		return
	}
	t.asking = true
	call := t.call
	ask(l, request, func(response R, failure int16) {
		if failure == code.None {
			failure = refusalOf(response)
		}
		switch t.asking = false; {
		case call != nil && call != t.call: // its caller has given up
		case failure == code.None:
			t.retry = backoff{}
			succeeded(response)
		default:
			t.refused(to, failure)
		}
	})
}

func (t *transactor) reach(to *coordinator) *link {
	switch {
	case to == nil:
		return t.anyLink()
	case to.link == nil:
		exchange(t, nil, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: to.key, CoordinatorType: to.kind},
			func(r *kmsg.FindCoordinatorResponse) int16 { return r.ErrorCode },
			func(r *kmsg.FindCoordinatorResponse) { to.link = t.linkTo(r.NodeID, true) })
		return nil
	case !to.link.open():
		t.refused(to, code.CoordinatorNotAvailable)
		t.wakeAt(t.retry.until)
	}
	return to.link
}

func (t *transactor) refused(by *coordinator, refusal int16) {
	switch {
	case retriable(refusal):
		t.obstacle = refusal
		t.retry.fail(t.now(), retryBackoff)
		if by != nil && meansCoordinatorMoved(refusal) {
			by.link = nil
		}
	case len(t.unadded()) > 0 || t.call == nil:
		t.doom = cmp.Or(t.doom, refusal)
	default:
		t.settle(refusal)
	}
}

// negotiate learns whether the cluster has finalized version 2 of the protocol.
func (t *transactor) negotiate() {
	exchange(t, nil, &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "ksim", ClientSoftwareVersion: "1"},
		func(r *kmsg.ApiVersionsResponse) int16 { return r.ErrorCode },
		func(r *kmsg.ApiVersionsResponse) {
			t.version, t.call.next = 1, t.initialize
			for _, f := range r.FinalizedFeatures {
				if f.Name == "transaction.version" && f.MaxVersionLevel >= 2 {
					t.version = t.settings.Transaction.MaxVersion
				}
			}
		})
}

// initialize asks for a first epoch, or for the one after its own.
func (t *transactor) initialize() {
	request := &kmsg.InitProducerIDRequest{
		Version: 4, TransactionalID: &t.own.key,
		TransactionTimeoutMillis: int32(t.settings.Transaction.Timeout.Milliseconds()),
		ProducerID:               t.identity.ID, ProducerEpoch: t.identity.Epoch,
	}
	exchange(t, &t.own, request, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode },
		func(r *kmsg.InitProducerIDResponse) {
			t.identity = batch.Producer{ID: r.ProducerID, Epoch: r.ProducerEpoch}
			t.settle(code.None)
		})
}

func (t *transactor) addPartitions(lanes []*lane) {
	request := &kmsg.AddPartitionsToTxnRequest{Version: 3, TransactionalID: t.own.key, ProducerID: t.identity.ID,
		ProducerEpoch: t.identity.Epoch}
	for _, l := range lanes {
		i := slices.IndexFunc(request.Topics, func(added kmsg.AddPartitionsToTxnRequestTopic) bool {
			return added.Topic == l.topic.name
		})
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics,
				kmsg.AddPartitionsToTxnRequestTopic{Topic: l.topic.name})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, l.partition)
	}
	refusalOf := func(r *kmsg.AddPartitionsToTxnResponse) (refusal int16) {
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != code.OperationNotAttempted { // another partition has the cause
					refusal = cmp.Or(refusal, p.ErrorCode)
				}
			}
		}
		return refusal
	}
	exchange(t, &t.own, request, refusalOf, func(*kmsg.AddPartitionsToTxnResponse) {
		t.added, t.begun = append(t.added, lanes...), true
	})
}

func (t *transactor) addOffsets(then func()) {
	request := &kmsg.AddOffsetsToTxnRequest{Version: 3, TransactionalID: t.own.key, ProducerID: t.identity.ID,
		ProducerEpoch: t.identity.Epoch, Group: t.group.key}
	exchange(t, &t.own, request, func(r *kmsg.AddOffsetsToTxnResponse) int16 { return r.ErrorCode },
		func(*kmsg.AddOffsetsToTxnResponse) { t.begun, t.call.next = true, then })
}

func (t *transactor) commitOffsets(from Membership, positions []Position) {
	committed := kmsg.TxnOffsetCommitRequestTopic{Topic: positions[0].Topic}
	for _, p := range positions {
		committed.Partitions = append(committed.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: p.Partition,
			Offset: p.Offset, LeaderEpoch: p.Epoch, Metadata: new("")})
	}
	request := &kmsg.TxnOffsetCommitRequest{
		Version: t.pick(3, 5), TransactionalID: t.own.key, ProducerID: t.identity.ID, ProducerEpoch: t.identity.Epoch,
		Group: from.Group, Generation: from.Generation, MemberID: from.MemberID,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{committed},
	}
	refusalOf := func(r *kmsg.TxnOffsetCommitResponse) (refusal int16) {
		for _, p := range r.Topics[0].Partitions {
			refusal = cmp.Or(refusal, p.ErrorCode)
		}
		return refusal
	}
	t.begun = true
	accepted := t.witness.Commits(from.Group, positions)
	exchange(t, &t.group, request, refusalOf, func(*kmsg.TxnOffsetCommitResponse) {
		accepted()
		t.settle(code.None)
	})
}

func (t *transactor) end(commit bool) {
	request := &kmsg.EndTxnRequest{Version: t.pick(3, 5), TransactionalID: t.own.key, ProducerID: t.identity.ID,
		ProducerEpoch: t.identity.Epoch, Commit: commit}
	confirmed := t.witness.Ends(commit)
	exchange(t, &t.own, request, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode }, func(r *kmsg.EndTxnResponse) {
		confirmed()
		if t.version == 2 {
			t.identity = batch.Producer{ID: r.ProducerID, Epoch: r.ProducerEpoch}
		}
		t.ended()
	})
}
