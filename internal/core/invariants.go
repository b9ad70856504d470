package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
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
	eras      []int32         // the first epoch of each era but the first
	damaged   []int32         // the brokers that have lost records from their disks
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

func (h *history) era(epoch int32) int32 {
	for _, first := range slices.Backward(h.eras) {
		if first <= epoch {
			return first
		}
	}
	return 0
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
	topic := k.cluster.controller.Image().Topic(e.Topic)
	if topic == nil {
		return
	}
	key := partitionKey{topic.ID, e.Partition}
	switch {
	case e.Kind == trace.Truncation && (e.Note == string(ledger.PowerLoss) || e.Note == string(ledger.Wipe)):
		h := k.history(key)
		h.damaged = append(h.damaged, e.Broker)
	case e.Kind == trace.Election:
		if h := k.history(key); e.Note == isr.Unclean.String() || slices.Contains(h.damaged, e.Broker) {
			h.eras = append(h.eras, e.Epoch)
		}
	case e.Kind == trace.Answer && e.Code == code.None:
		if part := k.cluster.stored(e.Broker, key); part != nil && part.leader != nil {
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
		if other, ok := w.contradicts(claimKey{b.Base, w.era(epoch), committedInEra}, part, b); ok {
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
		key = claimKey{since: h.era(key.since), kind: acknowledgedInEra}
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
