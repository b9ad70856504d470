package core_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// misfortune is a fault on one broker, which destroys nothing.
func (l txnLab) misfortune(t *rapid.T) {
	id := rapid.Int32Range(1, 3).Draw(t, "broker")
	switch rapid.IntRange(0, 7).Draw(t, "fault") {
	case 0:
		l.must(l.Kill(id))
	case 1:
		l.stall(id)
	case 2:
		l.fault(faults.Isolate{Brokers: []int32{id}})
	case 3:
		l.cut(id, id%3+1)
	}
}

// attempt returns nil if the request meets no broker, or no answer in time.
func (p *txnProducer) attempt(topic string, req kmsg.Request) kmsg.Response {
	if !p.Accepts(p.leaderOf(topic)) {
		return nil
	}
	c := p.send(topic, req)
	p.SkipUntil(5*time.Second, func() bool { return c.done })
	return c.response
}

func TestTransactionsAreAllOrNothingUnderAnyFaultThatKeepsTheDisks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := txnLab{groupLab{newLabWith(t, core.Options{Brokers: 3, Settings: settings("min.insync.replicas=2")})}}
		l.topic("t")
		l.assign("u", []int32{3, 1, 2})
		l.assign(metadata.TransactionsTopic, []int32{2, 3, 1})
		var confirmed []string
		for round := range 3 {
			p, value, whole := l.producer("x", 2), strconv.Itoa(round), true
			for _, topic := range []string{"t", "u"} {
				l.misfortune(t)
				resp, _ := p.attempt(topic, p.writeRequest(topic, value)).(*kmsg.ProduceResponse)
				whole = whole && resp != nil && resp.Topics[0].Partitions[0].ErrorCode == code.None
			}
			l.misfortune(t)
			end := &kmsg.EndTxnRequest{Version: 5, TransactionalID: "x", ProducerID: p.producerID, ProducerEpoch: p.epoch, Commit: whole}
			if resp, _ := p.attempt(metadata.TransactionsTopic, end).(*kmsg.EndTxnResponse); whole && resp != nil && resp.ErrorCode == code.None {
				confirmed = append(confirmed, value)
			}
			l.misfortune(t)
			l.skip(time.Duration(rapid.IntRange(0, 20).Draw(t, "seconds")) * time.Second)
			l.Heal()
			l.must(l.Start(1, 2, 3))
			l.skip(3 * txnTimeout)
		}
		applied := l.committed("t")
		l.wantCommitted("u", applied...)
		l.equal("confirmed and not applied", slices.DeleteFunc(confirmed, func(v string) bool { return slices.Contains(applied, v) }), []string{})
		l.wantLastStable(l.state().LogEnd)
		l.equal("lost and partial", []int{l.Audit().Lost, l.Audit().PartialTransactions}, []int{0, 0})
	})
}
