package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/quota"
)

// Window returns the window that two settings describe, as this broker's release measures it.
func (p *Process) Window(samples, seconds config.Value) quota.Window {
	return quota.Window{
		Samples: samples.Count(), Length: time.Duration(seconds.Count()) * time.Second,
		AgesFromStart: p.Kafka.QuotaSamplesAgeFromStart,
	}
}

// throttles limit replication. They count the bytes of all throttled replicas, and hold back those that are behind.
type throttles struct {
	asOf             int64 // the offset of the metadata that the limits are from
	leader, follower throttle
	// firstFetch is when a follower first fetched from the process.
	firstFetch  clock.Time
	fetchedFrom bool
}

// throttle is one side's limit.
type throttle struct {
	proc *Process
	// name is its setting, and replicas the topic setting that says whom it binds.
	name, replicas string
	limit          config.Value // empty without one
	// bound remembers whom it binds, for as long as the metadata stays as it is.
	bound map[Key]bool
	rate  quota.Rate
}

func (p *Process) replicationThrottles() *throttles {
	t := &p.throttles
	if t.asOf != p.Image.Offset {
		t.asOf = p.Image.Offset
		t.leader.load(p, "leader.replication.throttled.rate", "leader.replication.throttled.replicas")
		t.follower.load(p, "follower.replication.throttled.rate", "follower.replication.throttled.replicas")
	}
	return t
}

func (t *throttle) load(p *Process, name, replicas string) {
	t.proc, t.name, t.replicas, t.limit, t.bound = p, name, replicas, p.Setting(name), nil
	if t.limit != "" {
		t.bound = map[Key]bool{}
	}
}

func (t *throttle) binds(part *Replica) bool {
	if t.limit == "" {
		return false
	}
	bound, known := t.bound[part.Key]
	if !known {
		bound = t.names(part.Key)
		t.bound[part.Key] = bound
	}
	return bound
}

// names reports whether the topic's setting names this broker's replica.
func (t *throttle) names(key Key) bool {
	topic, own := t.proc.Image.TopicByID(key.TopicID), fmt.Sprint(key.Index, ":", t.proc.ID)
	return topic != nil && slices.ContainsFunc(strings.Split(topic.Config[t.replicas], ","), func(item string) bool {
		item = strings.TrimSpace(item)
		return item == "*" || item == own
	})
}

func (t *throttle) window() quota.Window {
	p := t.proc
	return p.Window(p.Setting("replication.quota.window.num"), p.Setting("replication.quota.window.size.seconds"))
}

// meter gives a leader credit for idle time, because Kafka's counts its followers' empty fetches too.
func (t *throttle) meter() *quota.Rate {
	if all := &t.proc.throttles; t == &all.leader {
		t.rate.AddIdle(t.window(), all.firstFetch, t.proc.Queue.Now())
	}
	return &t.rate
}

// exceeded reports whether a replica that is behind must wait.
func (t *throttle) exceeded(part *Replica) bool {
	return t.binds(part) && t.meter().Exceeds(t.window(), t.proc.Queue.Now(), t.limit.Float())
}

func (t *throttle) count(part *Replica, batches []*batch.Batch) {
	if len(batches) > 0 && t.binds(part) {
		t.meter().Add(t.window(), t.proc.Queue.Now(), float64(batch.Size(batches)))
	}
}

// heldBy returns the throttle that keeps records from the slot, or nil. The slot has been examined.
func (sl *slot) heldBy() *throttle {
	s := sl.stream
	if sl.heldByFollower {
		return &s.follower.throttles.follower
	}
	if t := &s.leader.replicationThrottles().leader; t.exceeded(sl.source) && !sl.source.Leader.InSync(s.follower.ID) {
		return t
	}
	return nil
}

// noteHeld counts a fetch that a throttle has left without records. The trace tells of the first of a slot.
func (sl *slot) noteHeld(by *throttle) {
	p, part := by.proc, sl.replica
	p.Env.Throttles.Add(quota.Cause{Broker: p.ID, Quota: by.name}, p.Queue.Now()-sl.stream.arrivedAt)
	if !sl.wasHeld {
		sl.wasHeld = true
		p.Remark("slows the copying of %s/%d to broker %d: it is over %s",
			part.Topic, part.Key.Index, sl.stream.follower.ID, by.name)
	}
}
