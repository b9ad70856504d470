package simclient

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// DefaultSessionTimeout is Kafka's session.timeout.ms.
const DefaultSessionTimeout = 45 * time.Second

const (
	heartbeatInterval = 3 * time.Second
	rebalanceTimeout  = 5 * time.Minute
	// joinTimeout outlasts the longest that a coordinator may hold a JoinGroup.
	joinTimeout  = rebalanceTimeout + 5*time.Second
	protocolType = "consumer"
	noGeneration = -1
)

// phase is how far a member is in the classic protocol.
type phase int

const (
	outside phase = iota // it uses the group for its offsets alone, or has left
	mustJoin
	joining
	mustSync
	stable
)

// member is a consumer's dealings with its group's coordinator, one request at a time.
type member struct {
	*Consumer
	coordinator *link // nil while it is unknown
	asking      bool
	retry       backoff

	phase         phase
	memberID      string
	generation    int32
	nextHeartbeat clock.Time
	// plan is nil unless this member leads the generation.
	plan *plan

	commits        []commit
	nextAutoCommit clock.Time
	autoCommitted  []Position
	// partingCommit says that the commit before a rebalance was tried.
	partingCommit bool
}

func newMember(c *Consumer) *member {
	m := &member{Consumer: c, generation: noGeneration, nextAutoCommit: c.now() + c.settings.AutoCommit}
	if c.source != nil && c.settings.Partition == AnyPartition {
		m.phase = mustJoin
	}
	return m
}

func (m *member) work() {
	m.checkCommits()
	if m.asking || !m.reached(m.retry.until) {
		return
	}
	switch request := m.nextRequest(); {
	case request == nil:
	case m.coordinator == nil:
		m.findCoordinator()
	case m.coordinator.open():
		m.asking = true
		request()
	default:
		m.failed(code.CoordinatorNotAvailable)
		m.wakeAt(m.retry.until)
	}
}

// nextRequest returns the method that sends what is most urgent, or nil.
func (m *member) nextRequest() func() {
	if m.phase == stable && m.plan != nil && m.plan.outdated() {
		m.phase = mustJoin
	}
	switch {
	case m.phase == mustSync && !m.closing:
		if m.plan != nil && !m.plan.informed() {
			m.stale = true
			return nil
		}
		return m.sync
	case len(m.commits) > 0:
		return m.sendCommit
	case m.closing && m.memberID != "":
		return m.leave
	case m.closing || m.fatal != code.None:
		return nil
	case m.phase == mustJoin && !m.busy && len(m.source.leaders) > 0:
		if m.partingCommit = !m.partingCommit && m.autoCommit(); m.partingCommit {
			return m.sendCommit
		}
		return m.join
	case m.phase != mustJoin && len(m.awaitingCommitted()) > 0:
		return m.fetchCommitted
	case m.generation != noGeneration && m.reached(m.nextHeartbeat):
		return m.heartbeat
	}
	return nil
}

// answered ends the wait for a request, and reports whether it succeeded.
func (m *member) answered(refusal int16) bool {
	if m.asking = false; refusal == code.None {
		m.retry = backoff{}
	} else {
		m.failed(refusal)
	}
	return refusal == code.None
}

func (m *member) failed(refusal int16) {
	m.retry.fail(m.now(), retryBackoff)
	m.obstacle = refusal
	switch {
	case meansCoordinatorMoved(refusal):
		m.coordinator = nil
	case refusal == code.RebalanceInProgress, refusal == code.UnknownMemberID, refusal == code.IllegalGeneration:
		if m.phase == outside {
			return
		}
		if m.phase = mustJoin; refusal != code.RebalanceInProgress {
			m.revoke() // the partitions may be another's already
		}
		if refusal == code.UnknownMemberID {
			m.memberID = ""
		}
	default:
		m.stumble(refusal)
	}
}

func (m *member) revoke() {
	m.generation, m.assigned, m.cursors, m.autoCommitted = noGeneration, false, nil, nil
}

