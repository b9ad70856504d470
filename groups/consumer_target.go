package groups

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/consumergroup"
	"github.com/ksim/ksim/internal/metadata"
)

// pursue moves the group towards a new target, and a member towards its part of that. An owned of nil
// says nothing.
func (d *draft) pursue(from Caller, id string, owned assignor.Set, resubscribes bool) {
	interval := d.c.host.GroupSetting(d.g.id, "consumer.assignment.interval.ms").Millis()
	if d.Version.Epoch > d.TargetVersion.Epoch &&
		d.c.hasPassed(interval, d.TargetVersion.Millis, d.g.assignedAtClient, from) {
		d.assign(id)
	}
	d.reconcile(id, owned, resubscribes)
}

// hear stores a member's profile, and raises the epoch if the group needs another target.
func (d *draft) hear(from Caller, id string, p consumergroup.Profile) (resubscribes bool) {
	old, known, preferred := d.Profiles.Get(id), d.Has(id), d.c.chooseAssignor(d.AssignorVotes(d.displaced.Assignor))
	p.ClientID, p.Host = from.ClientID, hostText(from.Host)
	_, matched := d.Matches[p.Regex]
	matched = matched && d.inUse(p.Regex)
	if !known || !reflect.DeepEqual(p, old) {
		d.put(consumergroup.ProfileKey, id, &p)
		d.dropIfUnused(old.Regex)
	}
	cause, resubscribes := id+" changes its subscription", !p.SubscribesLike(old)
	if !known {
		cause = id + " joins"
	}
	switch {
	case d.Version.Epoch == 0, !slices.Equal(p.Topics, old.Topics), p.Regex != old.Regex && (matched || p.Regex == ""):
		d.raiseEpoch(cause)
	case p.Classic == nil && !d.c.env.Kafka.EarlyConsumerGroups && preferred != d.assignorFor(id):
		d.raiseEpoch("its members prefer another assignor")
	case !d.g.stale:
		return resubscribes
	case d.hashTopics() != d.Version.TopicsHash:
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
	for _, name := range sortedSet(slices.AppendSeq(slices.Clone(others), maps.Keys(d.AllSubscribed()))) {
		if topic := d.c.image().Topic(name); topic != nil {
			topics = append(topics, topic)
		}
	}
	return topics
}

// hashTopics changes when a subscribed topic is created, deleted or grown. It is 0 without any.
func (d *draft) hashTopics() (sum int64) {
	for _, topic := range d.topics(d.displaced.Topics...) {
		h := fnv.New64a()
		_, _ = fmt.Fprint(h, topic.ID, len(topic.Partitions))
		sum += int64(h.Sum64())
	}
	return sum
}

func (d *draft) wants(member string) map[metadata.TopicID]bool {
	wanted := map[metadata.TopicID]bool{}
	for _, name := range d.Subscribed(member) {
		if topic := d.c.image().Topic(name); topic != nil {
			wanted[topic.ID] = true
		}
	}
	return wanted
}

// chooseAssignor returns the one that most members ask for. Among equals, the first that is configured wins.
func (c *Coordinator) chooseAssignor(votes map[string]int) string {
	candidates := slices.Concat(c.assignors, slices.Sorted(maps.Keys(votes)))
	return cmp.Or(mostVoted(votes, candidates), "uniform")
}

// assignorFor is the assignor while a member's request is served. Kafka counts that member's vote
// anew, which lets it win a tie of one against one.
func (d *draft) assignorFor(id string) string {
	votes := d.AssignorVotes(d.displaced.Assignor)
	own, chosen := text(d.Profiles.Get(id).Assignor), d.c.chooseAssignor(votes)
	if votes[own] == 1 && votes[chosen] == 1 {
		return own
	}
	return chosen
}

// candidates lists the members in no order, as each assignor has a total one of its own.
func (d *draft) candidates() []*assignor.Member {
	all, members := make([]assignor.Member, d.Size()), make([]*assignor.Member, 0, d.Size())
	var last consumergroup.Profile
	var wants map[metadata.TopicID]bool
	for id, p := range d.Profiles.All() {
		if wants == nil || !p.SubscribesLike(last) {
			last, wants = p, d.wants(id)
		}
		m := &all[len(members)]
		*m = assignor.Member{ID: id, InstanceID: p.InstanceID, Wants: wants, Previous: d.Targets.Get(id).Set}
		members = append(members, m)
	}
	return members
}

// assign computes the target for the present epoch, and stores the parts that have changed. Without an assignment
// interval it follows every join, so it allocates nothing for a member whose part stays.
func (d *draft) assign(sender string) {
	members, strategy := d.candidates(), d.assignorFor(sender)
	// Without a new look Kafka goes by what it last knew. If all members were alike then, the first stands for all.
	alike := d.surveyed && d.AreAlike() && d.displaced.SubscribesLike(d.Profiles.Get(sender))
	if !d.surveyed && d.g.state().SeemedAlike {
		alike = true
		first := slices.MinFunc(members, assignor.StaticFirst)
		if strategy == "uniform" {
			first = slices.MinFunc(members, assignor.ByID)
		}
		for _, m := range members {
			m.Wants = first.Wants
		}
	}
	topics := slices.DeleteFunc(d.topics(), func(t *metadata.Topic) bool {
		return !slices.ContainsFunc(members, func(m *assignor.Member) bool { return m.Wants[t.ID] })
	})
	var withheld assignor.Set
	if alike {
		withheld = d.displaced.target
	}
	assignor.Named(strategy)(members, topics, withheld)
	members = slices.DeleteFunc(members, (*assignor.Member).Stays)
	slices.SortFunc(members, func(a, b *assignor.Member) int { return d.ByAge(a.ID, b.ID) })
	for _, m := range members {
		next := assignor.Set{}
		for _, p := range m.Given {
			next[p] = 0
		}
		d.put(consumergroup.TargetKey, m.ID, &consumergroup.Target{Set: next})
	}
	d.put(consumergroup.TargetVersionKey, "", &consumergroup.TargetVersion{
		Epoch: d.Version.Epoch, Millis: d.c.nowMillis(),
	})
	d.g.assignedAtClient = d.c.env.ClientTime.Now()
}
