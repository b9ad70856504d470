package consumergroup

import (
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/roster"
)

// tally counts members, so that no question about the whole group has to visit each of them.
type tally struct {
	// These count them by what their profiles name.
	topics, regexes, assignors roster.Table[string, int]
	classic                    int
	holders                    roster.Table[assignor.Partition, int]
	// settled counts those that have their targets, by their epoch.
	settled roster.Table[int32, int]
}

func (t *tally) fork() tally {
	return tally{t.topics.Fork(), t.regexes.Fork(), t.assignors.Fork(), t.classic, t.holders.Fork(), t.settled.Fork()}
}

// count adds 1 or -1 for all that a member's record of a kind has a part in.
func (s *State) count(kind int16, member string, by int) {
	t, h := &s.tally, s.Holdings.Get(member)
	if s.Has(member) && h.Progress == Settled {
		roster.Count(&t.settled, h.Epoch, by)
	}
	if kind == HoldingKey {
		for p := range h.Held() {
			roster.Count(&t.holders, p, by)
		}
		return
	}
	p := s.Profiles.Get(member)
	for _, topic := range p.Topics {
		roster.Count(&t.topics, topic, by)
	}
	if p.Regex != "" {
		roster.Count(&t.regexes, p.Regex, by)
	}
	if p.Assignor != nil {
		roster.Count(&t.assignors, *p.Assignor, by)
	}
	if p.Classic != nil {
		t.classic += by
	}
}

// AllSubscribed includes what a regular expression matched until that is dropped.
func (s *State) AllSubscribed() map[string]bool {
	topics := map[string]bool{}
	for topic := range s.tally.topics.All() {
		topics[topic] = true
	}
	for _, m := range s.Matches {
		for _, topic := range m.Topics {
			topics[topic] = true
		}
	}
	return topics
}

// HeldByOthers returns those of some partitions that a member cannot be given yet.
func (s *State) HeldByOthers(member string, among assignor.Set) assignor.Set {
	own := s.Holdings.Get(member).Held()
	held, _ := among.Split(func(p assignor.Partition) bool {
		holders := s.tally.holders.Get(p)
		return holders > 1 || holders == 1 && !own.Has(p)
	})
	return held
}

// AreAlike reports whether all members name the same topics, or have the same regular expression alone.
// What an expression matched counts against that until it is dropped, even if nobody has it any more.
func (s *State) AreAlike() bool {
	t, common := &s.tally, ""
	for _, members := range t.topics.All() {
		if members != s.Size() {
			return false
		}
	}
	for regex, members := range t.regexes.All() {
		if common = regex; members != s.Size() || t.topics.Len() > 0 {
			return false
		}
	}
	for regex, m := range s.Matches {
		for _, topic := range m.Topics {
			matchedTwice := regex != common && slices.Contains(s.Matches[common].Topics, topic)
			if common == "" && !t.topics.Has(topic) && s.Size() > 0 || matchedTwice {
				return false
			}
		}
	}
	return true
}

// Regexes returns the members' regular expressions, sorted and each once.
func (s *State) Regexes() []string { return slices.Sorted(slices.Values(s.tally.regexes.Keys())) }

// AllClassic reports whether no member speaks KIP-848.
func (s *State) AllClassic() bool { return s.tally.classic == s.Size() }

// AllSettled reports whether every member has its part of the latest target.
func (s *State) AllSettled() bool { return s.tally.settled.Get(s.TargetVersion.Epoch) == s.Size() }

// AssignorVotes counts those of the members, and one more if it is given.
func (s *State) AssignorVotes(another *string) map[string]int {
	votes := maps.Collect(s.tally.assignors.All())
	if another != nil {
		votes[*another]++
	}
	maps.DeleteFunc(votes, func(name string, _ int) bool { return assignor.Named(name) == nil })
	return votes
}
