package groups

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// pursue moves the group towards a new target, and a member towards its part of that. An owned of nil
// says nothing.
func (d *draft) pursue(from Caller, id string, owned share, resubscribes bool) {
	interval := d.c.host.GroupSetting(d.g.id, "consumer.assignment.interval.ms").Millis()
	if d.version.epoch > d.targetVersion.epoch && d.c.hasPassed(interval, d.targetVersion.millis, d.g.assignedAtClient, from) {
		d.assign(id)
	}
	d.reconcile(id, owned, resubscribes)
}

// hear stores a member's profile, and raises the epoch if the group needs another target.
func (d *draft) hear(from Caller, id string, p profile) (resubscribes bool) {
	old, known, assignor := d.profiles[id], d.has(id), d.c.chooseAssignor(d.assignorVotes(d.displaced.assignor))
	p.clientID, p.host = from.ClientID, hostText(from.Host)
	_, matched := d.matches[p.regex]
	matched = matched && d.inUse(p.regex)
	if !known || !reflect.DeepEqual(p, old) {
		d.put(profileKey, id, &p)
		d.dropIfUnused(old.regex)
	}
	cause, resubscribes := id+" changes its subscription", !p.subscribesLike(old)
	if !known {
		cause = id + " joins"
	}
	switch {
	case d.version.epoch == 0, !slices.Equal(p.topics, old.topics), p.regex != old.regex && (matched || p.regex == ""):
		d.raiseEpoch(cause)
	case p.classic == nil && !d.c.env.Kafka.EarlyConsumerGroups && assignor != d.assignorFor(id):
		d.raiseEpoch("its members prefer another assignor")
	case !d.g.stale:
		return resubscribes
	case d.hashTopics() != d.version.topicsHash:
		d.raiseEpoch("its topics have changed")
	}
	d.surveyed = true
	return resubscribes
}

// hasPassed reports whether a pause between two pieces of work is over. Where the clock stands
// still, a real client would wait for ever, so there is no pause for it.
func (c *Coordinator) hasPassed(pause time.Duration, sinceMillis int64, sinceClient clock.Time, from Caller) bool {
	return c.nowMillis()-sinceMillis >= pause.Milliseconds() || !from.Simulated && c.env.ClientTime.Now() == sinceClient
}

// topics returns those that exist of the subscribed topics and any others that are given, by name.
func (d *draft) topics(others ...string) (topics []*metadata.Topic) {
	for _, name := range sortedSet(slices.AppendSeq(slices.Clone(others), maps.Keys(d.allSubscribed()))) {
		if topic := d.c.image().Topic(name); topic != nil {
			topics = append(topics, topic)
		}
	}
	return topics
}

// hashTopics changes when a subscribed topic is created, deleted or grown. It is 0 without any.
func (d *draft) hashTopics() (sum int64) {
	for _, topic := range d.topics(d.displaced.topics...) {
		h := fnv.New64a()
		_, _ = fmt.Fprint(h, topic.ID, len(topic.Partitions))
		sum += int64(h.Sum64())
	}
	return sum
}

func (d *draft) wants(member string) map[metadata.TopicID]bool {
	wanted := map[metadata.TopicID]bool{}
	for _, name := range d.subscribed(member) {
		if topic := d.c.image().Topic(name); topic != nil {
			wanted[topic.ID] = true
		}
	}
	return wanted
}

// assignorVotes counts those of the members, and any others that are given.
func (s *consumerState) assignorVotes(asked ...*string) map[string]int {
	for _, id := range s.order {
		asked = append(asked, s.profiles[id].assignor)
	}
	votes := map[string]int{}
	for _, name := range asked {
		if name != nil && assignors[*name] != nil {
			votes[*name]++
		}
	}
	return votes
}

// chooseAssignor returns the one that most members ask for. Among equals, the first that is configured wins.
func (c *Coordinator) chooseAssignor(votes map[string]int) string {
	candidates := slices.Concat(c.assignors, slices.Sorted(maps.Keys(votes)))
	return cmp.Or(mostVoted(votes, candidates), "uniform")
}

// assignorFor is the assignor while a member's request is served. Kafka counts that member's vote
// anew, which lets it win a tie of one against one.
func (d *draft) assignorFor(id string) string {
	votes := d.assignorVotes(d.displaced.assignor)
	own, chosen := text(d.profiles[id].assignor), d.c.chooseAssignor(votes)
	if votes[own] == 1 && votes[chosen] == 1 {
		return own
	}
	return chosen
}

// assign computes the target for the present epoch, and stores the parts that have changed.
func (d *draft) assign(sender string) {
	members := make([]*candidate, len(d.order))
	for i, id := range d.order {
		members[i] = &candidate{id: id, instanceID: d.profiles[id].instanceID, wants: d.wants(id), previous: d.targets[id].share}
	}
	assignor := d.assignorFor(sender)
	// Without a new look Kafka goes by what it last knew. If all members were alike then, the first stands for all.
	alike := d.surveyed && d.areAlike() && d.displaced.subscribesLike(d.profiles[sender])
	if !d.surveyed && d.g.state().seemedAlike {
		alike = true
		first := slices.MinFunc(members, staticFirst)
		if assignor == "uniform" {
			first = slices.MinFunc(members, byID)
		}
		for _, m := range members {
			m.wants = first.wants
		}
	}
	topics := slices.DeleteFunc(d.topics(), func(t *metadata.Topic) bool { return len(subscribers(members, t)) == 0 })
	var withheld share
	if alike {
		withheld = d.displaced.target
	}
	assignors[assignor](members, topics, withheld)
	for _, m := range members {
		next := share{}
		for _, p := range m.given {
			next[p] = 0
		}
		if m.previous == nil || !maps.Equal(next, m.previous) {
			d.put(targetKey, m.id, &target{next})
		}
	}
	d.put(targetVersionKey, "", &targetVersion{d.version.epoch, d.c.nowMillis()})
	d.g.assignedAtClient = d.c.env.ClientTime.Now()
}

func (p profile) subscribesLike(other profile) bool {
	return p.regex == other.regex && slices.Equal(p.topics, other.topics)
}

// areAlike reports whether all members name the same topics, or have the same regular expression alone.
// What an expression matched counts against that until it is dropped, even if nobody has it any more.
func (s *consumerState) areAlike() bool {
	var first profile
	if len(s.order) > 0 {
		first = s.profiles[s.order[0]]
	}
	for _, p := range s.profiles {
		if !p.subscribesLike(first) || p.regex != "" && len(p.topics) > 0 {
			return false
		}
	}
	for regex, m := range s.matches {
		for _, topic := range m.topics {
			named, matchedTwice := slices.Contains(first.topics, topic), regex != first.regex && slices.Contains(s.matches[first.regex].topics, topic)
			if first.regex == "" && !named && len(s.order) > 0 || matchedTwice {
				return false
			}
		}
	}
	return true
}
