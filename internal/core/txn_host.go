package core

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/internal/txn"
	"github.com/ksim/ksim/replication"
)

func init() { newCoordinator[metadata.TransactionsTopic] = newTxnHost }

// The pauses between a coordinator's attempts at what must succeed in the end.
const (
	firstRetryPause = 10 * time.Millisecond
	maxRetryPause   = 500 * time.Millisecond
)

// txnHost joins a transaction coordinator to a partition of its topic, while its broker leads that.
type txnHost struct {
	part *partition
	proc *process
	// transactions is nil while it loads, and on an empty partition until a request comes.
	transactions *txn.Coordinator
	loading      *clock.Timer // set only while a slow load lasts
	resigned     bool
}

func newTxnHost(part *partition) coordinator {
	h := &txnHost{part: part, proc: part.proc}
	if takes := h.proc.cluster.beginLoad(); takes > 0 {
		h.proc.loadsSlowly, h.loading = true, h.proc.queue.After(&h.proc.scope, takes, h.finishLoading)
	} else {
		h.finishLoading()
	}
	return h
}

func (h *txnHost) finishLoading() {
	h.loading.Stop()
	if h.loading = nil; len(h.part.log.Batches()) > 0 {
		h.activate()
	}
}

func (h *txnHost) activate() {
	p := h.proc
	h.transactions = txn.New(h, txn.Environment{
		ClusterTime: p.queue, ClientTime: &p.cluster.clientQueue, Scope: &p.scope, Start: p.cluster.options.Start, Settings: p.levels(nil),
	}, txn.Replay(h.part.log.Batches()))
}

func (h *txnHost) resign() {
	h.resigned = true
	h.loading.Stop()
	if h.transactions != nil {
		h.transactions.Resign()
	}
}

// topicDeleted has nothing to do: markers pass over partitions that no longer exist.
func (*txnHost) topicDeleted(string, metadata.TopicID) {}

// Write stores a change of state, and turns a failure into the error that makes a client act rightly.
func (h *txnHost) Write(b *batch.Batch, timeout time.Duration, done func(refusal int16)) {
	if replication.CheckSize(b, h.part.log.Config) != nil {
		done(code.UnknownServerError)
		return
	}
	h.part.appendReplicated(b, timeout, func(refusal int16) {
		switch {
		case h.resigned:
			done(code.NotCoordinator)
		case refusal != code.None:
			done(code.CoordinatorNotAvailable)
		default:
			done(code.None)
		}
	})
}

// NewProducerID takes one from the broker's block.
func (h *txnHost) NewProducerID() (int64, bool) { return h.proc.newProducerID() }

// Version follows the feature transaction.version, as this broker knows it.
func (h *txnHost) Version() txn.Version {
	if h.proc.featureLevel(transactionFeature) >= int16(txn.Version2) {
		return txn.Version2
	}
	return txn.Version1
}

// Retry backs off, so that a long outage costs little.
func (h *txnHost) Retry(try func(again func())) {
	var attempt func()
	pause := firstRetryPause
	attempt = func() {
		if !h.resigned {
			try(func() {
				h.proc.queue.After(&h.proc.scope, pause, attempt)
				pause = min(2*pause, maxRetryPause)
			})
		}
	}
	attempt()
}

// Mark sends a marker to the leader of each partition, as this broker knows it.
func (h *txnHost) Mark(id string, m batch.Marker, v txn.Version, partitions []txn.Partition, stored func(txn.Partition), done func()) {
	h.proc.cluster.ledger.Decided(id, m, v == txn.Version2)
	marked := afterAll(len(partitions), func() {
		h.proc.cluster.ledger.Marked(m.ProducerID)
		done()
	})
	for _, to := range partitions {
		h.Retry(func(again func()) {
			m.CoordinatorEpoch = h.part.state.LeaderEpoch
			h.proc.sendMarker(m, v, to, func(outcome int16) {
				switch outcome {
				case code.None:
					stored(to)
					marked()
				case code.InvalidProducerEpoch, code.TransactionCoordinatorFenced:
					h.Note(id, "its marker is refused with "+code.Name(outcome))
				default:
					again()
				}
			})
		})
	}
}

func (p *process) sendMarker(m batch.Marker, v txn.Version, to txn.Partition, done func(outcome int16)) {
	switch state := p.image.Topic(to.Topic).Partition(to.Index); {
	case state == nil:
		done(code.None)
	case state.Leader == metadata.NoBroker && !p.cluster.release.MarkersAwaitLeader:
		p.dropMarker(m, to)
		done(code.None)
	case p.image.Unfenced(state.Leader) == nil:
		done(code.LeaderNotAvailable)
	default:
		p.callPeer(state.Leader, func(leader *process, answer func(int16)) { leader.writeMarker(m, v, to, answer) }, done)
	}
}

func (p *process) dropMarker(m batch.Marker, to txn.Partition) {
	c := p.cluster
	why := fmt.Sprintf("because %s/%d had no leader. That is %s, a regression in Kafka %s which %s does not have",
		to.Topic, to.Index, release.DroppedMarker, c.release.Name, release.KeepsMarkers().Name)
	c.Notice(p.id, "drops a transaction's marker %s; the transaction stays open there", why)
	c.ledger.MarkerDropped(m.ProducerID, ledger.Drop{
		Topic: to.Topic, Partition: to.Index, Why: fmt.Sprintf("at %.3fs broker %d dropped its marker %s", c.Now().Seconds(), p.id, why), Remedy: "Kafka " + release.KeepsMarkers().Name,
	})
}

// Note adds to the trace.
func (h *txnHost) Note(id, what string) {
	h.proc.cluster.Record(trace.Event{Kind: trace.Group, Broker: h.proc.id, Topic: id, Note: what})
}

// txnCoordinator returns the coordinator of a transactional id if it is on this broker and ready, or
// else nil and the error for the client.
func (p *process) txnCoordinator(id string) (*txn.Coordinator, int16) {
	var h *txnHost
	if topic := p.image.Topic(metadata.TransactionsTopic); topic != nil {
		h = p.replicas.get(partitionKey{topic.ID, coordinatorIndex(topic, id)}).txnHost()
	}
	switch {
	case id == "":
		return nil, code.InvalidRequest
	case h == nil:
		return nil, code.NotCoordinator
	case h.loading != nil:
		return nil, code.CoordinatorLoadInProgress
	case h.transactions == nil:
		h.activate()
	}
	return h.transactions, code.None
}

// txnHost returns nil unless this is a leading replica of the transactions topic. The replica may be nil.
func (part *partition) txnHost() *txnHost {
	if part == nil {
		return nil
	}
	h, _ := part.coordinator.(*txnHost)
	return h
}

func (r *Request) txnCaller(id string, producerID int64, epoch int16, version2 bool) txn.Caller {
	from := txn.Caller{TransactionalID: id, Producer: txn.Producer{ID: producerID, Epoch: epoch}, Simulated: r.conn.Simulated, Connection: (*memberConn)(r.conn)}
	if version2 {
		from.Version = txn.Version2
	}
	return from
}

// spellFencing gives a client that does not know PRODUCER_FENCED the older error.
func spellFencing(refusal int16, knowsFenced bool) int16 {
	if refusal == code.ProducerFenced && !knowsFenced {
		return code.InvalidProducerEpoch
	}
	return refusal
}

// txnHosts returns those of all the partitions that this broker leads.
func (p *process) txnHosts() (hosts []*txnHost) {
	for _, part := range p.replicas.list {
		if h := part.txnHost(); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (h *txnHost) states() txn.States {
	if h.transactions == nil {
		return nil
	}
	return h.transactions.States()
}
