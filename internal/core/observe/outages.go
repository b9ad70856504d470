package observe

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// outageWatch finds the partitions whose availability may have changed during an instant.
type outageWatch struct {
	*Observer
	changed []node.Key
	// impaired says why clients could not use a broker, at the last look.
	impaired map[int32]string
	// obstacles are the faults that could keep a follower from fetching, at the last look.
	obstacles []faults.Fault
	// conditionsChanged says that the faults or a process may have, since the last look.
	conditionsChanged bool
}

func (o *outageWatch) suspect(key node.Key) { o.changed = append(o.changed, key) }

func (o *outageWatch) anyTrouble() bool { return len(o.env.Faults.Active())+len(o.impaired) > 0 }

// suspectTopic looks at a new topic only if its leaders could be out of order.
func (o *outageWatch) suspectTopic(topic *metadata.Topic) {
	if o.anyTrouble() {
		for i := range topic.Partitions {
			o.suspect(node.Key{TopicID: topic.ID, Index: int32(i)})
		}
	}
}

// review runs before time moves on, so that states which last no time leave no trace.
func (o *outageWatch) review() {
	if o.conditionsChanged {
		o.conditionsChanged = false
		o.reviewBrokers()
		o.reviewObstacles()
	}
	for i, key := range o.changed {
		if i > 0 && key == o.changed[i-1] {
			continue
		}
		topic := o.controller.Image().TopicByID(key.TopicID)
		if topic == nil || topic.Name == o.WithoutClients {
			continue
		}
		unwritable, unreadable := o.outageOf(key, o.leaderForClients(key, topic.Partitions[key.Index]))
		if o.Ledger.Find(inLedger(key)) != nil || unwritable != "" && !o.isUnused(topic.Name, key) {
			account := o.Ledger.Partition(inLedger(key), topic.Name)
			account.Review()
			account.SetOutage(unwritable, unreadable)
		}
	}
	o.changed = o.changed[:0]
}

func (o *outageWatch) reviewBrokers() {
	for _, n := range o.nodes.All() {
		if why := impairment(n); why != o.impaired[n.ID] {
			o.setImpaired(n.ID, why)
			o.suspectWhere(func(state *metadata.Partition) bool { return slices.Contains(state.Replicas, n.ID) })
		}
	}
}

func (o *outageWatch) reviewObstacles() {
	var now []faults.Fault
	for _, f := range o.env.Faults.Conditions() {
		if _, stalls := f.Spec.(faults.Stall); stalls || network.CutsAny(f) {
			now = append(now, f.Spec)
		}
	}
	if !slices.EqualFunc(now, o.obstacles, func(a, b faults.Fault) bool { return reflect.DeepEqual(a, b) }) {
		o.obstacles = now
		o.suspectWhere(func(state *metadata.Partition) bool { return len(state.Replicas) > 1 })
	}
}

func (o *outageWatch) setImpaired(id int32, why string) {
	switch {
	case why == "":
		delete(o.impaired, id)
	case o.impaired == nil:
		o.impaired = map[int32]string{id: why}
	default:
		o.impaired[id] = why
	}
}

func (o *outageWatch) impairmentOf(id int32) string {
	if o.nodes.Find(id) == nil {
		return down
	}
	return o.impaired[id]
}

const (
	down = "is down"
	// cutOff is the one impairment that leaves a broker able to follow.
	cutOff = "is cut off from clients"
)

func impairment(n *node.Node) string {
	switch p := n.Proc; {
	case p == nil || !p.Serving:
		return down
	case p.Scope.Paused():
		return "is paused"
	case p.DiskFailed:
		return "has lost its disk"
	case !n.FromClients.Open():
		return cutOff
	}
	return ""
}

func (o *outageWatch) suspectWhere(concerned func(*metadata.Partition) bool) {
	for _, topic := range o.controller.Image().Topics() {
		for i, state := range topic.Partitions {
			if concerned(state) {
				o.suspect(node.Key{TopicID: topic.ID, Index: int32(i)})
			}
		}
	}
}

func (o *outageWatch) outageOf(key node.Key, leader int32) (unwritable, unreadable string) {
	switch part := o.nodes.Stored(leader, key); {
	case leader == metadata.NoBroker:
		unreadable = "there is no leader"
	case o.impairmentOf(leader) != "":
		unreadable = "its leader, broker " + strconv.Itoa(int(leader)) + ", " + o.impairmentOf(leader)
	case part == nil || part.Leader == nil:
		unreadable = fmt.Sprintf("broker %d has not learned that it leads", leader)
	case part.Leader.UnderMin():
		return "the ISR is smaller than min.insync.replicas, which refuses acks=all", ""
	default:
		return o.heldUp(part), ""
	}
	return unreadable, unreadable
}

// heldUp says why a leader would wait in vain for a follower that it takes to be in sync, or "".
func (o *outageWatch) heldUp(part *node.Replica) string {
	leader := part.Proc.ID
	for _, id := range part.Leader.Committed {
		why := o.impairmentOf(id)
		switch {
		case id == leader:
			continue
		case why != "" && why != cutOff:
		case slices.ContainsFunc(o.env.Faults.Conditions(), func(f *effects.Fault) bool {
			return network.Cuts(f, id, leader) || network.Cuts(f, leader, id)
		}):
			why = "is cut off from the leader"
		case node.StallOf(&o.env.Faults, id, part.Topic) != nil:
			why = "is stalled"
		default:
			continue
		}
		return "acks=all waits for broker " + strconv.Itoa(int(id)) + ", which is in the ISR but " + why
	}
	return ""
}

// leaderForClients is the elected leader, unless no replica in working order has heard of the election.
func (o *Observer) leaderForClients(key node.Key, state *metadata.Partition) int32 {
	if part := o.nodes.Stored(state.Leader, key); part != nil && part.Leader != nil {
		return state.Leader
	}
	var named *node.Replica
	for _, id := range state.Replicas {
		part := o.nodes.Stored(id, key)
		if part == nil || part.State == nil || impairment(o.nodes.Find(id)) != "" {
			continue
		}
		leader := o.nodes.Stored(part.State.Leader, key)
		if leader == nil || leader.Leader == nil || named != nil && named != leader {
			return state.Leader
		}
		named = leader
	}
	if named == nil {
		return state.Leader
	}
	return named.Proc.ID
}
