//go:build long

package core_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// drawUse returns something that clients do with "t". Its few values make writes pass for retries.
func drawUse(t *rapid.T) func(*txnProducer) {
	value, yes := rapid.SampledFrom([]string{"a=1", "b=1", "c=1"}).Draw(t, "value"), rapid.Bool().Draw(t, "yes")
	use := rapid.SampledFrom([]string{"write", "write", "write", "transact", "end", "read", "trim", "lose"}).Draw(t, "use")
	return func(p *txnProducer) {
		switch use {
		case "write":
			if yes {
				p.dropNextAnswer()
			}
			p.attempt("t", produceRequest("t", 1, p.keyedBatch(batch.Options{}, value)))
		case "transact":
			for _, topic := range []string{"t", "u"} {
				if resp, _ := p.attempt(topic, p.writeRequest(topic, value)).(*kmsg.ProduceResponse); resp != nil && resp.Topics[0].Partitions[0].ErrorCode == code.None {
					p.sequences[topic]++
				}
			}
		case "end":
			end := &kmsg.EndTxnRequest{Version: 5, TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, Commit: yes}
			if resp, _ := p.attempt(metadata.TransactionsTopic, end).(*kmsg.EndTxnResponse); resp != nil && resp.ErrorCode == code.None {
				p.become(resp.ProducerID, resp.ProducerEpoch)
			}
		case "read":
			p.attempt("t", fetchRequest("t", max(0, p.state().HighWatermark-1)))
		case "trim":
			for _, topic := range []string{"t", "u"} {
				view, _ := p.Partition(topic, 0)
				_ = p.Trim(topic, 0, view.HighWatermark)
			}
		case "lose":
			p.must(p.PowerLoss(1, 2, 3))
			p.endFaults()
		}
	}
}

func countsOf(r audit.Report) audit.Report {
	r.Findings, r.Dropped = nil, nil
	return r
}

func TestLongFoldingTheAuditChangesNoCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var both []*txnProducer
		for _, l := range drawLabs(t, false, false) {
			l := txnLab{groupLab{l}}
			l.assign("u", []int32{3, 1, 2})
			l.assign(metadata.TransactionsTopic, []int32{2, 3, 1})
			both = append(both, l.producer("x", 2))
		}
		whole, folded := both[0], both[1]
		defer func() { t.Log(whole.story(), "\n", whole.Audit(), "\n", folded.Audit()) }()
		for minute := range rapid.IntRange(30, 80).Draw(t, "moves") {
			move := drawUse(t)
			if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
				other := drawLogMove(t)
				move = func(p *txnProducer) { other(p.lab) }
			}
			move(whole)
			move(folded)
			folded.FoldAudit(minute)
			folded.equal("counts", countsOf(folded.Audit()), countsOf(whole.Audit()))
		}
	})
}

// liveRound is half a second in which two producers take turns, a transaction is aborted, a record
// is duplicated and one is lost.
func (p *txnProducer) liveRound(round int) {
	leader := p.state().Leader
	write := func(client, value string) {
		c := p.dialAs(leader, core.Client{Host: client, Simulated: true})
		c.send(produceRequest("t", 1, p.batchOf(fmt.Sprint(value, round))))
		c.conn.Close()
	}
	for i := range 20 {
		write(fmt.Sprint(i%2), fmt.Sprint(i, "of"))
	}
	p.write("t", "aborted")
	p.wantEnd(false, code.None)
	p.dropNextAnswer()
	write("0", "duplicated")
	write("0", "duplicated")
	p.stall(leader%3+1, (leader+1)%3+1)
	write("1", "lost")
	p.must(p.Elect("t", 0, leader%3+1, false))
	p.Heal()
	p.Elapse(time.Second/2, time.Second/2)
	for _, c := range p.clients {
		c.conn.Close()
	}
	p.clients = nil
}

func TestLongRunKeepsItsCountsInFlatMemory(t *testing.T) {
	const warmUp, rounds = 1080, 2160
	l := txnLab{groupLab{newLabWith(t, core.Options{Brokers: 3, Settings: settings("log.retention.check.interval.ms=1000", "log.roll.ms=5000")})}}
	l.topic("t", "retention.ms=10000")
	l.topic(metadata.TransactionsTopic, "cleanup.policy=compact")
	p, before := l.producer("x", 2), 0
	for round := range rounds {
		if round == warmUp {
			before = liveHeap()
		}
		p.liveRound(round)
	}
	if grown := liveHeap() - before; grown > 128<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	report := l.Audit()
	l.equal("acknowledged, lost, duplicated and aborted", []int{report.Acknowledged, report.Lost, report.Duplicated, report.Aborted}, []int{23 * rounds, rounds, rounds, rounds})
	l.equal("the audit tells of dropped losses", slices.ContainsFunc(report.Dropped, func(what string) bool { return strings.Contains(what, "oldest findings of the kind lost") }), true)
}
