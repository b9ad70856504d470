package streamsgroup

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/roster"
)

// NotReady is the state of a group whose topics do not fit its topology. It has the other states of a KIP-848 group.
const NotReady = "NotReady"

// InFilter returns a state as the filter of ListGroups must spell it.
func InFilter(state string) string {
	if state == NotReady {
		return "not_ready"
	}
	return state
}

// state is what a group's records say.
//
// Invariants, after each batch:
//   - The roster has the keys of profiles, and only they have a target or a holding.
//   - A holding's epoch is at most that of targetVersion, which is at most that of version.
//   - No two members hold a task as an active one.
type state struct {
	version       version
	topology      *topology
	targetVersion targetVersion
	roster.Roster
	profiles roster.Table[string, profile]
	targets  roster.Table[string, assignment]
	holdings roster.Table[string, holding]
	tally    tally
}

// version is the group's epoch, and what a change of raises it.
type version struct {
	epoch      int32
	topicsHash int64
	// validated is the epoch of the topology if the topics fit it, or else notValidated.
	validated int32
	settings  []pair // those that an assignment depends on
}

const notValidated = -1

type pair struct{ key, value string }

// targetVersion is the epoch for which the targets were computed, and the date of that.
type targetVersion struct {
	epoch  int32
	millis int64
}

// profile is what a member has said of itself.
type profile struct {
	instanceID, rack               *string
	clientID, host                 string
	rebalanceMillis, topologyEpoch int32
	// process is shared by the threads of one instance of the application, each of which is a member.
	process  string
	endpoint *kmsg.Endpoint
	tags     []pair // sorted
}

// holding is a member's epoch, what it may have, and what it has yet to give up.
type holding struct {
	epoch, previousEpoch int32
	progress             int8
	assigned, revoking   assignment
}

// A member's progress towards its target, as Kafka stores it.
const (
	settled  int8 = 1
	revoking int8 = 2
	waiting  int8 = 3 // for others to give up its tasks
)

func (h holding) equal(other holding) bool {
	return h.epoch == other.epoch && h.previousEpoch == other.previousEpoch && h.progress == other.progress &&
		h.assigned.equal(other.assigned) && h.revoking.equal(other.revoking)
}

func (h holding) held() assignment {
	return assignment{h.assigned.active.With(h.revoking.active), h.assigned.standby.With(h.revoking.standby)}
}

func newState() *state {
	return &state{version: version{epoch: 1, validated: notValidated}, targetVersion: targetVersion{epoch: 1}}
}

// fork shares the values, which are replaced and never modified.
func (s *state) fork() *state {
	return &state{
		s.version, s.topology, s.targetVersion, s.Fork(), s.profiles.Fork(), s.targets.Fork(), s.holdings.Fork(),
		s.tally.fork(),
	}
}

func (s *state) isReconciled(member string) bool {
	h := s.holdings.Get(member)
	return h.progress == settled && h.epoch == s.targetVersion.epoch
}

func (s *state) name() string {
	switch {
	case s.Size() == 0:
		return groups.Empty
	case s.topology == nil || s.topology.Epoch != s.version.validated:
		return NotReady
	case s.version.epoch > s.targetVersion.epoch:
		return groups.Assigning
	case s.tally.settled.Get(s.targetVersion.epoch) < s.Size():
		return groups.Reconciling
	}
	return groups.Stable
}
