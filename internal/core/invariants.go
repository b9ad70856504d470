package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/isr"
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
func (c *Cluster) CheckInvariants() {
	if !c.ChecksInvariants() {
		k := &checker{cluster: c, histories: map[partitionKey]*history{}, replicas: map[*partition]*watched{}}
		k.passOverOldEras()
		c.queue.AfterEach = k.check
		k.check()
	}
}

// ChecksInvariants reports whether CheckInvariants was called.
func (c *Cluster) ChecksInvariants() bool { return c.queue.AfterEach != nil }

// BrokenInvariants returns the trace's events that tell of one, at most one for each partition.
func (c *Cluster) BrokenInvariants() (breaches []trace.Event) {
	c.trace.Read(&trace.Cursor{}, func(e *trace.Event) {
		if e.Kind == trace.Notice && strings.HasPrefix(e.Note, breachPrefix) {
			breaches = append(breaches, *e)
		}
	})
	return breaches
}

// checker judges the replicas from outside. They do not know of it.
type checker struct {
	cluster   *Cluster
	cursor    trace.Cursor
	seen      []seenProcess // by position among the nodes
	histories map[partitionKey]*history
	replicas  map[*partition]*watched
}

type seenProcess struct {
	proc           *process
	metadataOffset int64
}

type watched struct {
	*history
	checked int64 // the high watermark at the last look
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

// noteEra follows an election, whether or not invariants are checked yet.
func (c *Cluster) noteEra(d controller.Decision) {
	key := partitionKey{d.Topic.ID, d.Index}
	n, part := c.node(d.Next.Leader), c.stored(d.Next.Leader, key)
	if d.Basis == isr.Unclean || n != nil && n.wiped || part != nil && part.damaged {
		if c.eras == nil {
			c.eras = map[partitionKey][]int32{}
		}
		c.eras[key] = append(c.eras[key], d.Next.LeaderEpoch)
	}
}

// era returns the first epoch of the one that an epoch is in.
func (k *checker) era(key partitionKey, epoch int32) int32 {
	for _, first := range slices.Backward(k.cluster.eras[key]) {
		if first <= epoch {
			return first
		}
	}
	return 0
}

// passOverOldEras leaves unchecked what replicas have committed so far, if it is unknown in which era they did.
func (k *checker) passOverOldEras() {
	for _, n := range k.cluster.nodes {
		for _, part := range n.replicas.list {
			if len(k.cluster.eras[part.key]) > 0 {
				k.replicas[part] = &watched{k.history(part.key), part.log.HighWatermark()}
			}
		}
	}
}

// check looks at what one event can have changed. Roles change only with a broker's metadata, and
// a broker lists the replicas whose high watermark has moved.
func (k *checker) check() {
	c := k.cluster
	c.trace.Read(&k.cursor, k.note)
	for len(k.seen) < len(c.nodes) {
		k.seen = append(k.seen, seenProcess{})
	}
	for i, n := range c.nodes {
		p := n.proc
		if p == nil {
			continue
		}
		changed := p.unsaved
		if now := (seenProcess{p, p.image.Offset}); k.seen[i] != now {
			k.seen[i], changed = now, p.replicas.list
		}
		for _, part := range changed {
			if part.state != nil {
				k.checkReplica(part)
			}
		}
	}
}

func (k *checker) history(key partitionKey) *history {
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
	if topic := k.cluster.controller.Image().Topic(e.Topic); topic != nil {
		if part := k.cluster.stored(e.Broker, partitionKey{topic.ID, e.Partition}); part != nil && part.leader != nil {
			k.checkAnswer(part, e)
		}
	}
}

func (k *checker) checkReplica(part *partition) {
	w := k.replicas[part]
	if w == nil {
		w = &watched{history: k.history(part.key)}
		k.replicas[part] = w
	}
	epoch := part.state.LeaderEpoch
	if part.leader != nil {
		if other, ok := w.leaders[epoch]; !ok {
			w.leaders[epoch] = part.proc.id
		} else if other != part.proc.id {
			k.breach(part, "it leads epoch %d, as broker %d did", epoch, other)
		}
	}
	from, to := w.checked, part.log.HighWatermark()
	if w.checked = to; to <= from {
		return
	}
	// Logs that differ do so first where both have a batch begin, so the first offsets are enough.
	for _, b := range part.log.From(from) {
		if b.Last >= to {
			break
		}
		if other, ok := w.contradicts(claimKey{b.Base, k.era(part.key, epoch), committedInEra}, part, b); ok {
			k.breach(part, "below its high watermark, offset %d holds a batch of epoch %d, where broker %d committed another, of epoch %d",
				b.Base, b.LeaderEpoch(), other.broker, other.batch.LeaderEpoch())
		}
	}
}

func (k *checker) checkAnswer(part *partition, e *trace.Event) {
	// The answer to a retry names no epoch, and one that was slow can have outlived its batch.
	batches := part.log.From(e.Offset)
	if len(batches) == 0 || batches[0].Base > e.Offset || batches[0].LeaderEpoch() != e.Epoch && batches[0].Last >= part.log.HighWatermark() {
		return
	}
	h, b := k.history(part.key), batches[0]
	key := claimKey{since: part.state.LeaderEpoch, kind: acknowledgedInEpoch}
	if e.Acks == acksAll {
		key = claimKey{since: k.era(part.key, key.since), kind: acknowledgedInEra}
	}
	for key.offset = b.Base; key.offset <= b.Last; key.offset++ {
		if other, ok := h.contradicts(key, part, b); ok {
			k.breach(part, "it acknowledges offset %d with acks=%s, which broker %d acknowledged with other data", key.offset, trace.Acks(e.Acks), other.broker)
		}
	}
}

// contradicts records a claim, unless there is an earlier one, which it returns if the data differ.
func (h *history) contradicts(key claimKey, part *partition, b *batch.Batch) (claim, bool) {
	other, ok := h.claims[key]
	if !ok {
		h.claims[key] = claim{b, part.proc.id}
		return claim{}, false
	}
	// Each replica compacts its own copy of a batch.
	same := other.batch.LeaderEpoch() == b.LeaderEpoch() && (other.batch.CRC() == b.CRC() || part.log.Config.Compact)
	return other, !same
}

func (k *checker) breach(part *partition, format string, args ...any) {
	if h := k.history(part.key); !h.disproved {
		h.disproved = true
		k.cluster.Notice(part.proc.id, "%sin %s/%d, %s", breachPrefix, part.topic, part.key.index, fmt.Sprintf(format, args...))
	}
}
