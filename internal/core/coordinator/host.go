// Package coordinator runs the coordinators of groups, transactions and shares on the partitions of their topics.
package coordinator

import (
	"slices"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/internal/txn"
)

// Kind is one kind of coordinator. T is its state machine for one partition.
type Kind[T any] struct {
	// Topic is the internal topic that holds its records.
	Topic string
	// load reads the host's log into a machine, and starts that.
	load func(*Host[T])
	// loaded, if set, follows a load, even one that found the log empty and made no machine.
	loaded             func(*Host[T])
	resign             func(*T)
	topicDeleted       func(machine *T, name string, id metadata.TopicID)
	expireDisconnected func(*T)
}

// Host joins a coordinator to a partition of its topic.
//
// Invariants:
//   - It lasts from its broker's election as the leader until that resigns, and is never used for a later term.
//   - Its machine is built from the log alone, so it knows what a failover has left, and nothing more.
type Host[T any] struct {
	kind     *Kind[T]
	Replica  *node.Replica
	proc     *node.Process
	observer Observer
	// Machine is nil while it loads, and on an empty partition until a request comes.
	Machine  *T
	slowLoad *clock.Timer // set only while one lasts
	Resigned bool
}

// Observer watches coordinators. It must change nothing that they can see.
type Observer interface {
	// CoordinatorActed tells what has happened to a group or a transactional id.
	CoordinatorActed(broker int32, key, what string)
	// GroupsLoaded has a nil coordinator for an empty partition.
	GroupsLoaded(*node.Replica, *groups.Coordinator)
	// Decided tells of the end of a transaction, and Marked that its last marker is stored or dropped.
	Decided(transactionalID string, m batch.Marker, v txn.Version)
	Marked(producerID int64)
	// MarkerDropped says why, in words that follow "dropped the marker".
	MarkerDropped(broker int32, m batch.Marker, to txn.Partition, why string)
	// MarkerRefused tells of one that a leader will never take, and that its coordinator does not send again.
	MarkerRefused(m batch.Marker, to txn.Partition)
	// ShareReset says that an administrator has a share partition begun anew.
	ShareReset(sharestate.Key)
}

// Start returns the coordinator that belongs on a replica which has just become the leader, or nil.
func Start(part *node.Replica, observer Observer) node.Coordinator {
	switch part.Topic {
	case Groups.Topic:
		return Groups.start(part, observer)
	case Transactions.Topic:
		return Transactions.start(part, observer)
	case Shares.Topic:
		return Shares.start(part, observer)
	}
	return nil
}

func (k *Kind[T]) start(part *node.Replica, observer Observer) *Host[T] {
	p := part.Proc
	h := &Host[T]{kind: k, Replica: part, proc: p, observer: observer}
	if takes := beginLoad(&p.Env.Faults); takes > 0 {
		h.slowLoad = p.Queue.After(&p.Scope, takes, h.finishLoading)
	} else {
		h.finishLoading()
	}
	return h
}

func (h *Host[T]) finishLoading() {
	h.slowLoad.Stop()
	if h.slowLoad = nil; len(h.Replica.Log.Batches()) > 0 {
		h.kind.load(h)
	}
	h.announce()
}

func (h *Host[T]) announce() {
	if h.kind.loaded != nil {
		h.kind.loaded(h)
	}
}

// Loading reports whether a slow load is under way.
func (h *Host[T]) Loading() bool { return h.slowLoad != nil }

// ready returns the machine of a host that is not loading.
func (h *Host[T]) ready() *T {
	if h.Machine == nil {
		h.kind.load(h)
		h.announce()
	}
	return h.Machine
}

// Resign ends its term. Waiting clients are told to look elsewhere.
func (h *Host[T]) Resign() {
	h.Resigned = true
	h.slowLoad.Stop()
	if h.Machine != nil {
		h.kind.resign(h.Machine)
	}
}

// TopicDeleted tells the machine.
func (h *Host[T]) TopicDeleted(name string, id metadata.TopicID) {
	if h.Machine != nil && h.kind.topicDeleted != nil {
		h.kind.topicDeleted(h.Machine, name, id)
	}
}

// FaultsChanged finishes a load that nothing slows any more.
func (h *Host[T]) FaultsChanged() {
	if h.Loading() && !slices.ContainsFunc(h.proc.Env.Faults.Conditions(), SlowLoads.Is) {
		h.finishLoading()
	}
}

// ExpireDisconnected times out what the machine keeps for clients that have no open connection.
func (h *Host[T]) ExpireDisconnected() {
	if h.Machine != nil {
		h.kind.expireDisconnected(h.Machine)
	}
}

// afterCommit waits for the high watermark to reach the present log end, for as long as a setting says.
func (h *Host[T]) afterCommit(timeout string, done func(refusal int16)) {
	p, end := h.proc, h.Replica.Log.End()
	try := func(expired bool) bool {
		switch {
		case h.Resigned:
			done(code.NotCoordinator)
		case h.Replica.Log.HighWatermark() >= end:
			done(code.None)
		case expired:
			done(code.CoordinatorNotAvailable)
		default:
			return false
		}
		return true
	}
	h.Replica.AfterAppends(func() {
		if !try(false) {
			p.Wait([]*node.Replica{h.Replica}, p.Setting(timeout).Millis(), try)
		}
	})
}

// Note is how the machine tells what has happened to a key.
func (h *Host[T]) Note(key, what string) { h.observer.CoordinatorActed(h.proc.ID, key, what) }
