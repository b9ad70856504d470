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

// update takes in what a member says about itself and owns, where nil says nothing. It moves the
// group towards a new target, and the member towards its part of that.
func (d *draft) update(from Caller, id string, p profile, owned share) {
	old, known, assignor := d.profiles[id], d.has(id), ""
	p.clientID, p.host = from.ClientID, hostText(from.Host)
	if !known || !reflect.DeepEqual(p, old) {
		assignor = d.c.chooseAssignor(d.consumerState)
		d.put(profileKey, id, &p)
		d.dropUnusedMatches()
	}
	_, matched := d.matches[p.regex]
	cause, resubscribes := id+" changes its subscription", !slices.Equal(p.topics, old.topics) || p.regex != old.regex
	if !known {
		cause = id + " joins"
	}
	switch offset := d.c.image().Offset; {
	case d.version.epoch == 0, !slices.Equal(p.topics, old.topics), p.regex != old.regex && (matched || p.regex == ""):
		d.raiseEpoch(cause)
	case assignor != "" && assignor != d.c.chooseAssignor(d.consumerState):
		d.raiseEpoch("its members prefer another assignor")
	case offset == d.g.hashedAt:
	case d.hashTopics() != d.version.topicsHash:
		d.raiseEpoch("its topics have changed")
	default:
		d.g.hashedAt = offset
	}
	interval := d.c.host.GroupSetting(d.g.id, "consumer.assignment.interval.ms").Millis()
	if d.version.epoch > d.targetVersion.epoch && d.c.hasPassed(interval, d.targetVersion.millis, d.g.assignedAtClient, from) {
		d.assign()
	}
	d.reconcile(id, owned, resubscribes)
}

// hasPassed reports whether a pause between two pieces of work is over. Where the clock stands
// still, a real client would wait for ever, so there is no pause for it.
func (c *Coordinator) hasPassed(pause time.Duration, sinceMillis int64, sinceClient clock.Time, from Caller) bool {
	return c.nowMillis()-sinceMillis >= pause.Milliseconds() || !from.Simulated && c.env.ClientTime.Now() == sinceClient
}

// topics returns the subscribed topics that exist, by name.
func (d *draft) topics() (topics []*metadata.Topic) {
	for _, name := range sortedKeys(d.allSubscribed()) {
		if topic := d.c.image().Topic(name); topic != nil {
			topics = append(topics, topic)
		}
	}
	return topics
}

// hashTopics changes when a subscribed topic is created, deleted or grown. It is 0 without any.
func (d *draft) hashTopics() (sum int64) {
	for _, topic := range d.topics() {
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

// chooseAssignor returns the one that most members ask for, or else the first that is configured.
func (c *Coordinator) chooseAssignor(s *consumerState) string {
	votes := map[string]int{}
	for _, id := range s.order {
		if name := text(s.profiles[id].assignor); assignors[name] != nil {
			votes[name]++
		}
	}
	winner := mostVoted(votes)
	if winner == "" && len(c.assignors) > 0 {
		return c.assignors[0]
	}
	return cmp.Or(winner, "uniform")
}

// assign computes the target for the present epoch, and stores the parts that have changed.
func (d *draft) assign() {
	members := make([]*candidate, len(d.order))
	for i, id := range d.order {
		members[i] = &candidate{id: id, instanceID: d.profiles[id].instanceID, wants: d.wants(id), previous: d.targets[id].share}
	}
	assignors[d.c.chooseAssignor(d.consumerState)](members, d.topics())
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

// reconcile takes a member one step towards its target. It first gives up what it must, and only
// then enters the target's epoch, and gets those of its partitions that nobody else holds.
func (d *draft) reconcile(id string, owned share, resubscribes bool) {
	h := d.holdings[id]
	stillOwns := func(s share) bool { return len(s) > 0 && (owned == nil || owned.overlaps(s)) }
	stuck := h.progress == revoking && stillOwns(h.revoking)
	if !resubscribes && (stuck || h.progress == settled && h.epoch == d.targetVersion.epoch) {
		return
	}
	wanted := d.wants(id)
	subscribed := func(p partitionID) bool { return wanted[p.topic] }
	goal, _ := d.targets[id].split(subscribed)
	next := holding{epoch: h.epoch, previousEpoch: h.epoch, progress: revoking}
	if stuck {
		next.assigned, next.revoking = h.assigned.split(subscribed)
		maps.Copy(next.revoking, h.revoking)
	} else {
		next.assigned, next.revoking = h.assigned.split(goal.has)
	}
	if !stillOwns(next.revoking) {
		next.advance(d.targetVersion.epoch, goal, d.heldByOthers(id))
	}
	if !next.equal(h) {
		d.put(holdingKey, id, &next)
	}
}

func (h *holding) advance(epoch int32, goal, taken share) {
	h.epoch, h.progress, h.revoking = epoch, settled, nil
	for p := range goal {
		switch {
		case h.assigned.has(p):
		case taken.has(p):
			h.progress = awaiting
		default:
			h.assigned[p] = epoch
		}
	}
}

func (h holding) equal(other holding) bool {
	return h.epoch == other.epoch && h.previousEpoch == other.previousEpoch && h.progress == other.progress &&
		maps.Equal(h.assigned, other.assigned) && maps.Equal(h.revoking, other.revoking)
}
