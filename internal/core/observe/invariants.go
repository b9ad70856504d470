package observe

import (
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

const breachPrefix = "breaks an invariant: "

// CheckInvariants has the cluster check itself after every event from now on:
//
//   - replicas agree below their high watermarks;
//   - one broker leads each epoch;
//   - no offset is acknowledged twice with different data.
//
// An unclean election begins a new era, and so does the election of a broker that has lost records
// from its disk. Eras may disagree. With acks=1, which promises less, so may epochs.
func (o *Observer) CheckInvariants() {
	if !o.ChecksInvariants() {
		k := &checker{Observer: o, histories: map[node.Key]*history{}}
		k.passOverOldEras()
		o.env.Queue.AfterEach = k.check
		k.check()
	}
}

// ChecksInvariants reports whether CheckInvariants was called.
func (o *Observer) ChecksInvariants() bool { return o.env.Queue.AfterEach != nil }

// BrokenInvariants returns the trace's events that tell of one, at most one for each partition.
func (o *Observer) BrokenInvariants() (breaches []trace.Event) {
	o.Trace.Read(&trace.Cursor{}, func(e *trace.Event) {
		if e.Kind == trace.Notice && strings.HasPrefix(e.Note, breachPrefix) {
			breaches = append(breaches, *e)
		}
	})
	return breaches
}

// checker judges the replicas from outside. They do not know of it.
type checker struct {
	*Observer
	cursor    trace.Cursor
	seen      []seenProcess // by position among the nodes
	histories map[node.Key]*history
}

type seenProcess struct {
	proc           *node.Process
	metadataOffset int64
}

// watched is what the checker has seen of a replica. Its history is nil before the first look.
type watched struct {
	*history
	checked int64               // the high watermark at the last look
	led     *metadata.Partition // the state in which it was last seen to lead
}

// history is all that any broker has claimed about one partition.
type history struct {
	leaders   map[int32]int32 // by epoch
	claims    map[claimKey]claim
	disproved bool
}

type claimKind uint8

const (
	committedInEra claimKind = iota
	acknowledgedInEra
	acknowledgedInEpoch
)

type claimKey struct {
	offset int64
	since  int32 // the first epoch of the era, or the epoch itself
	kind   claimKind
}

type claim struct {
	batch  *batch.Batch
	broker int32
}

// passOverOldEras leaves unchecked what replicas have committed so far, if it is unknown in which era they did.
func (k *checker) passOverOldEras() {
	for _, n := range k.nodes.All() {
		for _, part := range n.Replicas.List {
			if len(k.eras.firstEpochs[part.Key]) > 0 {
				observed(part).watched = watched{history: k.history(part.Key), checked: part.Log.HighWatermark()}
			}
		}
	}
}

// check looks at what one event can have changed. Roles change only with a broker's metadata, and
// a broker lists the replicas whose high watermark has moved.
func (k *checker) check() {
	k.Trace.Read(&k.cursor, k.note)
	for len(k.seen) < len(k.nodes.All()) {
		k.seen = append(k.seen, seenProcess{})
	}
	for i, n := range k.nodes.All() {
		p := n.Proc
		if p == nil {
			continue
		}
		changed := p.UnsavedHighWatermarks()
		if now := (seenProcess{p, p.Image.Offset}); k.seen[i] != now {
			k.seen[i], changed = now, p.Replicas.List
		}
		for _, part := range changed {
			if part.State != nil {
				k.checkReplica(part)
			}
		}
	}
}

func (k *checker) history(key node.Key) *history {
	h := k.histories[key]
	if h == nil {
		h = &history{leaders: map[int32]int32{}, claims: map[claimKey]claim{}}
		k.histories[key] = h
	}
	return h
}

func (k *checker) note(e *trace.Event) {
	if e.Kind != trace.Answer || e.Code != code.None {
		return
	}
	if topic := k.controller.Image().Topic(e.Topic); topic != nil {
		if part := k.nodes.Stored(e.Broker, node.Key{TopicID: topic.ID, Index: e.Partition}); part != nil &&
			part.Leader != nil {
			k.checkAnswer(part, e)
		}
	}
}

func (k *checker) checkReplica(part *node.Replica) {
	w := &observed(part).watched
	if w.history == nil {
		w.history = k.history(part.Key)
	}
	epoch := part.State.LeaderEpoch
	if part.Leader != nil && w.led != part.State {
		w.led = part.State
		if other, ok := w.leaders[epoch]; !ok {
			w.leaders[epoch] = part.Proc.ID
		} else if other != part.Proc.ID {
			k.breach(part, "it leads epoch %d, as broker %d did", epoch, other)
		}
	}
	from, to := w.checked, part.Log.HighWatermark()
	if w.checked = to; to <= from {
		return
	}
	// Logs that differ do so first where both have a batch begin, so the first offsets are enough.
	for _, b := range part.Log.From(from) {
		if b.Last >= to {
			break
		}
		if other, ok := w.contradicts(claimKey{b.Base, k.eras.of(part.Key, epoch), committedInEra}, part, b); ok {
			k.breach(part,
				"below its high watermark, offset %d holds a batch of epoch %d, "+
					"where broker %d committed another, of epoch %d",
				b.Base, b.LeaderEpoch(), other.broker, other.batch.LeaderEpoch())
		}
	}
}

func (k *checker) checkAnswer(part *node.Replica, e *trace.Event) {
	// The answer to a retry names no epoch, and one that was slow can have outlived its batch.
	batches := part.Log.From(e.Offset)
	if len(batches) == 0 || batches[0].Base > e.Offset ||
		batches[0].LeaderEpoch() != e.Epoch && batches[0].Last >= part.Log.HighWatermark() {
		return
	}
	h, b := k.history(part.Key), batches[0]
	key := claimKey{since: part.State.LeaderEpoch, kind: acknowledgedInEpoch}
	if e.Acks == -1 { // all
		key = claimKey{since: k.eras.of(part.Key, key.since), kind: acknowledgedInEra}
	}
	for key.offset = b.Base; key.offset <= b.Last; key.offset++ {
		if other, ok := h.contradicts(key, part, b); ok {
			k.breach(part, "it acknowledges offset %d with acks=%s, which broker %d acknowledged with other data",
				key.offset, trace.Acks(e.Acks), other.broker)
		}
	}
}

// contradicts records a claim, unless there is an earlier one, which it returns if the data differ.
func (h *history) contradicts(key claimKey, part *node.Replica, b *batch.Batch) (claim, bool) {
	other, ok := h.claims[key]
	if !ok {
		h.claims[key] = claim{b, part.Proc.ID}
		return claim{}, false
	}
	// Each replica compacts its own copy of a batch.
	same := other.batch.LeaderEpoch() == b.LeaderEpoch() && (other.batch.CRC() == b.CRC() || part.Log.Config.Compact)
	return other, !same
}

func (k *checker) breach(part *node.Replica, format string, args ...any) {
	if h := k.history(part.Key); !h.disproved {
		h.disproved = true
		part.Proc.Notice("%sin %s/%d, %s", breachPrefix, part.Topic, part.Key.Index, fmt.Sprintf(format, args...))
	}
}
