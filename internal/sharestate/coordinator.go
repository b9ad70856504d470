package sharestate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Host is the partition that a coordinator lives on.
type Host interface {
	// Store appends a record on the leader, without waiting for followers.
	Store(batch.Record) (refusal int16)
	// AfterCommit calls done once all that was stored so far is committed, or with the error if that takes too long.
	AfterCommit(done func(refusal int16))
	// Exists reports whether the broker knows the partition.
	Exists(Key) bool
}

// Coordinator changes its state when it appends, and holds back answers until the high watermark has passed the change.
type Coordinator struct {
	host Host
	// States is the result of the whole log. It must not be modified.
	States States
}

// New returns a coordinator that goes on from what its log says.
func New(host Host, states States) *Coordinator { return &Coordinator{host, states} }

func (c *Coordinator) append(r record) (refusal int16) {
	encoded, ok := r.encode()
	if !ok {
		return code.UnknownServerError
	}
	if refusal = c.host.Store(encoded); refusal == code.None {
		c.States.apply(r)
	}
	return refusal
}

func (c *Coordinator) answer(outcome int16, done func(refusal int16)) {
	c.host.AfterCommit(func(refusal int16) { done(cmp.Or(refusal, outcome)) })
}

// check refuses a caller that is behind in one of the epochs. Either may be Unset.
func (c *Coordinator) check(key Key, stateEpoch, leaderEpoch int32) (refusal int16) {
	s, known := c.States[key]
	switch {
	case key.Index < 0:
		return code.InvalidRequest
	case known && leaderEpoch != Unset && leaderEpoch < s.LeaderEpoch:
		return code.FencedLeaderEpoch
	case known && stateEpoch != Unset && stateEpoch < s.StateEpoch:
		return code.FencedStateEpoch
	case !c.host.Exists(key):
		return code.UnknownTopicOrPartition
	}
	return code.None
}

// checkKnown is check for what needs an initialized share partition.
func (c *Coordinator) checkKnown(key Key, stateEpoch, leaderEpoch int32) (refusal int16) {
	if _, known := c.States[key]; !known {
		return code.InvalidRequest
	}
	return c.check(key, stateEpoch, leaderEpoch)
}

// Initialize begins a share partition anew, at an offset that may be Unset.
func (c *Coordinator) Initialize(key Key, stateEpoch int32, start int64, done func(refusal int16)) {
	outcome := c.check(key, stateEpoch, Unset)
	if outcome == code.None {
		s := &State{StateEpoch: stateEpoch, Start: start}
		if start == Unset {
			s.Complete = Unset
		}
		outcome = c.append(record{snapshot, key, s})
	}
	c.answer(outcome, done)
}

// Read gives a leader the state, and fences the leaders before it.
func (c *Coordinator) Read(key Key, leaderEpoch int32, done func(s State, refusal int16)) {
	outcome := c.checkKnown(key, Unset, leaderEpoch)
	s := c.States[key]
	if outcome == code.None && leaderEpoch > s.LeaderEpoch {
		outcome = c.append(record{update, key, &State{LeaderEpoch: leaderEpoch, Start: s.Start, Complete: s.Complete}})
	}
	c.answer(outcome, func(refusal int16) { done(s, refusal) })
}

// Write stores a change.
func (c *Coordinator) Write(key Key, change State, done func(refusal int16)) {
	outcome := c.checkKnown(key, change.StateEpoch, change.LeaderEpoch)
	if outcome == code.None {
		outcome = c.append(record{update, key, &change})
	}
	c.answer(outcome, done)
}

// Summarize is Read for those who only look. A share partition that does not exist has no start.
func (c *Coordinator) Summarize(key Key, done func(s State, refusal int16)) {
	s, known := c.States[key]
	if !known {
		s = State{Start: Unset, Complete: Unset}
	}
	c.answer(c.check(key, Unset, Unset), func(refusal int16) { done(s, refusal) })
}

// Delete ends a share partition, if it exists.
func (c *Coordinator) Delete(key Key, done func(refusal int16)) {
	outcome := c.check(key, Unset, Unset)
	if _, known := c.States[key]; known && outcome == code.None {
		outcome = c.append(record{snapshot, key, nil})
	}
	c.answer(outcome, done)
}

func (c *Coordinator) keys() []Key { return slices.SortedFunc(maps.Keys(c.States), Key.Compare) }

// TopicDeleted ends the share partitions of a topic.
func (c *Coordinator) TopicDeleted(_ string, id metadata.TopicID) {
	for _, key := range c.keys() {
		if key.Topic == id {
			c.append(record{snapshot, key, nil})
		}
	}
}

// Snapshot stores every state whole. Unless done gets an error, the log before that is no longer needed.
func (c *Coordinator) Snapshot(done func(refusal int16)) {
	outcome := code.None
	for _, key := range c.keys() {
		outcome = cmp.Or(outcome, c.append(record{snapshot, key, new(c.States[key])}))
	}
	c.answer(outcome, done)
}
