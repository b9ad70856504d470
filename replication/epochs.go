package replication

import "slices"

// EpochEnd is a leader epoch and the offset at which it ends in some log.
type EpochEnd struct {
	Epoch int32
	End   int64
}

// NoEpoch is the answer about an epoch that a log knows nothing of.
var NoEpoch = EpochEnd{Epoch: -1, End: -1}

type epochStart struct {
	epoch int32
	start int64
}

// epochHistory lists where each leader epoch starts. Both epochs and offsets rise.
type epochHistory []epochStart

func (h epochHistory) latest() int32 {
	if len(h) == 0 {
		return -1
	}
	return h[len(h)-1].epoch
}

// begin notes that epoch holds offset. An earlier epoch that wrote nothing is forgotten.
func (h *epochHistory) begin(epoch int32, offset int64) {
	if epoch == h.latest() {
		return
	}
	*h = slices.DeleteFunc(*h, func(e epochStart) bool { return e.start >= offset || e.epoch >= epoch })
	*h = append(*h, epochStart{epoch, offset})
}

func (h *epochHistory) truncate(end int64) {
	*h = slices.DeleteFunc(*h, func(e epochStart) bool { return e.start >= end })
}

func (h *epochHistory) advanceStart(start int64) {
	for len(*h) > 1 && (*h)[1].start <= start {
		*h = (*h)[1:]
	}
	if len(*h) > 0 {
		(*h)[0].start = max((*h)[0].start, start)
	}
}

// EpochAt returns the epoch in which offset was or will be written, or -1. Of the deleted records
// it knows only the last, which tells the audit whose records an emptied log had.
func (l *Log) EpochAt(offset int64) int32 {
	if offset >= 0 && offset == l.start-1 {
		return l.epochBeforeStart
	}
	for _, e := range slices.Backward(l.epochs) {
		if e.start <= offset {
			return e.epoch
		}
	}
	return -1
}

// EndOfEpoch returns the highest epoch in this log that is not above the given one, and where it ends.
func (l *Log) EndOfEpoch(epoch int32) EpochEnd {
	if epoch == NoEpoch.Epoch || len(l.epochs) == 0 || epoch > l.epochs.latest() {
		return NoEpoch
	}
	end := l.end
	for _, e := range slices.Backward(l.epochs) {
		if e.epoch <= epoch {
			return EpochEnd{e.epoch, end}
		}
		end = e.start
	}
	return EpochEnd{epoch, end}
}
