package groups

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// The states of a group, as Kafka spells them. Dead stands for one that does not exist.
const (
	Empty               = "Empty"
	PreparingRebalance  = "PreparingRebalance"
	CompletingRebalance = "CompletingRebalance"
	Assigning           = "Assigning"
	Reconciling         = "Reconciling"
	Stable              = "Stable"
	Dead                = "Dead"
)

// Summary describes a group of any protocol.
type Summary struct {
	ID, Type, State        string
	ProtocolType, Protocol string
	Generation             int32
	Members                []MemberSummary // oldest first
	// Subscribed are the topics of its members, in any order and with repeats. They need not exist.
	Subscribed []string
}

// MemberSummary describes a member.
type MemberSummary struct {
	ID, InstanceID, ClientID, Host string
	Leader                         bool
	// Assigned is sorted. It is empty unless the members are consumers.
	Assigned []Partition
}

// Summary describes a group as it is now, committed or not.
func (c *Coordinator) Summary(id string) (Summary, bool) {
	if g := c.groups[id]; g != nil {
		return g.summary(), true
	}
	return Summary{}, false
}

// List describes the groups whose creation is committed.
func (c *Coordinator) List() (summaries []Summary) {
	for _, id := range c.GroupIDs() {
		if c.visible().has(id) {
			summaries = append(summaries, c.groups[id].summary())
		}
	}
	return summaries
}

// Describe fills in the description of a classic group, if its creation is committed.
func (c *Coordinator) Describe(d *kmsg.DescribeGroupsResponseGroup) (found bool) {
	g := c.classic(d.Group)
	if g == nil || !c.visible().has(d.Group) {
		return false
	}
	if g.state == Stable && slices.ContainsFunc(g.members, func(m *member) bool { return m.position(g.protocol) < 0 }) {
		// A static member's failed restart has left it without the group's protocol.
		d.ErrorCode = code.UnknownServerError
		return true
	}
	d.State, d.ProtocolType = g.state, g.protocolType
	for _, m := range g.members {
		described := kmsg.DescribeGroupsResponseGroupMember{
			MemberID: m.id, InstanceID: m.instanceID, ClientID: m.clientID, ClientHost: m.host,
			MemberAssignment: m.assignment,
		}
		if g.state == Stable {
			d.Protocol, described.ProtocolMetadata = g.protocol, m.metadata(g.protocol)
		}
		d.Members = append(d.Members, described)
	}
	return true
}

// Delete deletes a group without members, and its offsets.
func (c *Coordinator) Delete(id string, done func(refusal int16)) {
	outcome := code.None
	switch g := c.groups[id]; {
	case g == nil:
		outcome = code.GroupIDNotFound
	case !g.isEmpty():
		outcome = code.NonEmptyGroup
	default:
		if outcome = c.dropOffsets(id, func(Partition, Offset) bool { return true }); outcome == code.None {
			outcome = c.dropGroup(id, "a client asked for it")
		}
	}
	c.host.AfterCommit(func(refusal int16) {
		if refusal == code.None {
			refusal = outcome
		}
		done(refusal)
	})
}

// Rebalance makes the members of an existing group join again, or gives a KIP-848 group a new epoch.
func (c *Coordinator) Rebalance(id string) { c.groups[id].rebalance("a step asked for it") }

// Evict ends the sessions of the chosen members of an existing group.
func (c *Coordinator) Evict(id string, chosen func(member string) bool) {
	c.groups[id].evict("a step evicted it", func(member string, _ bool) bool { return chosen(member) })
}

// EvictDisconnected ends the session of each member that has no open connection to the coordinator.
func (c *Coordinator) EvictDisconnected() {
	for _, id := range c.GroupIDs() {
		c.groups[id].evict("its client has disconnected", func(_ string, connected bool) bool { return !connected })
	}
}
