package replication

import (
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// disk is how much of a log would survive a crash.
type disk struct {
	flushed       int64      // records from here on are only in the page cache
	dirtySince    clock.Time // when the first of those was appended
	highWatermark int64      // as last saved
	// start is the log's as last saved, or that of its first segment if that is higher.
	start            int64
	epochBeforeStart int32
}

func (d *disk) truncate(end int64) {
	d.flushed = min(d.flushed, end)
	if end < d.start {
		d.start, d.epochBeforeStart = end, NoEpoch.Epoch
	}
}

// Flush makes the whole log survive a power loss.
func (l *Log) Flush() { l.disk.flushed = l.end }

// Flushed is the end of what a power loss at this instant would leave.
func (l *Log) Flushed(now clock.Time) int64 {
	latestCheck := now - now%max(l.Config.FlushCheck, time.Millisecond)
	if latestCheck > 0 && latestCheck-l.disk.dirtySince >= l.Config.FlushInterval {
		return l.end
	}
	return l.disk.flushed
}

// FlushIfOld applies flush.ms. A flush shows only in a later power loss, so it needs no timer, but
// it must be worked out before the log or its settings change.
func (l *Log) FlushIfOld(now clock.Time) {
	if l.disk.flushed < l.end {
		l.disk.flushed = l.Flushed(now)
	}
}

// SaveHighWatermark writes the checkpoint from which a restarted broker takes the high watermark.
func (l *Log) SaveHighWatermark() { l.disk.highWatermark = l.highWatermark }

// SaveStart writes the checkpoint that keeps a crash from bringing back hidden records.
func (l *Log) SaveStart() {
	l.disk.start, l.disk.epochBeforeStart = l.start, l.epochBeforeStart
	l.dropBefore(l.start)
}

// SavedStart is where the log would start after a crash.
func (l *Log) SavedStart() int64 { return l.disk.start }

// Close is a clean shutdown. Its producer snapshot keeps only the latest batch of each producer.
func (l *Log) Close() {
	l.Flush()
	l.SaveHighWatermark()
	l.SaveStart()
	l.producers.keepLatestOnly()
}

// Crash forgets what only the process knew. The records stay in the page cache.
func (l *Log) Crash() {
	l.forgotten = max(l.forgotten, l.highWatermark)
	l.start, l.epochBeforeStart = l.disk.start, l.disk.epochBeforeStart
	l.highWatermark = min(max(l.disk.highWatermark, l.start), l.end)
}

// WithUnknownCommits is the log, only for reading, with the high watermark that it had before it crashed, or with one
// that it has not heard of.
func (l *Log) WithUnknownCommits(unheard int64) *Log {
	committed := max(l.forgotten, min(unheard, l.end))
	if committed <= l.highWatermark {
		return l
	}
	view := *l
	view.highWatermark = committed
	return &view
}

// LosePower drops what was not flushed, and returns it. The process has already ended.
func (l *Log) LosePower(now clock.Time) []*batch.Batch { return l.cutOnDisk(l.Flushed(now)) }

// cutOnDisk truncates a log whose process has ended. Its saved start outlasts that.
func (l *Log) cutOnDisk(offset int64) []*batch.Batch {
	head := l.Head()
	lost := l.truncate(offset)
	if l.end < head.End {
		l.restartAt(head)
	}
	return lost
}
