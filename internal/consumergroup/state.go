// Package consumergroup is the stored state of a KIP-848 group, and the records that it is made of. It has no timer
// and answers no request; package groups does that.
package consumergroup

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
)

// State is what the log says about a KIP-848 group. Its values are replaced, never modified,
// so that the states before and after a change can share them.
//
// Invariants, after each whole batch of a coordinator's:
//   - It changes only through Apply, so the records give the same state again.
//   - Order lists exactly the keys of Profiles, and only those members have a holding or a target.
//   - No member's epoch is above TargetVersion.Epoch, and that is not above Version.Epoch.
//   - No partition is held by two members, whether as assigned or as being revoked.
type State struct {
	Version       GroupVersion
	TargetVersion TargetVersion
	Order         []string // the members, oldest first
	Profiles      map[string]Profile
	Holdings      map[string]Holding
	Targets       map[string]Target
	Matches       map[string]Matches // by regular expression
	// SeemedAlike is AreAlike as of the last record about a member, which is when Kafka works it out.
	SeemedAlike bool
}

// GroupVersion changes whenever the group needs a new target.
type GroupVersion struct {
	Epoch      int32
	TopicsHash int64
}

// TargetVersion tells for which group epoch the target was computed, and when.
type TargetVersion struct {
	Epoch  int32
	Millis int64
}

// Profile is what a member has said about itself.
type Profile struct {
	InstanceID, Rack, Assignor *string
	ClientID, Host             string
	Topics                     []string // sorted
	Regex                      string
	RebalanceMillis            int32
	Classic                    *ClassicProfile // nil if it speaks KIP-848
}

// ClassicProfile is what a member of the classic protocol has joined with.
type ClassicProfile struct {
	SessionMillis int32
	Protocols     []kmsg.JoinGroupRequestProtocol
}

// Holding is how far a member has come towards its target.
type Holding struct {
	Epoch, PreviousEpoch int32
	Progress             int8
	Assigned, Revoking   assignor.Set
}

// The values of Holding.Progress.
const (
	Settled  = 0
	Revoking = 1 // it has yet to confirm that it gave partitions up
	Awaiting = 2 // another member still holds some of its target
)

// Held returns the partitions that the member may still be working on.
func (h Holding) Held() assignor.Set {
	held := assignor.Set{}
	maps.Copy(held, h.Assigned)
	maps.Copy(held, h.Revoking)
	return held
}

// Advance enters an epoch with nothing left to revoke, and gets those of the goal's partitions that are not taken.
// It adds to h.Assigned, which must not be shared.
func (h *Holding) Advance(epoch int32, goal, taken assignor.Set) {
	h.Epoch, h.Progress, h.Revoking = epoch, Settled, nil
	for p := range goal {
		switch {
		case h.Assigned.Has(p):
		case taken.Has(p):
			h.Progress = Awaiting
		default:
			h.Assigned[p] = epoch
		}
	}
}

// Equal reports whether both would be stored alike.
func (h Holding) Equal(other Holding) bool {
	return h.Epoch == other.Epoch && h.PreviousEpoch == other.PreviousEpoch && h.Progress == other.Progress &&
		maps.Equal(h.Assigned, other.Assigned) && maps.Equal(h.Revoking, other.Revoking)
}

// Target is what the assignor wants a member to have.
type Target struct{ assignor.Set }

// Matches is what a regular expression stood for, as of a metadata offset.
type Matches struct {
	Topics         []string
	Offset, Millis int64
}

// NewState starts at epoch 1, since a member's epoch 0 means that it joins.
func NewState() *State {
	return &State{
		Version: GroupVersion{Epoch: 1}, TargetVersion: TargetVersion{Epoch: 1}, SeemedAlike: true,
		Profiles: map[string]Profile{}, Holdings: map[string]Holding{}, Targets: map[string]Target{},
		Matches: map[string]Matches{},
	}
}

// Clone returns a state to which records can be applied without changing this one.
func (s *State) Clone() *State {
	return &State{
		s.Version, s.TargetVersion, slices.Clone(s.Order),
		maps.Clone(s.Profiles), maps.Clone(s.Holdings), maps.Clone(s.Targets), maps.Clone(s.Matches), s.SeemedAlike,
	}
}

// Has reports whether the group has a member.
func (s *State) Has(member string) bool {
	_, ok := s.Profiles[member]
	return ok
}

// Static finds the member that has an instance id, which may be nil.
func (s *State) Static(instanceID *string) (member string, found bool) {
	if instanceID == nil {
		return "", false
	}
	for _, id := range s.Order {
		if own := s.Profiles[id].InstanceID; own != nil && *own == *instanceID {
			return id, true
		}
	}
	return "", false
}

// Subscribed returns the topics that a member names or matches, whether or not they exist.
func (s *State) Subscribed(member string) []string {
	p := s.Profiles[member]
	return slices.Concat(p.Topics, s.Matches[p.Regex].Topics)
}

// AllSubscribed includes what a regular expression matched until that is dropped.
func (s *State) AllSubscribed() map[string]bool {
	topics := map[string]bool{}
	for _, p := range s.Profiles {
		for _, topic := range p.Topics {
			topics[topic] = true
		}
	}
	for _, m := range s.Matches {
		for _, topic := range m.Topics {
			topics[topic] = true
		}
	}
	return topics
}

// HeldByOthers returns the partitions that a member cannot be given yet.
func (s *State) HeldByOthers(member string) assignor.Set {
	held := assignor.Set{}
	for id, h := range s.Holdings {
		if id != member {
			maps.Copy(held, h.Held())
		}
	}
	return held
}

// SubscribesLike reports whether both have the same topic names and regular expression.
func (p Profile) SubscribesLike(other Profile) bool {
	return p.Regex == other.Regex && slices.Equal(p.Topics, other.Topics)
}

// AreAlike reports whether all members name the same topics, or have the same regular expression alone.
// What an expression matched counts against that until it is dropped, even if nobody has it any more.
func (s *State) AreAlike() bool {
	var first Profile
	if len(s.Order) > 0 {
		first = s.Profiles[s.Order[0]]
	}
	for _, p := range s.Profiles {
		if !p.SubscribesLike(first) || p.Regex != "" && len(p.Topics) > 0 {
			return false
		}
	}
	for regex, m := range s.Matches {
		for _, topic := range m.Topics {
			named := slices.Contains(first.Topics, topic)
			matchedTwice := regex != first.Regex && slices.Contains(s.Matches[first.Regex].Topics, topic)
			if first.Regex == "" && !named && len(s.Order) > 0 || matchedTwice {
				return false
			}
		}
	}
	return true
}

// Regexes returns the members' regular expressions, sorted and each once.
func (s *State) Regexes() (regexes []string) {
	for _, id := range s.Order {
		if regex := s.Profiles[id].Regex; regex != "" {
			regexes = append(regexes, regex)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(regexes)))
}

// AllClassic reports whether no member speaks KIP-848.
func (s *State) AllClassic() bool {
	return !slices.ContainsFunc(s.Order, func(id string) bool { return s.Profiles[id].Classic == nil })
}

// AssignorVotes counts those of the members, and any others that are given.
func (s *State) AssignorVotes(asked ...*string) map[string]int {
	for _, id := range s.Order {
		asked = append(asked, s.Profiles[id].Assignor)
	}
	votes := map[string]int{}
	for _, name := range asked {
		if name != nil && assignor.Named(*name) != nil {
			votes[*name]++
		}
	}
	return votes
}
