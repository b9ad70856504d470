package groups

import (
	"bytes"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
)

// member is a member of a classic group, or a client that was given an id to join with.
type member struct {
	id             string
	instanceID     *string // set for a static member
	clientID, host string
	contact
	terms
	assignment []byte

	session *clock.Timer
	// isNew holds until its first join is answered, and owesSync from each answer until it syncs.
	isNew, owesSync bool
	// The answers to its held requests, or nil.
	heldJoin func(*kmsg.JoinGroupResponse)
	heldSync func(*kmsg.SyncGroupResponse)
}

// contact is how a member's client reaches the coordinator.
type contact struct {
	simulated   bool
	connections []Connection // on which it has spoken
}

// terms is what a member asks for when it joins.
type terms struct {
	protocols                        []kmsg.JoinGroupRequestProtocol // the preferred one first
	sessionTimeout, rebalanceTimeout time.Duration
}

func newTerms(protocols []kmsg.JoinGroupRequestProtocol, sessionMillis, rebalanceMillis int32) terms {
	if rebalanceMillis == -1 {
		rebalanceMillis = sessionMillis // JoinGroup v0 has only one timeout
	}
	return terms{protocols, clock.Millis(sessionMillis), clock.Millis(rebalanceMillis)}
}

func termsOf(req *kmsg.JoinGroupRequest) terms {
	return newTerms(req.Protocols, req.SessionTimeoutMillis, req.RebalanceTimeoutMillis)
}

func (t terms) position(protocol string) int {
	return slices.IndexFunc(t.protocols, func(p kmsg.JoinGroupRequestProtocol) bool { return p.Name == protocol })
}

func (t terms) mentions(protocol string) (count int) {
	for _, p := range t.protocols {
		if p.Name == protocol {
			count++
		}
	}
	return count
}

func (t terms) metadata(protocol string) []byte {
	if i := t.position(protocol); i >= 0 {
		return t.protocols[i].Metadata
	}
	return nil
}

func (t terms) offers(protocols []kmsg.JoinGroupRequestProtocol) bool {
	return slices.EqualFunc(t.protocols, protocols, func(a, b kmsg.JoinGroupRequestProtocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
}

// hostText spells an address as Java does, which is how tools expect it.
func hostText(host string) string { return "/" + host }

// contactAt is what a new coordinator knows of a member, by its stored host.
func contactAt(host string) contact { return contact{simulated: host == hostText(SimulatedHost)} }

func (m *contact) heardFrom(from Caller) {
	m.simulated = from.Simulated
	if !slices.Contains(m.connections, from.Connection) {
		m.connections = slices.DeleteFunc(m.connections, func(c Connection) bool { return !c.Open() })
		m.connections = append(m.connections, from.Connection)
	}
}

func (m *contact) connected() bool { return slices.ContainsFunc(m.connections, Connection.Open) }

func (m *member) hasJoined() bool { return m.heldJoin != nil }

func (m *member) answerJoin(resp *kmsg.JoinGroupResponse) {
	if reply := m.heldJoin; reply != nil {
		m.heldJoin = nil
		reply(resp)
	}
}

func (m *member) answerSync(resp *kmsg.SyncGroupResponse) {
	if reply := m.heldSync; reply != nil {
		m.heldSync = nil
		reply(resp)
	}
}

// dismiss stops the member's session, and refuses its held requests. A join is told the given id.
func (m *member) dismiss(refusal int16, id string) {
	m.session.Stop()
	m.answerJoin(RefuseJoin(refusal, id))
	m.answerSync(&kmsg.SyncGroupResponse{ErrorCode: refusal})
}

// asVersionZero relabels a consumer's subscription or assignment. Later versions only add fields at
// the end, and not every client writes all that its version promises.
func asVersionZero(encoded []byte) []byte {
	if len(encoded) < 2 {
		return nil
	}
	return append([]byte{0, 0}, encoded[2:]...)
}

func (m *member) assignedPartitions() (partitions []Partition) {
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(asVersionZero(m.assignment)) != nil {
		return nil
	}
	for _, topic := range assignment.Topics {
		for _, index := range topic.Partitions {
			partitions = append(partitions, Partition{topic.Topic, index})
		}
	}
	slices.SortFunc(partitions, comparePartitions)
	return partitions
}

// subscribedTopics goes by the member's first protocol, as its group may not have chosen one yet.
func (m *member) subscribedTopics() []string { return topicsOfFirst(m.protocols) }

// SubscribedTopics returns those that a joining consumer names, and none for a member of another kind.
func SubscribedTopics(req *kmsg.JoinGroupRequest) []string {
	if req.ProtocolType != consumerProtocol {
		return nil
	}
	return topicsOfFirst(req.Protocols)
}

func topicsOfFirst(protocols []kmsg.JoinGroupRequestProtocol) []string {
	var subscription kmsg.ConsumerMemberMetadata
	if len(protocols) == 0 || subscription.ReadFrom(asVersionZero(protocols[0].Metadata)) != nil {
		return nil
	}
	return subscription.Topics
}
