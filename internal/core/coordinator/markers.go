package coordinator

import (
	"fmt"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/txn"
)

// Mark sends a marker to the leader of each partition, as this broker knows it.
func (h transactionLog) Mark(
	id string, m batch.Marker, v txn.Version, partitions []txn.Partition, stored func(txn.Partition), done func(),
) {
	h.observer.Decided(id, m, v)
	marked := node.AfterAll(len(partitions), func() {
		h.observer.Marked(m.ProducerID)
		done()
	})
	for _, to := range partitions {
		h.Retry(func(again func()) {
			m.CoordinatorEpoch = h.Replica.State.LeaderEpoch
			h.sendMarker(m, v, to, func(outcome int16) {
				switch outcome {
				case code.None:
					stored(to)
					marked()
				case code.InvalidProducerEpoch, code.TransactionCoordinatorFenced:
					h.Note(id, "its marker is refused with "+code.Name(outcome))
					if outcome == code.InvalidProducerEpoch { // the other means that a successor has taken over
						h.observer.MarkerRefused(m, to)
					}
				default:
					again()
				}
			})
		})
	}
}

func (h transactionLog) sendMarker(m batch.Marker, v txn.Version, to txn.Partition, done func(outcome int16)) {
	p := h.proc
	switch state := p.Image.Topic(to.Topic).Partition(to.Index); {
	case state == nil:
		done(code.None)
	case state.Leader == metadata.NoBroker && !p.Kafka.MarkersAwaitLeader:
		why := fmt.Sprintf("because %s/%d had no leader. That is %s, a regression in Kafka %s which %s does not have",
			to.Topic, to.Index, release.DroppedMarker, p.Kafka.Name, release.KeepsMarkers().Name)
		p.Notice("drops a transaction's marker %s; the transaction stays open there", why)
		h.observer.MarkerDropped(p.ID, m, to, why)
		done(code.None)
	case p.Image.Unfenced(state.Leader) == nil:
		done(code.LeaderNotAvailable)
	default:
		p.CallPeer(state.Leader, func(leader *node.Process, answer func(int16)) {
			WriteMarker(leader, m, v, to, answer)
		}, done)
	}
}

// WriteMarker stores a transaction's marker on a partition that this broker leads.
func WriteMarker(p *node.Process, m batch.Marker, v txn.Version, to txn.Partition, done func(refusal int16)) {
	part, refusal := p.Leading(p.Image.Topic(to.Topic), to.Index, node.AnyEpoch)
	if part == nil || refusal == code.KafkaStorageError {
		refusal = code.UnknownTopicOrPartition
	} else if refusal == code.None {
		refusal = part.Leader.CheckMarker(m, v >= txn.Version2)
	}
	if refusal != code.None {
		done(refusal)
	} else if h := Groups.On(part); h != nil {
		groupLog{h}.writeMarker(m, done)
	} else {
		b := m.Build(p.NowMillis())
		b.SetMaxTimestamp(b.MaxTimestamp(), part.Log.Config.LogAppendTime)
		part.AppendReplicated(b, p.Setting("request.timeout.ms").Millis(), done)
	}
}
