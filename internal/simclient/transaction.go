package simclient

import (
	"cmp"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// TransactionSettings make a producer transactional if they have an ID.
type TransactionSettings struct {
	ID      string
	Timeout time.Duration
	// MaxVersion is the newest transaction protocol that the client knows: 1 or 2.
	MaxVersion int16
}

// Membership is a consumer's place in its group, by which a coordinator refuses a zombie's offsets.
type Membership struct {
	Group, MemberID string
	Generation      int32
}

// transactor is a producer's dealings with coordinators, one request at a time.
type transactor struct {
	*Producer
	// version is the protocol in use, or 0 until a broker has told its features.
	version    int16
	own, group coordinator

	asking   bool
	retry    backoff
	obstacle int16

	// call is the application's call that is under way, if any.
	call *blockingCall
	// added holds the lanes that the coordinator knows to be in the transaction. Only version 1 needs it.
	added []*lane
	// begun says that the coordinator may have an open transaction.
	begun bool
	// doom is why the transaction can only be aborted.
	doom int16
}

// blockingCall is a call that blocks in a real client.
type blockingCall struct {
	// next sends the request that comes next.
	next     func()
	deadline clock.Time
	done     func(refusal int16)
}

func newTransactor(p *Producer) *transactor {
	return &transactor{Producer: p, own: coordinator{key: p.settings.Transaction.ID, kind: transactionKey}}
}

// InitTransactions fences earlier producers of the same id, and waits for their transaction to end.
// A transaction then begins with the first Send. One such call may be under way at a time.
func (p *Producer) InitTransactions(done func(refusal int16)) {
	p.transactor.run(p.transactor.negotiate, done)
}

// SendOffsets makes a group's positions in one topic part of the transaction.
func (p *Producer) SendOffsets(from Membership, positions []Position, done func(refusal int16)) {
	t := p.transactor
	if t.group.key != from.Group {
		t.group = coordinator{key: from.Group, kind: groupKey}
	}
	next := func() { t.commitOffsets(from, positions) }
	if t.version == 1 {
		commit := next
		next = func() { t.addOffsets(commit) }
	}
	t.run(next, func(refusal int16) {
		t.doom = cmp.Or(t.doom, refusal)
		done(refusal)
	})
}

// EndTransaction waits for the answers to all messages, and commits or aborts. After a failed
// message or SendOffsets it can only abort. If it fails, the outcome is unknown and the producer of no more use.
func (p *Producer) EndTransaction(commit bool, done func(refusal int16)) {
	t := p.transactor
	t.run(func() {
		switch {
		case !t.flushed():
		case commit && t.doom != code.None:
			t.settle(t.doom)
		case t.begun:
			t.end(commit)
		default:
			t.ended()
			t.wake()
		}
	}, done)
}

func (t *transactor) run(next func(), done func(int16)) {
	t.call, t.obstacle = &blockingCall{next, t.now() + t.settings.Timeout, done}, code.None
	t.wake()
}

func (t *transactor) settle(refusal int16) {
	done := t.call.done
	t.call = nil
	done(refusal)
}

func (t *transactor) flushed() bool {
	return len(t.unplaced) == 0 && !slices.ContainsFunc(t.lanes, func(l *lane) bool { return len(l.parcels) > 0 })
}

// ended makes ready for the next transaction. In version 1 that takes a new epoch after a failure,
// since the sequence numbers may have a gap and a request may still be on its way.
func (t *transactor) ended() {
	failed := t.doom != code.None
	t.added, t.begun, t.doom = nil, false, code.None
	if failed && t.version == 1 {
		t.call.next = t.initialize
	} else {
		t.settle(code.None)
	}
}

func (t *transactor) work() {
	if t.doom != code.None {
		t.dropUnsent()
	}
	if t.call != nil && t.reached(t.call.deadline) {
		t.settle(cmp.Or(t.obstacle, code.RequestTimedOut))
	}
	if t.asking || !t.reached(t.retry.until) {
		return
	}
	if lanes := t.unadded(); len(lanes) > 0 {
		t.addPartitions(lanes)
	} else if t.call != nil {
		t.call.next()
	}
}

func (t *transactor) dropUnsent() {
	for _, l := range t.lanes {
		for _, parcel := range slices.Clone(l.parcels) {
			if !parcel.inFlight {
				parcel.finish(t.doom, -1)
			}
		}
	}
}

func (t *transactor) knows(l *lane) bool { return t.version == 2 || slices.Contains(t.added, l) }

func (t *transactor) unadded() (lanes []*lane) {
	for _, l := range t.lanes {
		if len(l.parcels) > 0 && t.doom == code.None && !t.knows(l) {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// admits reports whether a lane may send now, and starts its numbers anew in a new epoch.
func (t *transactor) admits(l *lane) bool {
	if t.doom != code.None || !t.knows(l) {
		l.obstacle = t.obstacle
		return false
	}
	if l.next.ID != t.identity.ID || l.next.Epoch != t.identity.Epoch {
		l.next = t.identity
	}
	t.begun = true
	return true
}
