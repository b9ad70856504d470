// Package consumergroup is the stored state of a KIP-848 group, and the records that it is made of. It has no timer
// and answers no request; package groups does that.
package consumergroup

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/roster"
)

// State is what the log says about a KIP-848 group. Its values are replaced, never modified,
// so that the states before and after a change can share them.
//
// Invariants, after each whole batch of a coordinator's:
//   - It changes only through Apply, so the records give the same state again.
//   - The roster has exactly the keys of Profiles, and only those members have a holding or a target.
//   - No member's epoch is above TargetVersion.Epoch, and that is not above Version.Epoch.
//   - No partition is held by two members, whether as assigned or as being revoked.
type State struct {
	Version       GroupVersion
	TargetVersion TargetVersion
	roster.Roster
	Profiles roster.Table[string, Profile]
	Holdings roster.Table[string, Holding]
	Targets  roster.Table[string, Target]
	Matches  map[string]Matches // by regular expression
	// SeemedAlike is AreAlike as of the last record about a member, which is when Kafka works it out.
	SeemedAlike bool
	tally       tally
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
		Matches: map[string]Matches{},
	}
}

// Fork returns a state to which records can be applied without changing this one. While it is in use, this one may
// take only those records.
func (s *State) Fork() *State {
	return &State{
		s.Version, s.TargetVersion, s.Roster.Fork(), s.Profiles.Fork(), s.Holdings.Fork(), s.Targets.Fork(),
		maps.Clone(s.Matches), s.SeemedAlike, s.tally.fork(),
	}
}

// Subscribed returns the topics that a member names or matches, whether or not they exist.
func (s *State) Subscribed(member string) []string {
	p := s.Profiles.Get(member)
	return slices.Concat(p.Topics, s.Matches[p.Regex].Topics)
}

// SubscribesLike reports whether both have the same topic names and regular expression.
func (p Profile) SubscribesLike(other Profile) bool {
	return p.Regex == other.Regex && slices.Equal(p.Topics, other.Topics)
}
