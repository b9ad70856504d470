package core_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		for _, value := range []string{"a", "aborted", "b"} {
			p.write("t", value)
			p.write("u", value)
			p.wantEnd(value != "aborted", code.None)
		}
		l.wantCommitted("t", "a", "b")
		l.wantCommitted("u", "a", "b")
		l.equal("batches, which the broker does not filter", len(batch.Split(l.fetchCommitted(1, "t", 0).RecordBatches)), 6)
		aborted := []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: p.producerID, FirstOffset: 2}}
		l.equal("aborted, on a follower", l.fetchCommitted(3, "t", 3).AbortedTransactions, aborted)
		first := fetchRequest("t", 0)
		first.IsolationLevel, first.MaxBytes = 1, 1
		l.equal("aborted, ahead of a short read", ask[*kmsg.FetchResponse](l.dial(1), first).Topics[0].Partitions[0].AbortedTransactions, aborted)
		l.equal("aborted, past the marker", len(l.fetchCommitted(1, "t", 4).AbortedTransactions), 0)
	})
}

func TestOpenTransactionHidesLaterRecordsOfOthers(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		l.commit("before")
		p.write("t", "open")
		l.commit("after")
		l.wantCommitted("t", "before")
		latest := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, IsolationLevel: 1, Topics: []kmsg.ListOffsetsRequestTopic{
			{Topic: "t", Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: -1, CurrentLeaderEpoch: -1}}},
		}}
		l.equal("latest offset", ask[*kmsg.ListOffsetsResponse](l.dial(1), latest).Topics[0].Partitions[0].Offset, int64(1))

		fetch := fetchRequest("t", 1)
		fetch.IsolationLevel, fetch.MaxWaitMillis = 1, 60_000
		parked := l.dial(1).send(fetch)
		l.wantWaiting(parked)
		p.wantEnd(true, code.None)
		l.equal("the parked fetch is answered", parked.done, true)
		l.wantCommitted("t", "before", "open", "after")
	})
}

func TestWriteToAPartitionThatWasNotAddedIsRefused(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	l.wantProduced(p.try("t", "a"), code.TransactionAbortable)
	old := p.writeRequest("t", "a")
	old.Version = 10
	l.wantProduced(p.send("t", old), code.InvalidTxnState)
	l.equal("adding an unknown topic", p.add("t", "unknown"), []int16{code.OperationNotAttempted, code.UnknownTopicOrPartition})
	p.wantState("Empty")
	l.wantValues(1)
}

func TestUnverifiedWriteHangsUntilAToolAbortsIt(t *testing.T) {
	l := newTxnLab(t, "transaction.partition.verification.enable=false")
	p := l.producer("x", 1)
	l.wantProduced(p.try("t", "a"), code.None)
	l.skip(time.Hour)
	l.wantLastStable(0)

	abort := func(epoch int16, coordinatorEpoch int32) int16 {
		return ask[*kmsg.WriteTxnMarkersResponse](l.dial(1), &kmsg.WriteTxnMarkersRequest{Version: 1, Markers: []kmsg.WriteTxnMarkersRequestMarker{{
			ProducerID: p.producerID, ProducerEpoch: epoch, CoordinatorEpoch: coordinatorEpoch,
			Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}},
		}}}).Markers[0].Topics[0].Partitions[0].ErrorCode
	}
	l.wantCode(abort(1, 5), code.None)
	l.wantLastStable(2)
	l.wantCode(abort(0, 5), code.InvalidProducerEpoch)
	l.wantCode(abort(1, 4), code.TransactionCoordinatorFenced)
}

func TestPlainBatchCannotInterruptATransaction(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	p.write("t", "a")
	l.wantCode(l.offer(l.batch(batch.Options{Producer: &batch.Producer{ID: p.producerID, Sequence: 1}}, "b")).ErrorCode, code.InvalidTxnState)
}

func TestOnlyVersion2MustBeginAtSequenceZero(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.add("t")
		p.sequences["t"] = 7
		l.wantProduced(p.try("t", "a"), p.pick(code.None, code.OutOfOrderSequenceNumber))
	})
}

func TestNewProducerFencesTheOld(t *testing.T) {
	inBothVersions(t, func(l txnLab, old *txnProducer) {
		old.write("t", "old")
		p := l.newProducer("x", old.version)
		l.wantCode(p.init(), code.ConcurrentTransactions)
		l.wantCode(p.init(), code.None)
		l.equal("id and epoch", []any{p.producerID, p.epoch}, []any{old.producerID, int16(2)})

		l.wantProduced(old.try("t", "late"), code.InvalidProducerEpoch)
		l.wantProduced(old.try("u", "late"), code.InvalidProducerEpoch)
		old.wantOffsetCommit(old.offsetRequest(1), code.InvalidProducerEpoch)
		old.wantEnd(true, code.ProducerFenced)
		l.wantCode(old.init(), code.ProducerFenced)
		ancient := &kmsg.EndTxnRequest{Version: 1, TransactionalID: "x", ProducerID: old.producerID}
		l.wantCode(ask[*kmsg.EndTxnResponse](l.dial(2), ancient).ErrorCode, code.InvalidProducerEpoch)
		l.wantCommitted("t")
	})
}

