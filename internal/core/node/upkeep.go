package node

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/trace"
)

// upkeep is a process's periodic work on its logs. As in Kafka, the cleaner looks after compacted logs, their retention
// included, and the retention check after the others.
//
// Invariant: its lists hold every replica for which there is anything to do, so its tickers can rest without them.
type upkeep struct {
	proc                                                 *Process
	checkpoint, retentionCheck, cleaner, startCheckpoint clock.Ticker
	// awaiting have changed since their last check, or will have something to do at their dueAt.
	awaiting []*Replica
	// unsaved have a high watermark, and unsavedStarts a log start, that no checkpoint has yet.
	unsaved, unsavedStarts []*Replica
}

func (u *upkeep) start(p *Process) {
	u.proc = p
	u.checkpoint.Start(p.Queue, &p.Scope, p.Tuning.CheckpointInterval, u.saveHighWatermarks)
	u.retentionCheck.Start(p.Queue, &p.Scope, p.Tuning.RetentionInterval, func() bool {
		return u.checkLogs(&u.retentionCheck)
	})
	u.cleaner.Start(p.Queue, &p.Scope, p.Tuning.CleanerInterval, func() bool { return u.checkLogs(&u.cleaner) })
	u.startCheckpoint.Start(p.Queue, &p.Scope, p.Tuning.StartCheckpointInterval, u.saveStarts)
}

// UnsavedHighWatermarks returns the replicas whose high watermark has moved since the last checkpoint.
func (p *Process) UnsavedHighWatermarks() []*Replica { return p.upkeep.unsaved }

// changed is the dueAt of a log that the next check must look at.
const changed = clock.LongAgo

func (part *Replica) upkeepTicker() *clock.Ticker {
	if part.Log.Config.Compact && part.Proc.Tuning.Cleaner {
		return &part.Proc.upkeep.cleaner
	}
	return &part.Proc.upkeep.retentionCheck
}

// scheduleUpkeep follows any change to a running replica's log, which can give retention or the cleaner work.
func (part *Replica) scheduleUpkeep() {
	part.Observer.Changed()
	if part.dueAt == changed || part.Log.IsBlank() {
		return
	}
	u := &part.Proc.upkeep
	if part.dueAt = changed; !part.awaitingUpkeep {
		part.awaitingUpkeep, u.awaiting = true, append(u.awaiting, part)
	}
	part.upkeepTicker().WakeAt(changed)
}

func (u *upkeep) checkLogs(ticker *clock.Ticker) (again bool) {
	p := u.proc
	candidates, eager := u.awaiting, p.Queue.Eager
	if eager {
		candidates = p.Replicas.List
	}
	var due []*Replica
	for _, part := range candidates {
		if part.State != nil && !p.DiskFailed && part.upkeepTicker() == ticker &&
			(eager || part.dueAt <= p.Queue.Now()) {
			due = append(due, part)
		}
	}
	slices.SortFunc(due, func(a, b *Replica) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Key.Index, b.Key.Index))
	})
	for _, part := range due {
		part.dueAt = part.checkLog()
	}
	u.awaiting = slices.DeleteFunc(u.awaiting, func(part *Replica) bool {
		part.awaitingUpkeep = !p.DiskFailed && part.dueAt < clock.Never
		if part.awaitingUpkeep && !eager && part.upkeepTicker() == ticker {
			ticker.WakeAt(part.dueAt)
		}
		return !part.awaitingUpkeep
	})
	return false
}

// checkLog does what is due, and returns when to look again.
func (part *Replica) checkLog() clock.Time {
	log, now := part.Log, part.Proc.Queue.Now()
	cleans := part.upkeepTicker() == &part.Proc.upkeep.cleaner
	if cleans && log.NextCompaction(now) <= now {
		part.clean()
	}
	part.moveStart("retention", func() { log.Expire(now) })
	part.Observer.Changed()
	if cleans {
		return min(log.NextExpiry(), log.NextCompaction(now))
	}
	return log.NextExpiry()
}

func (part *Replica) clean() {
	if removed := part.Log.Compact(part.Proc.Queue.Now()); removed > 0 {
		part.Observer.Compacted()
		part.Proc.record(fmt.Sprintf("compacts %s/%d, and removes %d of its records",
			part.Topic, part.Key.Index, removed))
	}
}

// moveStart runs a change that may delete the head of the log, and tells all whom that concerns.
func (part *Replica) moveStart(why string, change func()) {
	before := part.Log.Start()
	change()
	if start := part.Log.Start(); start != before {
		part.Proc.record(fmt.Sprintf("deletes %s of %s/%d by %s",
			trace.Offsets(before, start), part.Topic, part.Key.Index, why))
		part.activateSlots()
		part.startMoved()
	}
}

func (part *Replica) startMoved() {
	u := &part.Proc.upkeep
	part.Observer.StartMoved()
	if !part.unsavedStart {
		part.unsavedStart, u.unsavedStarts = true, append(u.unsavedStarts, part)
		u.startCheckpoint.Wake()
	}
	part.scheduleUpkeep()
	part.notifyAllBut(true)
}

func (u *upkeep) saveStarts() (again bool) {
	p := u.proc
	for _, part := range u.unsavedStarts {
		if part.unsavedStart = false; !p.DiskFailed {
			part.Log.SaveStart()
		}
	}
	u.unsavedStarts = nil
	return false
}

// ProducerExpired works out what the latest periodic check for silent producers would have found.
func (u *upkeep) ProducerExpired(lastMillis int64, seenAt clock.Time) bool {
	p, check := u.proc, u.latestProducerCheck()
	checkMillis := p.Env.Start.Add(check + p.wall.aheadAt(check)).UnixMilli()
	return seenAt < check && lastMillis <= checkMillis-p.Setting("producer.id.expiration.ms").Int()
}

func (u *upkeep) latestProducerCheck() clock.Time {
	p := u.proc
	now := p.Queue.Now()
	return now - (now-p.startedAt)%p.Setting("producer.id.expiration.check.interval.ms").Millis()
}

func (u *upkeep) saveHighWatermarks() (again bool) {
	p := u.proc
	if !p.tryWrite() {
		return false
	}
	for _, part := range u.unsaved {
		if part.unsaved = false; !p.DiskFailed {
			part.Log.SaveHighWatermark()
		}
	}
	u.unsaved = slices.Delete(u.unsaved, 0, len(u.unsaved))
	return false
}

// Compact rolls and cleans a replica of a compacted topic, whatever its dirty ratio.
func (part *Replica) Compact() {
	if part.Log.Config.Compact {
		part.Log.Roll(part.Proc.Queue.Now())
		part.clean()
		part.scheduleUpkeep()
	}
}