// askGroup sends a request whose success is told by one error code.
func askGroup[R kmsg.Response](m *member, l *link, request kmsg.Request, refusalOf func(R) int16, succeeded func(R)) {
	ask(l, request, func(response R, failure int16) {
		if failure == code.None {
			failure = refusalOf(response)
		}
		if m.answered(failure) {
			succeeded(response)
		}
	})
}

func (m *member) findCoordinator() {
	l := m.anyLink()
	if m.asking = l != nil; l == nil {
		return
	}
	askGroup(m, l, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: m.settings.Group},
		func(r *kmsg.FindCoordinatorResponse) int16 { return r.ErrorCode },
		func(r *kmsg.FindCoordinatorResponse) { m.coordinator = m.linkTo(r.NodeID, true) })
}

func (m *member) join() {
	m.revoke()
	m.phase, m.plan = joining, nil
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{m.source.name}}
	request := &kmsg.JoinGroupRequest{
		Version: 9, Group: m.settings.Group, MemberID: m.memberID, ProtocolType: protocolType,
		SessionTimeoutMillis:   int32(cmp.Or(m.settings.SessionTimeout, DefaultSessionTimeout).Milliseconds()),
		RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
		Protocols:              []kmsg.JoinGroupRequestProtocol{{Name: assignor, Metadata: subscription.AppendTo(nil)}},
	}
	askWithin(m.coordinator, joinTimeout, request, m.joined)
}

func (m *member) joined(response *kmsg.JoinGroupResponse, failure int16) {
	if failure == code.None {
		failure = response.ErrorCode
	}
	m.phase = mustJoin
	if failure == code.MemberIDRequired && m.memberID == "" && response.MemberID != "" {
		m.memberID, m.asking = response.MemberID, false
	} else if m.answered(failure) {
		m.phase, m.memberID, m.generation = mustSync, response.MemberID, response.Generation
		if response.LeaderID == m.memberID {
			m.plan = newPlan(&m.client, response.Members)
		}
	}
}

func (m *member) sync() {
	request := &kmsg.SyncGroupRequest{
		Version: 5, Group: m.settings.Group, Generation: m.generation, MemberID: m.memberID, ProtocolType: new(protocolType),
		Protocol: new(assignor),
	}
	if m.plan != nil {
		request.GroupAssignment = m.plan.assign()
	}
	m.phase = mustJoin // unless it succeeds
	askGroup(m, m.coordinator, request, func(r *kmsg.SyncGroupResponse) int16 { return r.ErrorCode },
		func(r *kmsg.SyncGroupResponse) {
			m.phase, m.nextHeartbeat = stable, m.now()+heartbeatInterval
			m.assign(partitionsIn(r.MemberAssignment, m.source.name)...)
		})
}

func (m *member) heartbeat() {
	m.nextHeartbeat = m.now() + heartbeatInterval
	askGroup(m, m.coordinator, &kmsg.HeartbeatRequest{Version: 4, Group: m.settings.Group, Generation: m.generation,
		MemberID: m.memberID},
		func(r *kmsg.HeartbeatResponse) int16 { return r.ErrorCode }, func(*kmsg.HeartbeatResponse) {})
}

func (m *member) beginLeaving() {
	if m.phase == joining { // the answer could take minutes
		m.coordinator.close()
		m.asking = false
	}
	m.autoCommit()
}

// leave is tried once: the session's expiry does the same.
func (m *member) leave() {
	request := &kmsg.LeaveGroupRequest{Version: 5, Group: m.settings.Group,
		Members: []kmsg.LeaveGroupRequestMember{{MemberID: m.memberID}}}
	m.phase = outside
	ask(m.coordinator, request, func(*kmsg.LeaveGroupResponse, int16) { m.asking, m.memberID = false, "" })
}

// finished reports whether a closing consumer has nothing left to tell its group.
func (m *member) finished() bool { return len(m.commits) == 0 && m.memberID == "" }