func TestRepeatedEndSucceedsAndTheOppositeDoesNot(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.wantEnd(true, code.InvalidTxnState)
		p.write("t", "a")
		unanswered := *p
		p.wantEnd(true, code.None)
		unanswered.wantEnd(false, code.InvalidTxnState)
		unanswered.wantEnd(true, code.None)
		l.equal("epochs", []int16{p.epoch, unanswered.epoch}, []int16{p.pick(0, 1), p.pick(0, 1)})
		l.equal("log end", l.state().LogEnd, int64(2))

		p.wantEnd(false, p.pick(code.InvalidTxnState, code.None))
		l.equal("epoch after an abort of nothing", p.epoch, p.pick(0, 2))
	})
}

func TestRepeatedInitGetsTheSameEpoch(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	unanswered := *p
	l.wantCode(p.init(), code.None)
	l.wantCode(unanswered.init(), code.None)
	l.equal("epochs", []int16{p.epoch, unanswered.epoch}, []int16{1, 1})
}

func TestInitChecksItsRequestAndItsBroker(t *testing.T) {
	l := newTxnLab(t, "transaction.max.timeout.ms=60000")
	refusal := func(broker int32, id string, timeoutMillis int32) int16 {
		req := l.newProducer(id, 1).initRequest()
		req.TransactionTimeoutMillis = timeoutMillis
		return ask[*kmsg.InitProducerIDResponse](l.dial(broker), req).ErrorCode
	}
	l.wantCode(refusal(2, "", 1), code.InvalidRequest)
	l.wantCode(refusal(2, "x", 0), code.InvalidTransactionTimeout)
	l.wantCode(refusal(2, "x", 60_001), code.InvalidTransactionTimeout)
	l.wantCode(refusal(1, "x", 1), code.NotCoordinator)
}

func TestExhaustedEpochGivesANewProducerID(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		// A stored state spares the story 32,766 transactions.
		state := kmsg.TxnMetadataValue{ProducerID: p.producerID, ProducerEpoch: math.MaxInt16 - 1, TimeoutMillis: 60_000, LastUpdateTimestamp: l.Date().UnixMilli()}
		record := batch.Record{Key: (&kmsg.TxnMetadataKey{TransactionalID: "x"}).AppendTo(nil), Value: state.AppendTo(nil)}
		admin := l.dial(2)
		admin.pending = []*call{{request: &kmsg.ProduceRequest{}}}
		admin.conn.Submit(core.NewRequest(produceRequest(metadata.TransactionsTopic, -1, batch.Build(batch.Options{}, record).Bytes), "__admin_client"))
		l.Run()
		l.must(l.Elect(metadata.TransactionsTopic, 0, 3, false))
		p.become(state.ProducerID, state.ProducerEpoch)

		p.write("t", "a")
		unanswered := *p
		p.wantEnd(true, code.None)
		unanswered.wantEnd(true, code.None)
		if p.version == 1 {
			l.wantCode(p.init(), code.None)
			l.wantCode(unanswered.init(), code.None)
		}
		l.equal("new id, and epoch", []any{p.producerID != state.ProducerID, p.epoch}, []any{true, int16(0)})
		l.equal("the retry's id", unanswered.producerID, p.producerID)
		p.write("t", "b")
		p.wantEnd(true, code.None)
		l.wantCommitted("t", "a", "b")
	})
}

func TestTimedOutTransactionIsAbortedInANewEpoch(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.write("t", "a")
		l.skip(txnTimeout)
		p.wantState("Ongoing")
		l.skip(10 * time.Second)
		p.wantState("CompleteAbort")
		l.wantLastStable(2)
		p.wantEnd(true, p.pick(code.ProducerFenced, code.InvalidTxnState))
		aborting := *p
		aborting.wantEnd(false, p.pick(code.ProducerFenced, code.None))
		l.wantCode(p.init(), code.None)
		l.equal("epoch", p.epoch, int16(1))
	})
}

func TestTimedOutProducerStaysFencedInAClusterOfVersion1(t *testing.T) {
	l := newTxnLab(t)
	lower := &kmsg.UpdateFeaturesRequest{Version: 1, TimeoutMillis: 1000, FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: "transaction.version", MaxVersionLevel: 1, UpgradeType: 2}}}
	l.wantCode(ask[*kmsg.UpdateFeaturesResponse](l.dial(1), lower).ErrorCode, code.None)
	p := l.producer("x", 1)
	p.write("t", "a")
	l.must(l.ExpireTransaction("x"))
	l.wantCode(p.init(), code.ProducerFenced)
	l.wantLastStable(2)
}

