package replication

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// Leader is a replica while its broker believes that it leads. It only proposes changes to the ISR.
//
// Invariants:
//   - At most one proposal is open, and Joining is set only while one is.
//   - It never lowers the high watermark, nor raises it above the log end that a follower in the maximal ISR reported.
//   - A decision with a partition epoch that it has already seen changes nothing.
//   - Every batch that it appends carries its epoch, and starts at EpochStart or later.
type Leader struct {
	isr.Leader
	// Proposal is the one ISR change that awaits the controller, or nil.
	Proposal *isr.Proposal

	id             int32
	log            *Log
	allowed        func(*isr.Progress) bool
	epoch          int32
	partitionEpoch int32
	replicas       int
	permits        map[int64]*Permit // by producer id
}

// NewLeader makes a broker the leader of its log. allowed tells whether a follower's broker may
// join an ISR. Update must follow.
func NewLeader(id int32, log *Log, maxLag time.Duration, allowed func(*isr.Progress) bool) *Leader {
	return &Leader{
		Leader: isr.Leader{Joining: metadata.NoBroker, MaxLag: maxLag}, id: id, log: log, allowed: allowed, epoch: -1,
		partitionEpoch: -1,
	}
}

// Update takes in the controller's decision. A new leader keeps its whole log.
func (l *Leader) Update(p *metadata.Partition, now clock.Time) {
	if p.Epoch <= l.partitionEpoch {
		return
	}
	l.Committed, l.partitionEpoch, l.replicas = p.ISR, p.Epoch, len(p.Replicas)
	l.dropProposal()
	l.Reconfigure()
	l.Followers = slices.DeleteFunc(l.Followers, func(f isr.Progress) bool {
		return !slices.Contains(p.Replicas, f.ID)
	})
	l.Followers = slices.Grow(l.Followers, len(p.Replicas)-1-len(l.Followers))
	for _, id := range p.Replicas {
		if id != l.id && l.Follower(id) == nil {
			l.Followers = append(l.Followers, isr.NewProgress(id))
		}
	}
	if p.LeaderEpoch != l.epoch {
		l.epoch, l.EpochStart = p.LeaderEpoch, l.log.end
		l.log.epochs.begin(l.epoch, l.log.end)
		for i := range l.Followers {
			l.Followers[i].BeginEpoch(l.InSync(l.Followers[i].ID), l.log.end, now)
		}
	}
}

// Reconfigure takes in a change of the log's settings.
func (l *Leader) Reconfigure() {
	if l.MinISR = l.log.Config.MinISR; !l.log.Kafka.LaxMinISR {
		l.MinISR = isr.EffectiveMin(l.MinISR, l.replicas)
	}
}

// AppendFromClient stores a prepared batch, unless it repeats or breaks its producer's sequence.
func (l *Leader) AppendFromClient(b *batch.Batch, now clock.Time) (Written, *code.Error) {
	ps := &l.log.producers
	if original, ok := ps.duplicateOf(b); ok && !ps.forgetIfExpired(b.ProducerID(), l.log.Expiry) {
		return original, nil
	}
	if err := ps.checkOrder(b); err != nil && !ps.forgetIfExpired(b.ProducerID(), l.log.Expiry) {
		return Written{}, err
	}
	if err := l.checkFirstSequence(b); err != nil {
		return Written{}, err
	}
	return l.Append(b, now), nil
}

// Append stores a batch at the end of the log.
func (l *Leader) Append(b *batch.Batch, now clock.Time) Written {
	b.Stamp(l.log.end, l.epoch)
	l.log.append(b, now)
	if b.IsTransactional() {
		l.usePermit(b)
	}
	return Written{Base: b.Base, Last: b.Last, Timestamp: b.MaxTimestamp()}
}

// RaiseHighWatermark commits what is replicated, and reports whether that is more than before.
// Under min ISR nothing is committed.
func (l *Leader) RaiseHighWatermark(now clock.Time) bool {
	if l.UnderMin() && !l.log.Kafka.LaxMinISR {
		return false
	}
	replicated := l.Replicated(l.log.end, now, l.allowed)
	if replicated <= l.log.highWatermark {
		return false
	}
	l.log.highWatermark = replicated
	return true
}

// MayJoin reports whether a follower is outside the ISR although its broker is allowed in.
func (l *Leader) MayJoin(f *isr.Progress) bool { return !l.InSync(f.ID) && l.allowed(f) }

// ProposeJoin returns a new proposal to add the follower, or nil if none is due.
func (l *Leader) ProposeJoin(f *isr.Progress) *isr.Proposal {
	if l.Proposal != nil || !l.ReadyToJoin(f, l.log.highWatermark) || !l.allowed(f) {
		return nil
	}
	l.Joining = f.ID
	return l.propose(append(slices.Clip(l.Committed), f.ID))
}

// ProposeShrink returns a new proposal to remove all lagging followers, or nil if none is due.
func (l *Leader) ProposeShrink(now clock.Time) *isr.Proposal {
	if l.Proposal != nil {
		return nil
	}
	if shrunk := l.Shrunk(l.log.end, now); shrunk != nil {
		return l.propose(shrunk)
	}
	return nil
}

func (l *Leader) propose(members []int32) *isr.Proposal {
	l.Proposal = &isr.Proposal{
		Leader: l.id, LeaderEpoch: l.epoch, PartitionEpoch: l.partitionEpoch, ISR: members,
		BrokerEpochs: make([]int64, len(members)),
	}
	for i, id := range members {
		l.Proposal.BrokerEpochs[i] = -1
		if f := l.Follower(id); f != nil {
			l.Proposal.BrokerEpochs[i] = f.BrokerEpoch
		}
	}
	return l.Proposal
}

// Answered takes in the controller's answer to the open proposal. After most refusals the leader
// cannot know the ISR, so the proposal stays open until metadata arrives.
func (l *Leader) Answered(result *metadata.Partition, refusal int16) {
	switch refusal {
	case code.None:
		l.Committed, l.partitionEpoch = result.ISR, result.Epoch
		l.dropProposal()
	case code.IneligibleReplica:
		l.dropProposal()
	}
}

// dropProposal returns to the committed ISR.
func (l *Leader) dropProposal() { l.Proposal, l.Joining = nil, metadata.NoBroker }
