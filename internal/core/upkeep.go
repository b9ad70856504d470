package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/trace"
)

// upkeep is a process's periodic work on its logs. As in Kafka, the cleaner looks after compacted
// logs, their retention included, and the retention check after the others.
type upkeep struct {
	retentionCheck, cleaner, startCheckpoint *clock.Ticker
	// tended have changed since their last check, or will have something to do at their dueAt.
	tended        []*partition
	unsavedStarts []*partition
}

// changed is the dueAt of a log that the next check must look at.
const changed = clock.LongAgo

func (p *process) startUpkeep() {
	p.retentionCheck = p.queue.NewTicker(&p.scope, p.tuning.RetentionInterval, func() bool { return p.checkLogs(p.retentionCheck) })
	p.cleaner = p.queue.NewTicker(&p.scope, p.tuning.CleanerInterval, func() bool { return p.checkLogs(p.cleaner) })
	p.startCheckpoint = p.queue.NewTicker(&p.scope, p.tuning.StartCheckpointInterval, p.saveStarts)
}

func (part *partition) keeper() *clock.Ticker {
	if part.log.Config.Compact && part.proc.tuning.Cleaner {
		return part.proc.cleaner
	}
	return part.proc.retentionCheck
}

// tend follows any change to a running replica's log, which can give retention or the cleaner something to do.
func (part *partition) tend() {
	part.proc.traceLog(part)
	if part.dueAt == changed || part.log.IsBlank() {
		return
	}
	p := part.proc
	if part.dueAt = changed; !part.tended {
		part.tended, p.tended = true, append(p.tended, part)
	}
	part.keeper().WakeAt(changed)
}

func (p *process) checkLogs(keeper *clock.Ticker) (again bool) {
	candidates, eager := p.tended, p.queue.Eager
	if eager {
		candidates = p.replicas.list
	}
	var due []*partition
	for _, part := range candidates {
		if part.state != nil && !p.diskFailed && part.keeper() == keeper && (eager || part.dueAt <= p.queue.Now()) {
			due = append(due, part)
		}
	}
	slices.SortFunc(due, func(a, b *partition) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.key.index, b.key.index))
	})
	for _, part := range due {
		part.dueAt = part.checkLog()
	}
	p.tended = slices.DeleteFunc(p.tended, func(part *partition) bool {
		part.tended = !p.diskFailed && part.dueAt < clock.Never
		if part.tended && !eager && part.keeper() == keeper {
			keeper.WakeAt(part.dueAt)
		}
		return !part.tended
	})
	return false
}

// checkLog does what is due, and returns when to look again.
func (part *partition) checkLog() clock.Time {
	log, now := part.log, part.proc.queue.Now()
	cleans := part.keeper() == part.proc.cleaner
	if cleans && log.NextCompaction(now) <= now {
		part.compact()
	}
	part.moveStart("retention", func() { log.Expire(now) })
	if cleans {
		return min(log.NextExpiry(), log.NextCompaction(now))
	}
	return log.NextExpiry()
}

func (part *partition) compact() {
	if removed := part.log.Compact(part.proc.queue.Now()); removed > 0 {
		part.proc.record(fmt.Sprintf("compacts %s/%d, and removes %d of its records", part.topic, part.key.index, removed))
	}
}

// moveStart runs a change that may delete the head of the log, and tells all whom that concerns.
func (part *partition) moveStart(why string, change func()) {
	before := part.log.Start()
	change()
	if start := part.log.Start(); start != before {
		part.proc.record(fmt.Sprintf("deletes %s of %s/%d by %s", trace.Offsets(before, start), part.topic, part.key.index, why))
		part.activateSlots()
		part.startMoved()
	}
}

func (part *partition) startMoved() {
	p := part.proc
	part.account().NoteStart(part.log)
	if !part.unsavedStart {
		part.unsavedStart, p.unsavedStarts = true, append(p.unsavedStarts, part)
		p.startCheckpoint.Wake()
	}
	part.tend()
	part.notifyAllBut(true)
}

func (p *process) saveStarts() (again bool) {
	for _, part := range p.unsavedStarts {
		if part.unsavedStart = false; !p.diskFailed {
			part.log.SaveStart()
		}
	}
	p.unsavedStarts = nil
	return false
}

// ProducerExpired works out what the latest periodic check for silent producers would have found.
func (p *process) ProducerExpired(lastMillis int64, seenAt clock.Time) bool {
	now := p.queue.Now()
	sinceCheck := (now - p.startedAt) % p.setting("producer.id.expiration.check.interval.ms").Millis()
	checkMillis := p.cluster.Date().Add(-sinceCheck).UnixMilli()
	return seenAt < now-sinceCheck && lastMillis <= checkMillis-p.setting("producer.id.expiration.ms").Int()
}