func TestRealClientsTransactionTimesOutOnlyInTimeItLived(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	p.who.Simulated = false
	p.write("t", "a")
	l.Elapse(txnTimeout/2, txnTimeout/2)
	l.must(l.Elect(metadata.TransactionsTopic, 0, 3, false))
	l.skip(time.Hour)
	p.wantState("Ongoing")
	l.Elapse(txnTimeout/2+10*time.Second, txnTimeout/2+10*time.Second)
	p.wantState("CompleteAbort")
}

func TestExpireClientsAbortsOnlyWhatDisconnectedProducersLeft(t *testing.T) {
	l := newTxnLab(t)
	gone, alive := l.producer("gone", 2), l.producer("alive", 2)
	gone.write("t", "a")
	alive.write("t", "b")
	for _, c := range append(gone.clients, alive.clients[0]) {
		c.conn.Close()
	}
	l.must(l.ExpireClients())
	gone.wantState("CompleteAbort")
	alive.wantState("Ongoing")
	l.must(l.ExpireTransactions())
	alive.wantState("CompleteAbort")
	l.equal("expiring it again", l.ExpireTransaction("alive").Error(), `"alive" has no open transaction; its state is CompleteAbort`)
}

func TestIdleTransactionalIDExpires(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	l.skip(7*24*time.Hour - time.Second)
	p.wantState("Empty")
	l.skip(time.Hour)
	l.wantCode(p.add("t")[0], code.InvalidProducerIDMapping)
	l.must(l.Elect(metadata.TransactionsTopic, 0, 3, false))
	l.wantCode(p.add("t")[0], code.InvalidProducerIDMapping)
}

func TestToolsSeeTransactionsAndProducers(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("open", 2)
	l.producer("opened-nothing", 2)
	l.commit("plain")
	p.write("t", "a", "b")
	began := l.Date().UnixMilli()
	l.skip(time.Second)

	described := ask[*kmsg.DescribeTransactionsResponse](l.dial(2), &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"open", "unknown"}})
	l.equal("described", described.TransactionStates, []kmsg.DescribeTransactionsResponseTransactionState{
		{TransactionalID: "open", State: "Ongoing", TimeoutMillis: 60_000, StartTimestamp: began, ProducerID: p.producerID, Topics: []kmsg.DescribeTransactionsResponseTransactionStateTopic{{Topic: "t", Partitions: []int32{0}}}},
		{TransactionalID: "unknown", ErrorCode: code.TransactionalIDNotFound},
	})
	list := func(req kmsg.ListTransactionsRequest) (ids []string) {
		req.Version = 2
		resp := ask[*kmsg.ListTransactionsResponse](l.dial(2), &req)
		for _, s := range resp.TransactionStates {
			ids = append(ids, s.TransactionalID)
		}
		return append(ids, resp.UnknownStateFilters...)
	}
	l.equal("all", list(kmsg.ListTransactionsRequest{}), []string{"open", "opened-nothing"})
	l.equal("by state", list(kmsg.ListTransactionsRequest{StateFilters: []string{"Empty", "ongoing"}}), []string{"opened-nothing", "ongoing"})
	l.equal("by producer", list(kmsg.ListTransactionsRequest{ProducerIDFilters: []int64{p.producerID}}), []string{"open"})
	l.equal("by whole id", list(kmsg.ListTransactionsRequest{TransactionalIDPattern: new("o|op.n")}), []string{"open"})
	l.equal("by age", list(kmsg.ListTransactionsRequest{DurationFilterMillis: 1000}), []string{"opened-nothing"})

	onFollower := ask[*kmsg.DescribeProducersResponse](l.dial(3), &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "t", Partitions: []int32{0}}}})
	l.equal("producers", onFollower.Topics[0].Partitions[0].ActiveProducers, []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
		{ProducerID: p.producerID, LastSequence: 1, LastTimestamp: began, CoordinatorEpoch: -1, CurrentTxnStartOffset: 1},
	})
}

func TestPartitionListedTwiceInAProduceStoresTheLastEntry(t *testing.T) {
	l := newLab(t)
	req := produceRequest("t", 1, l.batch(batch.Options{}, "first"))
	req.Topics = slices.Concat(req.Topics, []kmsg.ProduceRequestTopic{{Topic: "empty"}}, produceRequest("t", 1, l.batch(batch.Options{}, "last")).Topics)
	resp := ask[*kmsg.ProduceResponse](l.dial(1), req)
	l.equal("topics and results", []int{len(resp.Topics), len(resp.Topics[0].Partitions)}, []int{1, 1})
	l.wantValues(1, "last")
	l.equal("acknowledged", l.Audit().Acknowledged, 1)
}
